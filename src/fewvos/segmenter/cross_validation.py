"""A fit's accuracy, estimated by grouped cross-validation on its own examples.

Related examples stay in one fold, since a frame is easy to predict from its neighbour.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

from fewvos.media.labels import values_in
from fewvos.methods.protocol import Choice, OnProgress, ignore_progress
from fewvos.records import VOID, Example, ExampleSet, Labels, Picture
from fewvos.scoring.figures import CONFIDENCE, METRICS, ByClass, figure, mean_over_classes, only_class
from fewvos.scoring.scorer import class_masks, in_video, score_frame, total
from fewvos.scoring.signatures import NEAR_DUPLICATE, correlations, signature
from fewvos.segmenter.examples import at_picture_size, taught_classes

Group: TypeAlias = list[int]  # the indices of examples
Predict: TypeAlias = Callable[[Picture], Labels]
Refit: TypeAlias = Callable[[ExampleSet, OnProgress], Predict]

FOLDS = 3
FOLD_EFFORT = 0.4  # of the engine's views and training steps, so that all folds together cost about one fit
UNSEEN_ERROR = 0.03  # J: new footage differs from all the examples in ways that they cannot show
LEARNING_EXPONENT = 0.5  # the gap to the best left-out example's J shrinks with this power of the number of examples
_MIN_EFFORT = {"views": 5, "steps": 10}  # the engine's settings for its training, and their lower limits


@dataclass(frozen=True)
class Accuracy:
    """What to expect on footage like the examples. Every J is in 0..1."""

    scores: list[float | None]  # of each example while it was left out; None where the others lack its class
    j: float | None = None  # the mean over groups, then over classes; None if no example could be tested
    interval: tuple[float, float] | None = None  # at 95%
    by_class: Mapping[str, float] = field(default_factory=dict)
    forecast: Mapping[int, float] = field(default_factory=dict)  # the likely J by the number of examples
    groups: int = 0  # of related examples, which were left out whole
    independent: bool = True  # false if related examples had to be tested against each other

    def as_record(self) -> dict[str, Any]:
        """For JSON."""
        figures = {"J": self.j, "interval": self.interval, "classes": self.by_class, "forecast": self.forecast}
        return figures | {"groups": self.groups, "independent": self.independent}

    def describe(self) -> list[str]:
        """The estimate and its caveats, in sentences."""
        if self.j is None:
            return ["Accuracy cannot be estimated until a class is labelled in two pictures."]
        interval = self.interval and f" ({CONFIDENCE:.0%} interval {' to '.join(map(_points, self.interval))})"
        lines = [f"Expected J on footage like the examples: {_points(self.j)}{interval or ''}."]
        if len(self.by_class) > 1:
            lines.append(f"By class: {', '.join(f'{name} {_points(j)}' for name, j in self.by_class.items())}.")
        if not self.independent:
            lines.append("The examples come from too few videos or scenes to test on a new one, where J may be lower.")
        if gains := [f"{_points(j)} with {count}" for count, j in self.forecast.items() if j - self.j >= 0.01]:
            lines.append(f"More examples, from other scenes, would likely raise it to about {' and '.join(gains)}.")
        else:
            lines.append("More examples like these are unlikely to raise it.")
        return lines


def fold_choice(choice: Choice, description: Mapping[str, Any]) -> Choice:
    """The method that the folds are fitted with: the same, but the engine trains more briefly."""
    if choice.method != Choice().method:
        return choice
    effort = {
        name: max(round(FOLD_EFFORT * description[name]), low)
        for name, low in _MIN_EFFORT.items()
        if name in description
    }
    return replace(choice, settings={**choice.settings, **effort})


def estimate_accuracy(examples: ExampleSet, refit: Refit, on_progress: OnProgress = ignore_progress) -> Accuracy:
    """Predict each fold of the examples from the others."""
    sized = at_picture_size(examples).examples
    groups, independent = related_groups(sized)
    folds = split_into_folds(sized, groups, FOLDS)
    held_out: dict[int, ByClass] = {}
    for number, fold in enumerate(folds):
        places = {place for group in fold for place in group}
        rest = replace(examples, examples=tuple(each for place, each in enumerate(sized) if place not in places))
        if taught := taught_classes(rest):
            predict = refit(rest, _part_of(on_progress, number, len(folds)))
            held_out |= {place: _compare(predict, sized[place], examples.classes, taught) for place in places}
    on_progress(1.0)

    scores = [_example_score(held_out.get(place, {}), each) for place, each in enumerate(sized)]
    tested = [total(in_video([held_out[place] for place in group if scores[place] is not None])) for group in groups]
    if not (estimate := figure(METRICS["J"], tested, tested, unseen_error=UNSEEN_ERROR)):
        return Accuracy(scores)
    by_class = {name: mean_over_classes(METRICS["J"], only_class(tested, name)) for name in examples.classes}
    ceiling = max(score for score, each in zip(scores, sized, strict=True) if score is not None and shown_labels(each))
    return Accuracy(
        scores,
        *estimate,
        by_class={name: j for name, j in by_class.items() if j is not None},
        forecast={times * len(sized): _learning_curve(estimate.value, ceiling, times) for times in (2, 5)},
        groups=len(groups),
        independent=independent,
    )


def _learning_curve(j: float, ceiling: float, times: float) -> float:
    """J with `times` as many examples. It tends to that of the example which the others cover best (`ceiling`)."""
    return j + max(ceiling - j, 0) * (1 - times**-LEARNING_EXPONENT)


def _compare(predict: Predict, example: Example, classes: Sequence[str], taught: Collection[str]) -> ByClass:
    """For the classes that the fit knows and the example speaks for."""
    predicted = predict(example.image)
    return {
        name: score_frame(*class_masks(predicted, example.labels, label), alone=len(classes) == 1)
        for label, name in enumerate(classes, 1)
        if name in taught and (example.speaks_for is None or label in example.speaks_for)
    }


def _example_score(by_class: ByClass, example: Example) -> float | None:
    """The mean J over the classes that it shows. A negative example scores 1 if nothing is marked on it, else 0."""
    if shown := [sums.j for sums in by_class.values() if sums.true_area]:
        return fmean(shown)
    if not by_class or shown_labels(example):
        return None
    return float(not any(sums.predicted_area for sums in by_class.values()))


def _part_of(on_progress: OnProgress, number: int, count: int) -> OnProgress:
    return lambda share: on_progress((number + share) / count)


def _points(j: float) -> str:
    return f"{100 * j:.0f}"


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
