"""Training the published networks: their recipes, their samples, and one trainer for all."""
