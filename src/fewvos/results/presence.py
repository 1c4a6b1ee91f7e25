"""The one rule by which presence scores decide what stays in a mask."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import cv2
import numpy as np

from fewvos.errors import FewvosError
from fewvos.records import Estimate, Labels, Prediction


class Stamped(Protocol):
    """Which frame it is."""

    @property
    def index(self) -> int: ...

    @property
    def seconds(self) -> float: ...

    @property
    def stem(self) -> str | None: ...


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise FewvosError(f"The threshold is a presence score from 0 to 1, not {threshold}.")


def gated(frame: Stamped, estimate: Estimate, classes: Sequence[str], threshold: float, corrected: bool) -> Prediction:
    labels = without(estimate.labels, absent_labels(estimate.presence, threshold))
    presence = dict(zip(classes, estimate.presence, strict=True))
    return Prediction(frame.index, frame.seconds, labels, presence, estimate.labels, frame.stem, corrected)


def absent_labels(presence: Iterable[float], threshold: float) -> list[int]:
    return [label for label, score in enumerate(presence, 1) if not score >= threshold]


def without(labels: Labels, unwanted: Iterable[int]) -> Labels:
    """Turn some classes into background. If there are none, `labels` itself comes back."""
    if not (unwanted := list(unwanted)):
        return labels
    table = np.arange(256, dtype=np.uint8)
    table[unwanted] = 0
    return np.asarray(cv2.LUT(labels, table), np.uint8)
