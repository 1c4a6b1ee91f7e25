"""An object as one closed polygon. A hole is joined to the outside by a bridge of no width."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.export.writers.base import Instance
from fewvos.formats.shapes import filled_with_outline

Points = NDArray[np.int32]  # [N, 2], x and y

_SLACKS = (1.0, 0.75)  # how many pixels a simplified outline may stray: fewer corners are easier to edit
_LEAST_IOU = 0.99  # of a simplified outline, as OpenCV fills it and as Pillow does: they differ along slanted edges
_FEW_CORNERS = 24  # an outline with no more is left exact


def through_pixels(instance: Instance) -> Points:
    """For readers that fill the outline's own pixels too, as YOLO's and LabelMe's do."""
    points = _simplified(np.ascontiguousarray(instance.crop).view(np.uint8))
    if len(points) < 3:  # a pixel or a line: readers want three corners
        points = points[[0, -1, -1]]
    return points + np.array([instance.left, instance.top], np.int32)


def around_pixels(instance: Instance) -> Points:
    """For readers that fill the pixels whose centres are inside, as COCO's and CVAT's do."""
    # At twice the size, each border pixel touches exactly one corner of the true grid.
    doubled = instance.crop.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    corners = (_traced(doubled)[0] + 1) // 2
    return _turning(corners) + np.array([instance.left, instance.top], np.int32)


def _simplified(crop: NDArray[np.uint8]) -> Points:
    exact, has_holes = _traced(crop)
    for slack in () if has_holes or len(exact) <= _FEW_CORNERS else _SLACKS:  # simplifying would open the bridges
        points = np.asarray(cv2.approxPolyDP(exact, slack, closed=True), np.int32).reshape(-1, 2)
        drawn = np.zeros_like(crop)
        cv2.fillPoly(drawn, [points], 1)
        if len(points) > 2 and _is_close(drawn, crop) and _is_close(filled_with_outline(points, *crop.shape), crop):
            return points
    return exact


def _is_close(drawn: NDArray[Any], crop: NDArray[np.uint8]) -> bool:
    return bool(np.count_nonzero(drawn & crop) >= _LEAST_IOU * np.count_nonzero(drawn | crop))


def _traced(crop: NDArray[np.uint8]) -> tuple[Points, bool]:
    """The corners of one connected object's border, in order, and whether it has holes."""
    rings: Sequence[Any] = cv2.findContours(crop, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(rings) == 1:
        return rings[0][:, 0], False
    rings, tree = cv2.findContours(crop, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = int(np.argmin(tree[0, :, 3]))  # the one without a parent
    holes = [ring for place, ring in enumerate(rings) if place != outer]
    return _turning(_bridged(crop, [rings[outer], *holes])), True


def _bridged(crop: NDArray[np.uint8], rings: Sequence[NDArray[Any]]) -> Points:
    """One path through the outer ring, which comes first, and through every hole's.

    A hole's ring starts left of its topmost pixel. From there a bridge runs left through the object to the next
    border, which is the outside's or that of a hole that starts farther left or higher up.
    """
    points = np.concatenate(rings)[:, 0]
    ends = list(accumulate(map(len, rings)))
    bridges: dict[tuple[int, int], list[tuple[int, int]]] = {}  # from a pixel to spans of `points`
    is_landing = np.zeros(crop.shape, bool)
    for (start, end), (x, y) in zip(pairwise(ends), points[ends[:-1]].tolist(), strict=True):
        landing = crop[y, :x].tobytes().rfind(b"\0") + 1
        bridges.setdefault((landing, y), []).append((start, end))
        is_landing[y, landing] = True
    stops = np.flatnonzero(is_landing[points[:, 1], points[:, 0]]).tolist()
    pixels = list(map(tuple, points[stops].tolist()))
    path, waiting = [], [(0, ends[0])]
    while waiting:
        start, end = waiting.pop()
        next_stop = bisect_left(stops, start)
        if next_stop == len(stops) or (stop := stops[next_stop]) >= end:
            path.append(points[start:end])
            continue
        path.append(points[start : stop + 1])
        waiting.append((stop + 1, end))
        for first, last in bridges.pop(pixels[next_stop], ()):  # round the hole, back to its start, and over again
            waiting += [(stop, stop + 1), (first, first + 1), (first, last)]
    return np.concatenate(path)


def _turning(points: Points) -> Points:
    """Without repeated points and those in the middle of a straight stretch."""
    steps = np.sign(np.concatenate([points[1:], points[:1]]) - points)
    headings = steps[:, 0] * 3 + steps[:, 1]
    moving = headings.nonzero()[0]
    headings = headings[moving]
    return points[moving[headings != np.concatenate([headings[-1:], headings[:-1]])]]
