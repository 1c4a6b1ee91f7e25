"""A frame's soft masks: for each class that may be in it, a plane of probabilities at the working size."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.records import Labels

Plane: TypeAlias = NDArray[np.float32]  # [h, w]
Planes: TypeAlias = dict[int, Plane]  # by label; they sum to at most 1, and the rest is background

SPECK = 3  # the side of the median filter that removes specks


def scaled(plane: np.ndarray, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.resize(plane, (shape[1], shape[0]), interpolation=interpolation)


def overlap(planes: Planes, others: Planes) -> float:
    """The soft IoU over the classes of `planes`, which `others` must have too."""
    shared, either = (
        sum(float(pick(plane, others[label]).sum()) for label, plane in planes.items())
        for pick in (np.minimum, np.maximum)
    )
    return shared / either if either else 1


def labels_of(planes: Planes, shape: tuple[int, int]) -> Labels:
    """The labels at the frame's own size: the likeliest class, where the classes together outweigh the background."""
    labels = np.zeros(shape, np.uint8)
    if not planes:
        return labels

    def enlarged(plane: Plane) -> np.ndarray:
        return scaled(cv2.medianBlur(cv2.convertScaleAbs(plane, alpha=255), SPECK), shape)

    (first, plane), *others = sorted(planes.items())
    best = enlarged(plane)
    covered = enlarged(sum(planes.values(), np.zeros_like(plane))) if others else best
    labels += first
    for label, plane in others:
        rival = enlarged(plane)
        # Labels rise, so a maximum writes the new one; it is several times faster than masked assignment.
        np.maximum(labels, (rival > best).view(np.uint8) * np.uint8(label), out=labels)
        best = np.maximum(best, rival)
    return labels * (covered > 127).view(np.uint8)
