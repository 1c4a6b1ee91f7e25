"""Running an evaluation."""

from fewvos.papers.evaluation.runner import evaluate

__all__ = ["evaluate"]
