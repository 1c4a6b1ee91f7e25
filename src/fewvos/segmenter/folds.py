"""Cross-validation folds that keep related examples together, since a frame is easy to predict from its neighbour."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from fewvos.media.labels import values_in
from fewvos.records import VOID, Example
from fewvos.scoring.signatures import NEAR_DUPLICATE, correlations, signature

Group = list[int]  # the places of examples


def shown_labels(example: Example) -> frozenset[int]:
    return frozenset(values_in(example.labels)) - {0, VOID}


def related_groups(examples: Sequence[Example]) -> tuple[list[Group], bool]:
    """Join examples of one video or folder, and near-duplicates. Also says whether all such ties could be kept.

    An example can be tested only if another group shows its class. Where that fails for most, the ties are loosened.
    """
    alike = correlations([signature(example.image) for example in examples]) >= NEAR_DUPLICATE
    origins: list[Hashable] = [each.video or each.group or place for place, each in enumerate(examples)]
    same_origin = np.array([[one == other for one in origins] for other in origins])
    shown = [shown_labels(example) for example in examples]
    candidates = [_components(ties) for ties in (same_origin | alike, same_origin, alike, np.zeros_like(alike))]
    testable = [_testable(groups, shown) for groups in candidates]
    groups = next(groups for groups, count in zip(candidates, testable, strict=True) if 2 * count >= testable[-1])
    return groups, groups is candidates[0]


def split_into_folds(examples: Sequence[Example], groups: Sequence[Group], count: int) -> list[list[Group]]:
    """Up to `count` folds. Each class is spread over them, in runs, as neighbours in a folder are often related too."""
    strata = defaultdict(list)
    for group in groups:
        strata[frozenset().union(*(shown_labels(examples[place]) for place in group))].append(group)
    folds: list[list[Group]] = [[] for _ in range(count)]
    for stratum in strata.values():
        folds.sort(key=lambda fold: sum(map(len, fold)))
        for fold, run in zip(folds, np.array_split(np.arange(len(stratum)), count), strict=True):
            fold += [stratum[place] for place in run]
    return [fold for fold in folds if fold]


def _components(ties: np.ndarray) -> list[Group]:
    from scipy.sparse.csgraph import connected_components

    count, numbers = connected_components(ties, directed=False)
    return [np.flatnonzero(numbers == number).tolist() for number in range(count)]


def _testable(groups: Sequence[Group], shown: Sequence[frozenset[int]]) -> int:
    """The number of examples that show a class which another group shows too."""
    showing = Counter(label for group in groups for label in frozenset().union(*(shown[place] for place in group)))
    return sum(any(showing[label] > 1 for label in labels) for labels in shown)
