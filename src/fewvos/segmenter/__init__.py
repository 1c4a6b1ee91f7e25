"""The public object: fit, save, load, segment."""

from fewvos.segmenter.segmenter import Segmenter

__all__ = ["Segmenter"]
