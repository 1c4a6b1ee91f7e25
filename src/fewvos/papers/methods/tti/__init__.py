"""Temporal transductive inference (Siam et al., 2022), and RePRI (Boudiaf et al., 2021), on which it builds."""

from fewvos.papers.methods.tti.method import TTI, NaiveTemporal, RePRI

__all__ = ["TTI", "NaiveTemporal", "RePRI"]
