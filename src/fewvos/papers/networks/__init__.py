"""The networks of the published methods, and their checkpoints."""
