"""The connected parts of a mask from SAM, and clearing away the tiny ones."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.records import Mask

Point = tuple[float, float, bool]  # x and y in pixels, and whether it is on the object

_SPECK_SHARE = 0.01  # of the object: SAM leaves islands and pinholes this small, which nobody means


def connected_parts(mask: Mask) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Number the connected parts from 1, and give each number's area."""
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return np.asarray(parts, np.int32), np.asarray(statistics[:, cv2.CC_STAT_AREA], np.int32)


def pixel_at(point: Point, shape: tuple[int, ...]) -> tuple[int, int]:
    return min(max(int(point[1]), 0), shape[0] - 1), min(max(int(point[0]), 0), shape[1] - 1)


def remove_small_regions(mask: Mask, points: Sequence[Point] = ()) -> Mask:
    """Drop tiny islands and fill tiny holes, but for those that were clicked on."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return mask
    least = _SPECK_SHARE * np.count_nonzero(mask)
    window = np.s_[top : top + height, left : left + width]
    cleaned = mask.copy()
    for inside in (True, False):
        parts, areas = connected_parts(np.pad(cleaned[window], 1) == inside)
        specks = areas < least
        specks[[0, parts[0, 0]]] = False  # the other kind of pixel, and the object's surroundings
        for x, y, positive in points:
            if positive == inside:
                specks[parts[pixel_at((x - left + 1, y - top + 1, positive), parts.shape)]] = False
        if specks.any():
            cleaned[window][specks[parts[1:-1, 1:-1]]] = not inside
    return cleaned
