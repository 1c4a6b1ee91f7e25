"""Class masks into objects: by the specialist's cores, or by connected parts."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.engine.regions import bounding_box
from fewvos.engine.types import IdMap
from fewvos.records import Box
from fewvos.results.components import connected_objects, object_map

Mask = NDArray[np.bool_]
CORE_LEVELS = (0.95, 0.85, 0.7, 0.5)
CORE_DEPTH = 0.4  # of an object's deepest point: its core is what lies deeper


def connected_parts(mask: Mask) -> NDArray[np.int32]:
    """Number a mask's objects from 1. Near pieces, as of an animal behind a fence, are one."""
    return object_map(connected_objects(mask.view(np.uint8), (1,)), mask.shape)


def object_depths(objects: NDArray[np.int32]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance to its object's edge, [H, W], and the greatest distance in each object, by its number."""
    cross, inside = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), objects > 0
    inner = inside & (cv2.morphologyEx(objects.astype(np.float32), cv2.MORPH_GRADIENT, cross) == 0)
    depth = np.asarray(cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 3)).clip(0, max(objects.shape))
    deepest = np.zeros(max(objects.max(), 0) + 1, np.float32)
    np.maximum.at(deepest, objects[inside], depth[inside])
    return depth, deepest


def object_cores(objects: NDArray[np.int32]) -> NDArray[np.int8]:
    """1 in each object's core, 0 on its rim, and -1 off the objects."""
    (depth, deepest), inside = object_depths(objects), objects > 0
    cores = np.full(objects.shape, -1, np.int8)
    cores[inside] = depth[inside] >= CORE_DEPTH * deepest[objects[inside]]
    return cores


def split_by_cores(mask: Mask, cores: np.ndarray, min_area: float) -> NDArray[np.int32]:
    """Number a mask's objects: a connected part with several cores of at least `min_area` is shared out among them.

    `cores` holds probabilities. At one level, sure cores would run together or faint ones vanish, so the level falls.
    """
    count, parts, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    objects, seeds, total = np.array(parts, np.int32), np.zeros(mask.shape, np.int32), 0
    for level in CORE_LEVELS:
        found, numbers = cv2.connectedComponents((mask & (cores > level)).view(np.uint8), connectivity=4)
        is_new = np.bincount(numbers[numbers > 0], minlength=found) >= max(min_area, 1)
        is_new[np.asarray(numbers[seeds > 0], np.intp)] = False
        seeds += (is_new * (total + np.cumsum(is_new))).astype(np.int32)[np.asarray(numbers, np.intp)]
        total += int(is_new.sum())
    part_of = np.zeros(total + 1, np.intp)
    part_of[seeds[seeds > 0]] = parts[seeds > 0]
    for part in np.flatnonzero(np.bincount(part_of, minlength=count)[1:] > 1) + 1:
        left, top, width, height, _ = boxes[part]
        window = Box(left, top, left + width, top + height).slices
        inside = parts[window] == part
        objects[window][inside] = count + filled(seeds[window] * inside)[inside]
    return objects


def filled(ids: np.ndarray) -> np.ndarray:
    """Give every pixel without a number the nearest pixel's."""
    _, nearest = cv2.distanceTransformWithLabels(
        (ids == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.append(0, ids[ids > 0]).astype(ids.dtype)[nearest]


def merged(by_label: dict[int, np.ndarray], min_areas: np.ndarray, shape: tuple[int, ...]) -> tuple[IdMap, np.ndarray]:
    """One map of each class's numbered objects, without those under the class's least area, and their labels."""
    ids = np.zeros(shape[:2], np.uint16)
    labels: list[int] = []
    for label, objects in by_label.items():
        window = bounding_box(objects > 0).slices
        areas = np.bincount(objects[window].ravel())
        kept = (np.flatnonzero(areas[1:] >= max(min_areas[label - 1], 1)) + 1)[: 0xFFFF - len(labels)]
        numbers = np.zeros(len(areas), np.uint16)
        numbers[kept] = len(labels) + 1 + np.arange(len(kept))
        ids[window] |= numbers[objects[window]]
        labels += [label] * len(kept)
    return ids, np.array(labels, np.intp)


def completed(proposed: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Grow numbered objects over the numbered parts that they lie in. A part that has none is an object of its own."""
    if not proposed.any():
        return parts
    areas = np.bincount(parts.ravel())
    covered = np.bincount(parts[proposed > 0], minlength=len(areas)) > 0.3 * areas
    return np.where(covered[parts], filled(proposed), parts + proposed.max()) * (parts > 0)
