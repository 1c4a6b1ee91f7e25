"""Scores of a predicted mask against the true one, each in 0..1. Masks are boolean."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.records import Mask

CONTOUR_TOLERANCE = 0.008  # of the diagonal, as in the DAVIS benchmark


def overlap(predicted: Mask, truth: Mask) -> tuple[int, int]:
    """The pixel counts of the intersection and the union. Summed over frames, they give the pixel-pooled IoU."""
    return int(np.count_nonzero(predicted & truth)), int(np.count_nonzero(predicted | truth))


def region_similarity(predicted: Mask, truth: Mask) -> float:
    """J of two [H, W] masks: intersection over union, and 1 when both are empty."""
    intersection, union = overlap(predicted, truth)
    return intersection / union if union else 1.0


def contour_accuracy(predicted: Mask, truth: Mask) -> float:
    """F of two [H, W] masks: the harmonic mean of the shares of each contour that lie near the other."""
    contours = np.stack([_contour(predicted), _contour(truth)])
    lengths = [np.count_nonzero(contour) for contour in contours]
    if not all(lengths):
        return 0.0 if any(lengths) else 1.0
    left, top, width, height = cv2.boundingRect(contours[0] | contours[1])
    contours = contours[:, top : top + height, left : left + width]  # dilation is the cost, so do it where it counts
    disc = _disc(math.ceil(CONTOUR_TOLERANCE * math.hypot(*truth.shape)))
    precision = np.count_nonzero(contours[0] & cv2.dilate(contours[1], disc)) / lengths[0]
    recall = np.count_nonzero(contours[1] & cv2.dilate(contours[0], disc)) / lengths[1]
    return float(2 * precision * recall / (precision + recall)) if precision else 0.0


def foreground_consistency(predicted: Mask, truth: Mask) -> float:
    """TTI's VC of one window [W, H, W]: of the pixels that are foreground throughout, the share always predicted.

    Marking every pixel scores 1. A window without such pixels scores 0.
    """
    steady = truth.all(axis=0)
    return float(np.count_nonzero(steady & predicted.all(axis=0)) / (np.count_nonzero(steady) or 1))


def label_consistency(predicted: NDArray[np.generic], truth: NDArray[np.generic]) -> float | None:
    """VSPW's VC of one window [W, H, W]: of the pixels whose true label is constant, the share predicted constant.

    A constant wrong prediction counts too. A window without such pixels has no score.
    """
    steady = (truth == truth[0]).all(axis=0)
    if not steady.any():
        return None
    return float(np.count_nonzero(steady & (predicted == predicted[0]).all(axis=0)) / np.count_nonzero(steady))


def _contour(mask: Mask) -> NDArray[np.uint8]:
    """The pixels that differ from their right, lower or lower-right neighbour."""
    contour = np.zeros(mask.shape, dtype=bool)
    contour[:, :-1] = mask[:, :-1] != mask[:, 1:]
    contour[:-1] |= mask[:-1] != mask[1:]
    contour[:-1, :-1] |= mask[:-1, :-1] != mask[1:, 1:]
    return contour.view(np.uint8)


@cache
def _disc(radius: int) -> NDArray[np.uint8]:
    squares = np.arange(-radius, radius + 1) ** 2
    return (np.add.outer(squares, squares) <= radius**2).astype(np.uint8)
