"""The domain agent network (Chen et al., 2021), and FAN, the same network with full-rank attention."""

from fewvos.papers.methods.danet.method import FAN, DANet

__all__ = ["FAN", "DANet"]
