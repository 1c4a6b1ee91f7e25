"""The product's own engine."""

from fewvos.engine.engine import Engine

__all__ = ["Engine"]
