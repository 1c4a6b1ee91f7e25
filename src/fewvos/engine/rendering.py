"""Soft masks and their objects, at the frame's own size."""

from collections.abc import Iterator
from functools import reduce

import cv2
import numpy as np

from fewvos.engine.flow import Flow
from fewvos.engine.instances import filled
from fewvos.engine.regions import bounding_box
from fewvos.engine.types import IdMap, SoftMask, SoftMasks, scaled
from fewvos.records import Box, Instance, Labels
from fewvos.results.components import regions


def labels_at(masks: SoftMasks, shape: tuple[int, ...]) -> Labels:
    """The likeliest class of each pixel, where the classes together outweigh the background."""
    labels = np.zeros(shape[:2], np.uint8)
    if not masks:
        return labels

    def enlarged(mask: SoftMask) -> np.ndarray:
        return scaled(cv2.convertScaleAbs(mask, alpha=255), shape)

    (first, mask), *others = sorted(masks.items())
    best = enlarged(mask)
    covered = enlarged(sum(masks.values(), np.zeros_like(mask))) if others else best
    labels += first
    for label, mask in others:
        rival = enlarged(mask)
        # Labels rise, so a maximum writes the new one; it is several times faster than masked assignment.
        np.maximum(labels, (rival > best).view(np.uint8) * np.uint8(label), out=labels)
        best = np.maximum(best, rival)
    return labels * (covered > 127).view(np.uint8)


def without_specks(masks: SoftMasks, labels: Labels, ids: IdMap) -> SoftMasks:
    """Clear the labelled pixels that belong to no object, and leave out the classes that have no others."""
    cleared = {label: mask * ((labels != label) | (ids > 0)) for label, mask in masks.items()}
    return {label: mask for label, mask in cleared.items() if ((labels == label) & (ids > 0)).any()}


def render(
    masks: SoftMasks, ids: IdMap, keys: np.ndarray, scores: np.ndarray, shape: tuple[int, int], flow: Flow | None
) -> tuple[Labels, tuple[Instance, ...]]:
    """The labels and the objects of a frame of that shape. `flow` leads into it from the frame before.

    `ids` says roughly where each object lies. By id, `keys` gives the mask that holds it, and `scores` its score.
    Each pixel of a mask goes to the nearest of that mask's objects, and a mask without any is left out.
    """
    ids = scaled(ids, next(iter(masks.values()), ids).shape, cv2.INTER_NEAREST_EXACT)
    visible = np.flatnonzero(np.bincount(ids[ids > 0]))
    members = {key: own for key in masks if len(own := visible[keys[visible] == key])}
    by_label = {abs(key): [each for each in (abs(key), -abs(key)) if each in members] for key in members}
    labels = labels_at({label: reduce(np.add, map(masks.__getitem__, both)) for label, both in by_label.items()}, shape)

    def owners(key: int) -> np.ndarray:
        if len(members[key]) == 1:
            return np.full_like(ids, members[key][0])
        return filled(ids * (keys == key)[ids])

    def objects_of(label: int) -> Iterator[tuple[int, Box, np.ndarray]]:
        mask, (key, *others) = labels == label, by_label[label]
        if not (box := bounding_box(mask)).area:
            return
        if not others and len(members[key]) == 1:
            yield members[key][0], box, mask[box.slices].copy()
            return
        numbers = owners(key) if not others else np.where(masks[key] >= masks[-key], owners(key), owners(-key))
        within = scaled(numbers, shape, cv2.INTER_NEAREST_EXACT)[box.slices] * mask[box.slices]
        yield from ((number, part.moved(box.left, box.top), own) for number, part, own in regions(within))

    objects = [
        Instance(label, box, mask, float(scores[number]), _motion(box, mask, shape, flow))
        for label in sorted(by_label)
        for number, box, mask in objects_of(label)
    ]
    return labels, tuple(objects)


def _motion(box: Box, mask: np.ndarray, shape: tuple[int, int], flow: Flow | None) -> tuple[float, float]:
    """The flow at the middle one of an object's pixels, which lies on it whatever its shape."""
    if flow is None or flow.failed:
        return 0.0, 0.0
    row = mask[len(mask) // 2]
    column = np.flatnonzero(row)[row.sum() // 2] if row.any() else len(row) // 2
    x, y = flow.motion_at((box.left + column) / shape[1], (box.top + len(mask) // 2) / shape[0]) * shape[::-1]
    return float(x), float(y)
