"""An object as one closed polygon. A hole is joined to the outside by a bridge of no width."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.formats.shapes import filled_with_outline
from fewvos.formats.writing import Instance

Points = NDArray[np.int32]  # [N, 2], x and y

_SLACKS = (1.0, 0.75)  # how many pixels a simplified outline may stray: fewer corners are easier to edit
_LEAST_IOU = 0.99  # of a simplified outline, as OpenCV fills it and as Pillow does: they differ along slanted edges
_INSIDE = 0.25  # readers round a coordinate or cut off its fraction; a quarter into a pixel, both give that pixel
_SPECK = np.array([(-0.2, -0.2), (0.2, -0.2), (0.2, 0.2), (-0.2, 0.2)])


def through_pixels(instance: Instance) -> NDArray[np.float64]:
    """For readers that fill the outline's own pixels too, as YOLO's and LabelMe's do."""
    points = _simplified(instance.crop.astype(np.uint8)).astype(np.float64)
    if len(points) < 3:  # a pixel or a line: readers want three corners
        points = np.concatenate([points[:1] + _SPECK[[3, 0]], points[-1:] + _SPECK[[1, 2]]])
    return points + np.array([instance.left, instance.top]) + _INSIDE


def around_pixels(instance: Instance) -> Points:
    """For readers that fill the pixels whose centres are inside, as COCO's and CVAT's do."""
    # At twice the size, each border pixel touches exactly one corner of the true grid.
    doubled = instance.crop.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    corners = (_traced(doubled)[0] + 1) // 2
    return _turning(corners) + np.array([instance.left, instance.top], np.int32)


def _simplified(crop: NDArray[np.uint8]) -> Points:
    exact, has_holes = _traced(crop)
    exact = _turning(exact)
    for slack in () if has_holes else _SLACKS:  # simplifying would open the bridges
        points = np.asarray(cv2.approxPolyDP(exact, slack, closed=True), np.int32).reshape(-1, 2)
        drawn = np.zeros_like(crop)
        cv2.fillPoly(drawn, [points], 1)
        if _is_close(drawn, crop) and _is_close(filled_with_outline(points, *crop.shape), crop):
            return points
    return exact


def _is_close(drawn: NDArray[Any], crop: NDArray[np.uint8]) -> bool:
    return bool(np.count_nonzero(drawn & crop) >= _LEAST_IOU * np.count_nonzero(drawn | crop))


def _traced(crop: NDArray[np.uint8]) -> tuple[Points, bool]:
    """Every border pixel of one connected object, in order, and whether it has holes."""
    contours, tree = cv2.findContours(crop, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    rings = [np.asarray(contour, np.int32).reshape(-1, 2) for contour in contours]
    if len(rings) == 1:
        return rings[0], False
    outer = int(np.argmin(tree[0, :, 3]))  # the one without a parent
    holes = [np.roll(ring, -ring[:, 1].argmin(), axis=0) for place, ring in enumerate(rings) if place != outer]
    # From a hole's top, a bridge runs straight up through the object to the next border, of the outside or a hole.
    bridges: dict[tuple[int, int], list[Points]] = {}
    for hole in holes:
        x, y = hole[0].tolist()
        gaps = np.flatnonzero(crop[:y, x] == 0)
        bridges.setdefault((x, int(gaps[-1]) + 1 if len(gaps) else 0), []).append(hole)
    path: list[tuple[int, int]] = []
    waiting = rings[outer][::-1].tolist()
    while waiting:
        x, y = waiting.pop()
        path.append((x, y))
        for hole in bridges.pop((x, y), ()):
            waiting += [(x, y), hole[0].tolist(), *hole[::-1].tolist()]
    return np.array(path, np.int32), True


def _turning(points: Points) -> Points:
    """Without repeated points and those in the middle of a straight stretch."""
    moved = points[(points != np.roll(points, 1, axis=0)).any(axis=1)]
    if not len(moved):
        return points[:1]
    arriving = np.sign(moved - np.roll(moved, 1, axis=0))
    return moved[(arriving != np.roll(arriving, -1, axis=0)).any(axis=1)]
