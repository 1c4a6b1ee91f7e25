"""Predicting each example from the others, which shows a bad label before a long run does."""

from collections.abc import Callable, Iterator
from statistics import fmean

import numpy as np

from fewvos.metrics import region_similarity
from fewvos.records import VOID, Example, ExampleSet, Labels, Picture, Prediction
from fewvos.segmenter.examples import at_picture_size, taught_classes

_MOST_ALONE = 8  # more examples are left out in groups, so that the time stays linear in their number
_GROUPS = 4

Segment = Callable[[list[Picture]], Iterator[Prediction]]


def held_out_scores(examples: ExampleSet, fit: Callable[[ExampleSet], Segment]) -> list[float | None]:
    scores: list[float | None] = [None] * len(examples.examples)
    numbered = list(enumerate(at_picture_size(examples).examples))
    groups = len(numbered) if len(numbered) <= _MOST_ALONE else _GROUPS
    for group in range(groups):
        rest = ExampleSet(examples.classes, tuple(each for number, each in numbered if number % groups != group))
        if taught := taught_classes(rest):
            segment, known = fit(rest), {examples.classes.index(name) + 1 for name in taught}
            for number, example in numbered[group::groups]:
                scores[number] = _score(next(segment([example.image])).labels, example, known)
    return scores


def _score(predicted: Labels, example: Example, known: set[int]) -> float | None:
    """The mean J over the classes that it shows. A negative example scores 1 if nothing is marked on it, else 0."""
    judged = known if example.speaks_for is None else known & example.speaks_for
    counts = example.labels != VOID
    shown = [label for label in judged if (example.labels == label).any()]
    if shown:
        return fmean(region_similarity((predicted == label) & counts, example.labels == label) for label in shown)
    if not judged or example.labels[counts].any():
        return None
    return float(not np.isin(predicted[counts], list(judged)).any())
