"""The one rule by which scores decide which objects stay in a mask."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from numbers import Real
from typing import Protocol
from unicodedata import normalize

import cv2
import numpy as np

from fewvos.errors import FewvosError
from fewvos.records import DEFAULT_THRESHOLD, OTHER_CLASSES, Estimate, Instance, Labels, Threshold, TrackedObject
from fewvos.results.components import label_map, with_objects
from fewvos.results.prediction import Prediction


class HasFrameInfo(Protocol):
    """Which frame it is."""

    @property
    def index(self) -> int: ...

    @property
    def seconds(self) -> float: ...

    @property
    def stem(self) -> str | None: ...

    @property
    def captured(self) -> datetime | None: ...


def check_threshold(threshold: Threshold, classes: Sequence[str] | None = None) -> None:
    """Its values must be scores and, if `classes` are given, its names must be among them."""
    for name, value in _named(threshold).items():
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise FewvosError(f"The threshold is a score from 0 to 1, not {value!r}.")
        if classes is not None and name not in (OTHER_CLASSES, *map(_composed, classes)):
            raise FewvosError(f"The threshold names {name!r}, which is no class; choose from {', '.join(classes)}.")


def by_class(
    threshold: Threshold, classes: Sequence[str], earlier: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Each class's threshold. One that is given none keeps its `earlier` value, or has the default."""
    named, earlier = _named(threshold), earlier or {}
    return {
        name: float(named.get(_composed(name), named.get(OTHER_CLASSES, earlier.get(name, DEFAULT_THRESHOLD))))
        for name in classes
    }


def above_threshold(objects: Iterable[TrackedObject], thresholds: Mapping[str, float]) -> tuple[TrackedObject, ...]:
    return tuple(each for each in objects if each.score >= thresholds[each.class_name])


def tracked_objects(
    instances: Sequence[Instance], tracks: Sequence[int], classes: Sequence[str], shape: tuple[int, ...]
) -> tuple[TrackedObject, ...]:
    return tuple(
        TrackedObject(
            each.label,
            each.box,
            each.box_mask,
            each.score,
            each.motion,
            class_name=classes[each.label - 1],
            track=track,
            frame_shape=(shape[0], shape[1]),
        )
        for each, track in zip(instances, tracks, strict=True)
    )


def thresholded(
    frame: HasFrameInfo,
    estimate: Estimate,
    classes: Sequence[str],
    threshold: Threshold,
    corrected: bool = False,
    tracks: Sequence[int] | None = None,
) -> Prediction:
    """The estimate less the objects under their class's threshold. Without `tracks` every track is 0."""
    instances, labels = with_objects(estimate).objects or (), estimate.labels
    candidates = tracked_objects(instances, tracks or [0] * len(instances), classes, labels.shape)
    objects = above_threshold(candidates, by_class(threshold, classes))
    return Prediction(
        index=frame.index,
        seconds=frame.seconds,
        labels=labels if len(objects) == len(candidates) else label_map(objects, labels.shape),
        presence=dict(zip(classes, estimate.presence, strict=True)),
        candidates=labels,
        stem=frame.stem,
        corrected=corrected,
        objects=objects,
        candidate_objects=candidates,
        cut=estimate.cut,
        captured=frame.captured,
    )


def thresholded_labels(estimate: Estimate, threshold: float = DEFAULT_THRESHOLD) -> Labels:
    """The labels of `thresholded`, without the cost of finding objects for a method that knows only classes."""
    if estimate.objects is not None:
        return label_map((each for each in estimate.objects if each.score >= threshold), estimate.labels.shape)
    absent = [label for label, score in enumerate(estimate.presence, 1) if not score >= threshold]
    return without_labels(estimate.labels, absent)


def without_labels(labels: Labels, unwanted: Iterable[int]) -> Labels:
    """Turn some classes into background. If there are none, `labels` itself comes back."""
    if not (unwanted := list(unwanted)):
        return labels
    table = np.arange(256, dtype=np.uint8)
    table[unwanted] = 0
    return np.asarray(cv2.LUT(labels, table), np.uint8)


def _named(threshold: Threshold) -> Mapping[str, float]:
    if isinstance(threshold, Mapping):
        return {_composed(str(name)): value for name, value in threshold.items()}
    return {OTHER_CLASSES: threshold}


def _composed(name: str) -> str:
    """A name from a file's name may have its accents apart, where a typed one has them composed."""
    return normalize("NFC", name)
