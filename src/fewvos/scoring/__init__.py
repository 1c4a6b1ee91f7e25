"""Accuracy against ground truth: the one scorer behind `score`, `fit`'s estimate, `evaluate` and the benchmarks."""
