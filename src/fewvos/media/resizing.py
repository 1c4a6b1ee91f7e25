"""Resizing pictures and masks."""

import math
from dataclasses import replace
from typing import Any, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.records import Example, Picture

Numbers = TypeVar("Numbers", bound=NDArray[Any])


def scaled_shape(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    """(height, width), each at least 1."""
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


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


def resized_mask(mask: Numbers, height: int, width: int) -> Numbers:
    """A map of labels or object numbers, by its nearest pixels."""
    if mask.shape == (height, width):
        return mask
    return cast(Numbers, cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))


def resized_example(example: Example, height: int, width: int) -> Example:
    """With its picture and its masks at this size, whatever size each has."""
    image = example.image if example.image.shape[:2] == (height, width) else resized(example.image, height, width)
    objects = None if example.objects is None else resized_mask(example.objects, height, width)
    return replace(example, image=image, labels=resized_mask(example.labels, height, width), objects=objects)
