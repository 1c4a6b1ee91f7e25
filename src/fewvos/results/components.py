"""Objects to and from pixel maps: connected components, object maps and label maps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.media.labels import values_in
from fewvos.records import VOID, Box, Estimate, Instance, Labels

Numbers = NDArray[np.int32]  # [H, W]: 0 is no object

# A part's size is the square root of its area.
_GAP_SIZES = 0.25  # the widest gap that is bridged, in sizes of the larger part
_FRAGMENT_SHARE = 0.15  # of the larger part's area: a near part under this is a piece of it
_FACING_SIZES = 1.0  # a larger one is if they face each other along so many of its sizes, as the sides of a bar do


def with_objects(estimate: Estimate) -> Estimate:
    """If the method knows only classes, their connected parts stand in for objects."""
    if estimate.objects is not None:
        return estimate
    return replace(estimate, objects=connected_objects(estimate.labels, estimate.presence))


def connected_objects(labels: Labels, scores: Sequence[float]) -> tuple[Instance, ...]:
    """Every labelled pixel, as objects with their class's score. Near pieces are joined; touching objects are one."""
    left, top, width, height = cv2.boundingRect(labels)
    if not width:
        return ()
    window = labels[top : top + height, left : left + width]
    return tuple(
        Instance(label, box.moved(left, top), mask, scores[label - 1])
        for label in values_in(window)
        if label not in (0, VOID)
        for box, mask in _joined_parts(window == label)
    )


def object_map(instances: Iterable[Instance], shape: tuple[int, ...]) -> Numbers:
    """A map on which the first object is 1."""
    numbers = np.zeros(shape, np.int32)
    for number, instance in enumerate(instances, 1):
        numbers[instance.box.slices][instance.box_mask] = number
    return numbers


def regions(numbers: NDArray[np.integer]) -> Iterator[tuple[int, Box, NDArray[np.bool_]]]:
    """Each number on a map, with its box and its mask there."""
    from scipy.ndimage import find_objects

    for number, window in enumerate(find_objects(numbers), 1):
        if window:
            rows, columns = window
            yield number, Box(columns.start, rows.start, columns.stop, rows.stop), numbers[window] == number


def label_map(instances: Iterable[Instance], shape: tuple[int, ...]) -> Labels:
    labels = np.zeros(shape, np.uint8)
    for instance in instances:
        np.copyto(labels[instance.box.slices], instance.label, where=instance.box_mask)
    return labels


def _joined_parts(mask: NDArray[np.bool_]) -> Iterator[tuple[Box, NDArray[np.bool_]]]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    mask = mask[top : top + height, left : left + width]
    # Borders give the boxes several times sooner than OpenCV's statistics of components do.
    borders, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = [borders[place] for place in np.flatnonzero(tree[0, :, 3] < 0).tolist()]
    if len(outer) == 1:
        yield Box(left, top, left + width, top + height), mask
        return
    parts = np.asarray(cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[1], np.int32)
    boxes = {}
    for border in reversed(outer):
        x, y, across, down = cv2.boundingRect(border)
        boxes[int(parts[border[0, 0, 1], border[0, 0, 0]])] = Box(x, y, x + across, y + down)
    # What has been joined is larger, and reaches farther.
    while joined := [group for group in _groups(parts, boxes) if len(group) > 1]:
        for first, *others in joined:
            for other in others:
                window = parts[boxes[other].slices]
                window[window == other] = first
            lefts, tops, rights, bottoms = zip(boxes[first], *(boxes.pop(other) for other in others), strict=True)
            boxes[first] = Box(min(lefts), min(tops), max(rights), max(bottoms))
    for part, box in boxes.items():
        yield box.moved(left, top), parts[box.slices] == part


def _groups(parts: Numbers, boxes: dict[int, Box]) -> list[list[int]]:
    """From the largest part down, each takes in the smaller ones that are pieces of the same thing."""
    areas = {part: int(np.count_nonzero(parts[box.slices] == part)) for part, box in boxes.items()}
    group_of = {part: [part] for part in boxes}
    for part in sorted(boxes, key=lambda part: -areas[part]):
        for other, facing in _neighbours(parts, part, boxes[part], _GAP_SIZES * areas[part] ** 0.5):
            group, others = group_of[part], group_of[other]
            if group is others or areas[other] > areas[part]:
                continue
            if areas[other] < _FRAGMENT_SHARE * areas[part]:
                joins = len(others) == 1  # a speck between two objects must not make them one
            else:
                joins = facing >= _FACING_SIZES * areas[other] ** 0.5
            if joins:
                group += others
                group_of.update(dict.fromkeys(others, group))
    return [group for part, group in group_of.items() if group[0] == part]


def _neighbours(parts: Numbers, part: int, box: Box, gap: float) -> Iterator[tuple[int, float]]:
    """The other parts within `gap` pixels, each with the length along which it is nearly as close as it gets."""
    if gap < 2:
        return
    margin = int(gap) + 3
    window = parts[max(box.top - margin, 0) : box.bottom + margin, max(box.left - margin, 0) : box.right + margin]
    outside = window != part
    others = outside & (window != 0)
    if others.any():
        distances = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)[others]
        numbers, places = np.unique(window[others], return_inverse=True)
        nearest = np.full(len(numbers), np.inf)
        np.minimum.at(nearest, places, distances)
        facing = np.bincount(places, distances < nearest[places] + 2) / 2
        yield from zip(numbers[nearest <= gap].tolist(), facing[nearest <= gap].tolist(), strict=True)
