"""How the tasks of an evaluation are drawn."""

from fewvos.papers.evaluation.benchmark import Protocol

__all__ = ["Protocol"]
