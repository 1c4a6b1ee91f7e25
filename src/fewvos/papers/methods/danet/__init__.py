"""The domain agent network (Chen et al., 2021), and the same network with full-rank attention or with a prototype."""

from fewvos.papers.methods.danet.method import FAN, DANet, Prototype

__all__ = ["FAN", "DANet", "Prototype"]
