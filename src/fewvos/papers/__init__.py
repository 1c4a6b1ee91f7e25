"""TTI, DANet and their baselines, with their networks, losses, training and benchmarks."""
