"""Backbones, their weights, and the device and precision that they run at."""
