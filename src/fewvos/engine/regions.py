"""The regions of a soft mask that are worth refining, and the crops in which SAM sees them."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.engine.config import Config
from fewvos.engine.types import SoftMasks
from fewvos.records import Box

MAX_CROPS = 3


@dataclass(frozen=True)
class Region:
    label: int
    support: NDArray[np.bool_]  # [h, w]
    box: Box


@dataclass(frozen=True)
class Crop:
    box: Box
    regions: list[Region]

    def can_use(self, box: Box) -> bool:
        """Whether a crop that is already encoded holds these regions, and is not much looser."""
        return box.area <= 1.6 * self.box.area and all(_union(box, each.box) == box for each in self.regions)


def find_regions(masks: SoftMasks, count: int, config: Config) -> list[Region]:
    """The regions whose boundaries matter most to their class's IoU. Parts a few pixels apart are one region."""
    found = []
    for label, mask in masks.items():
        reached = cv2.dilate((mask > config.region_threshold).view(np.uint8), np.ones((7, 7), np.uint8))
        total, parts = cv2.connectedComponents(reached)
        peaks, area = np.bincount(parts[mask > config.peak_threshold], minlength=total), cv2.countNonZero(reached)
        found += [(peaks[n] ** 0.5 / area, label, parts, n) for n in range(1, total) if peaks[n] >= 6]
    found.sort(key=lambda entry: -entry[0])
    supports = [(label, parts == n) for _, label, parts, n in found[:count]]
    return [
        Region(label, support, bounding_box(support & (masks[label] > config.region_threshold)))
        for label, support in supports
    ]


def plan_crops(regions: list[Region]) -> list[Crop]:
    """Give distant regions crops of their own, and let neighbours share one."""
    crops = [Crop(_with_margin(region.box, *region.support.shape), [region]) for region in regions]

    def waste(pair: tuple[Crop, Crop]) -> float:
        return _union(pair[0].box, pair[1].box).area / (pair[0].box.area + pair[1].box.area)

    while len(crops) > 1:
        first, second = pair = min(itertools.combinations(crops, 2), key=waste)
        if waste(pair) > 1.2 and len(crops) <= MAX_CROPS:
            break
        crops = [crop for crop in crops if crop is not first and crop is not second]
        crops.append(Crop(_union(first.box, second.box), first.regions + second.regions))
    return crops


def bounding_box(mask: NDArray[np.bool_]) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(x, y, x + width, y + height)


def rescaled(box: Box, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Box:
    """The same part of a picture at another size, never empty."""
    height, width = new_shape[:2]
    left, top, right, bottom = np.rint(np.array(box) * ([width / shape[1], height / shape[0]] * 2)).astype(int).tolist()
    left, top = min(left, width - 1), min(top, height - 1)
    return Box(left, top, max(right, left + 1), max(bottom, top + 1))


def depth_in(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each pixel's distance to the mask's edge or the picture's."""
    return np.asarray(cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1], np.float32)


def peak_of(values: np.ndarray) -> tuple[float, float]:
    """The (x, y) of the highest pixel's centre."""
    y, x = divmod(int(values.argmax()), values.shape[1])
    return x + 0.5, y + 0.5


def _union(first: Box, second: Box) -> Box:
    left, top, right, bottom = zip(first, second, strict=True)
    return Box(min(left), min(top), max(right), max(bottom))


def _with_margin(box: Box, height: int, width: int) -> Box:
    margin = round(0.1 * box.area**0.5) + 4
    left, top, right, bottom = box
    return Box(max(left - margin, 0), max(top - margin, 0), min(right + margin, width), min(bottom + margin, height))
