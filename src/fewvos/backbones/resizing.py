"""Bringing pictures to the sizes that the networks take."""

import math

import cv2
import numpy as np

from fewvos.records import Picture


def grid_for(height: int, width: int, cells: int = 576) -> tuple[int, int]:
    """The rows and columns of about that many near-square cells that cover a picture."""
    rows = min(max(round(math.sqrt(cells * height / width)), 1), cells)
    return rows, max(round(cells / rows), 1)


def resized(picture: Picture, height: int, width: int) -> Picture:
    """Resize without aliasing. Halving is several times faster than OpenCV's area filter at an odd ratio."""
    while picture.shape[0] >= 1.9 * height and picture.shape[1] >= 1.9 * width:
        even = picture[: picture.shape[0] // 2 * 2, : picture.shape[1] // 2 * 2]
        picture = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(picture, (width, height), interpolation=cv2.INTER_LINEAR))
