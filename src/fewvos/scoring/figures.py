"""From sums to figures, with confidence intervals by the jackknife."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, pvariance
from typing import NamedTuple, TypeAlias

from fewvos.scoring.scorer import Sums

ByClass: TypeAlias = Mapping[str, Sums]  # one video's sums

CONFIDENCE = 0.95
_MAX_REPLICATES = 20  # more videos are left out in groups, so that the time stays linear in their number


class Metric(NamedTuple):
    ratio: Callable[[Sums], tuple[float, float]]  # numerator and denominator
    by_video: bool = False  # each video counts once, as in DAVIS; otherwise all are pooled
    is_share: bool = True  # in 0..1


METRICS = {
    "dice": Metric(lambda s: (s.dice, s.frames), by_video=True),
    "J": Metric(lambda s: (s.j, s.frames), by_video=True),
    "F": Metric(lambda s: (s.f, s.frames), by_video=True),
    "J_nonempty": Metric(lambda s: (s.j - s.empty_frames, s.frames - s.empty_frames), by_video=True),
    "precision": Metric(lambda s: (s.intersection, s.predicted_area)),
    "recall": Metric(lambda s: (s.intersection, s.true_area)),
    "false_alarms": Metric(lambda s: (s.alarms, s.absent_frames)),
    "count_error": Metric(lambda s: (s.count_error, s.counted_frames), is_share=False),
    "object_F1": Metric(lambda s: (2 * s.matches, s.objects)),
    "IDF1": Metric(lambda s: (2 * s.identity_matches, s.tracked_objects)),
}


class Figure(NamedTuple):
    value: float
    interval: tuple[float, float] | None = None


def only_class(videos: Iterable[ByClass], name: str) -> list[ByClass]:
    return [{name: video[name]} for video in videos if name in video]


def mean_over_classes(metric: Metric, videos: Iterable[ByClass]) -> float | None:
    """None where the metric has nothing to be taken on."""
    ratios = defaultdict(list)
    for video in videos:
        for name, sums in video.items():
            part, whole = metric.ratio(sums)
            if whole:
                ratios[name].append((part / whole, 1.0) if metric.by_video else (part, whole))
    means = [sum(part for part, _ in pairs) / sum(whole for _, whole in pairs) for pairs in ratios.values()]
    return fmean(means) if means else None


def figure(
    metric: Metric, videos: Sequence[ByClass], units: Sequence[ByClass] = (), *, unseen_error: float = 0
) -> Figure | None:
    """A metric over videos, with Student's interval from leaving out each of `units` in turn.

    `unseen_error` is the standard deviation of errors that the differences between the units cannot show.
    """
    from scipy.special import stdtrit

    if (value := mean_over_classes(metric, videos)) is None:
        return None
    units = [unit for unit in units if any(metric.ratio(sums)[1] for sums in unit.values())]
    if (count := min(len(units), _MAX_REPLICATES)) < 2:
        return Figure(value)
    replicates = [
        mean_over_classes(metric, (unit for place, unit in enumerate(units) if place % count != left_out)) or 0.0
        for left_out in range(count)
    ]
    standard_error = math.sqrt((count - 1) * pvariance(replicates) + unseen_error**2)
    margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * standard_error
    return Figure(value, (max(value - margin, 0.0), min(value + margin, 1.0 if metric.is_share else math.inf)))
