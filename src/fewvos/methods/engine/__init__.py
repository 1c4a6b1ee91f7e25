"""The product's own engine."""

from fewvos.methods.engine.engine import Engine

__all__ = ["Engine"]
