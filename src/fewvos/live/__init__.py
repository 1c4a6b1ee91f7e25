"""Watching a stream or a camera for as long as it runs, and logging when each class comes and goes."""
