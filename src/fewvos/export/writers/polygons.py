"""An object as a closed polygon for each of its parts. A hole is joined to the outside by a bridge of no width."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.formats.shapes import filled_with_outline
from fewvos.records import Instance

Points = NDArray[np.int32]  # [N, 2], x and y

_TOLERANCES = (1.0, 0.75)  # how many pixels a simplified outline may stray: fewer corners are easier to edit
_MIN_IOU = 0.99  # of a simplified outline, as OpenCV fills it and as Pillow does: they differ along slanted edges
_FEW_CORNERS = 24  # an outline with no more is left exact


def through_pixels(instance: Instance) -> list[Points]:
    """For readers that fill the outline's own pixels too, as YOLO's and LabelMe's do."""
    corner, mask = np.array(instance.box[:2], np.int32), instance.box_mask.astype(np.uint8, order="C")
    # Simplifying would open the bridges.
    rings = [(_turning(ring) if has_holes else _simplified(ring)) + corner for ring, has_holes in _trace(mask)]
    return [ring if len(ring) > 2 else ring[[0, -1, -1]] for ring in rings]  # readers want three corners of a line too


def around_pixels(instance: Instance) -> list[Points]:
    """For readers that fill the pixels whose centres are inside, as COCO's and CVAT's do."""
    corner, mask = np.array(instance.box[:2], np.int32), instance.box_mask.astype(np.uint8, order="C")
    # At twice the size, each border pixel touches exactly one corner of the true grid.
    doubled = np.asarray(cv2.resize(mask, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST), np.uint8)
    return [_turning((ring + 1) >> 1) + corner for ring, _ in _trace(doubled)]


def join(rings: Sequence[Points], *, along_axes: bool = False) -> Points:
    """One polygon for all the parts, each reached by a short bridge that is walked there and back."""
    path = rings[0]
    for ring in rings[1:]:
        entry = _nearest(ring, path[_nearest(path, ring[len(ring) // 2])])
        start = _nearest(path, ring[entry])
        bend = np.array([[ring[entry, 0], path[start, 1]]] if along_axes else [], np.int32).reshape(-1, 2)
        path = np.concatenate([path[: start + 1], bend, ring[entry:], ring[: entry + 1], bend, path[start:]])
    return path


def _nearest(points: Points, point: Points) -> int:
    offsets = np.abs(points - point)
    return int((offsets[:, 0] + offsets[:, 1]).argmin())


def _simplified(exact: Points) -> Points:
    if len(exact) <= _FEW_CORNERS:
        return exact
    left, top, width, height = cv2.boundingRect(exact)
    corner, crop = np.array([left, top], np.int32), np.zeros((height, width), np.uint8)
    cv2.fillPoly(crop, [exact - corner], 1)
    for tolerance in _TOLERANCES:
        points = np.asarray(cv2.approxPolyDP(exact, tolerance, closed=True), np.int32).reshape(-1, 2) - corner
        drawn = np.zeros_like(crop)
        cv2.fillPoly(drawn, [points], 1)
        if len(points) > 2 and _is_close(drawn, crop) and _is_close(filled_with_outline(points, height, width), crop):
            return points + corner
    return exact


def _is_close(drawn: NDArray[Any], crop: NDArray[np.uint8]) -> bool:
    return bool(np.count_nonzero(drawn & crop) >= _MIN_IOU * np.count_nonzero(drawn | crop))


def _trace(mask: NDArray[np.uint8]) -> list[tuple[Points, bool]]:
    """Each connected part's border through its pixels, and whether it has holes."""
    rings: Sequence[Any]
    rings, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parents = tree[0, :, 3].tolist()
    parts = {place: [rings[place]] for place, parent in enumerate(parents) if parent < 0}
    if len(parts) < len(rings):  # a bridge may land on any pixel of a border, not only on its corners
        dense = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)[0]
        for hole, parent in zip(dense, parents, strict=True):
            if parent >= 0:
                parts[parent][0] = dense[parent]
                parts[parent].append(hole)
    return [(_bridged(mask, part), len(part) > 1) for part in parts.values()]


def _bridged(crop: NDArray[np.uint8], rings: Sequence[NDArray[Any]]) -> Points:
    """One path through the outer ring, which comes first, and through every hole's.

    A hole's ring starts left of its topmost pixel. From there a bridge runs left through the object to the next
    border, which is the outside's or that of a hole that starts farther left or higher up.
    """
    if len(rings) == 1:
        return rings[0][:, 0]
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
