"""The regions of a frame that are worth outlining, and the crops in which SAM sees them."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.engine.planes import Plane, Planes

LOW = 0.3  # a region reaches this far down, as thin parts score low
HIGH = 0.6  # and has a peak at least this high
SMALLEST = 6  # pixels at the working size
GAP = np.ones((7, 7), np.uint8)  # parts this close are one region, such as the halves of an animal behind a pole
MARGIN = 0.1  # around a crop, as a share of its size
MOST_CROPS = 3
LOOSEST = 1.6  # an encoded crop serves in place of one up to this many times smaller


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: NDArray[np.bool_]) -> "Box":
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(x, y, x + width, y + height)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def joined(self, other: "Box") -> "Box":
        left, top, right, bottom = zip(self, other, strict=True)
        return Box(min(left), min(top), max(right), max(bottom))

    def rescaled(self, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> "Box":
        """The same part of a picture at another size, never empty."""
        height, width = new_shape[:2]
        left, top, right, bottom = np.rint(np.array(self) * ([width / shape[1], height / shape[0]] * 2)).astype(int)
        left, top = min(left, width - 1), min(top, height - 1)
        return Box(left, top, max(right, left + 1), max(bottom, top + 1))

    def squarer(self) -> "Box":
        """Its shorter side grown to the geometric mean of the two."""
        tall, wide = (round(max(self.area**0.5 - side, 0) / 2) for side in self.shape)
        return Box(self.left - wide, self.top - tall, self.right + wide, self.bottom + tall)

    def with_margin(self, height: int, width: int) -> "Box":
        reach = round(MARGIN * self.area**0.5) + 4
        return Box(
            max(self.left - reach, 0),
            max(self.top - reach, 0),
            min(self.right + reach, width),
            min(self.bottom + reach, height),
        )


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
        return box.area <= LOOSEST * self.box.area and all(box.joined(each.box) == box for each in self.regions)


def find_regions(planes: Planes, most: int) -> list[Region]:
    """The regions whose boundaries matter most to their class's IoU."""
    found = []
    for label, plane in planes.items():
        reached = cv2.dilate((plane > LOW).view(np.uint8), GAP)
        count, parts = cv2.connectedComponents(reached)
        peaks, total = np.bincount(parts[plane > HIGH], minlength=count), cv2.countNonZero(reached)
        found += [(peaks[n] ** 0.5 / total, label, parts, n) for n in range(1, count) if peaks[n] >= SMALLEST]
    found.sort(key=lambda entry: -entry[0])
    supports = [(label, parts == n) for _, label, parts, n in found[:most]]
    return [Region(label, support, Box.around(support & (planes[label] > LOW))) for label, support in supports]


def plan_crops(regions: list[Region]) -> list[Crop]:
    """Give distant regions crops of their own, and let neighbours share one."""
    crops = [Crop(region.box.with_margin(*region.support.shape), [region]) for region in regions]

    def waste(pair: tuple[Crop, Crop]) -> float:
        return pair[0].box.joined(pair[1].box).area / (pair[0].box.area + pair[1].box.area)

    while len(crops) > 1:
        first, second = pair = min(itertools.combinations(crops, 2), key=waste)
        if waste(pair) > 1.2 and len(crops) <= MOST_CROPS:
            break
        crops = [crop for crop in crops if crop is not first and crop is not second]
        crops.append(Crop(first.box.joined(second.box), first.regions + second.regions))
    return crops


def deepest_point(mask: NDArray[np.bool_], plane: Plane) -> tuple[float, float]:
    """The (x, y) that is surest to lie inside."""
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    y, x = divmod(int((depth * plane).argmax()), mask.shape[1])
    return x + 0.5, y + 0.5
