"""Rough planes into sharp ones: SAM proposes masks on a crop, and those that explain the rough plane are kept."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from fewvos.backbones.hiera import CANVAS, Pyramid
from fewvos.backbones.resizing import grid_for, resized
from fewvos.backbones.sam import Sam, stability
from fewvos.backbones.sam_decoder import Mark
from fewvos.engine.planes import Plane, Planes, scaled
from fewvos.engine.regions import HIGH, LOW, Box, Crop, deepest_point, find_regions, plan_crops
from fewvos.records import Picture

BREAK_EVEN = 0.35  # a proposal gains from pixels above this level and loses from those below
WORTHWHILE = 0.06  # the share of a region that one more part must be
EXPLAINED = 0.3  # the share of a region under which SAM is taken to have missed it
SAY = 16  # of the rough plane, in logits: it decides where SAM is unsure, as it is about stuff such as sky
RIM = 15  # working pixels, about a patch: the widest that a rough region overhangs its object
SAME_BOX = 2  # logits by which the sides of two boxes may differ for one prompt to serve both
SURE = 0.85  # SAM leaves out what it rates lower, such as the sky that it covers with speckles
FEWEST_CELLS = 25  # SAM makes little of a smaller picture


class Effort(NamedTuple):
    regions: int  # at most
    cells: float  # in all of a frame's crops together


class Outliner:
    def __init__(self, sam: Sam) -> None:
        self.sam = sam

    def __call__(
        self, picture: Picture, rough: Planes, fallback: Planes, effort: Effort, seen: dict[Box, Pyramid]
    ) -> Planes:
        """Outline the regions of `rough`. What SAM does not get to, or misses, stays as it is in `fallback`."""
        planes = {label: plane.copy() for label, plane in fallback.items()}
        for crop in self.crops(picture, rough, effort, seen):
            within = {label: plane[crop.box.slices] for label, plane in planes.items()}
            for region in crop.regions:
                support, plane = region.support[crop.box.slices], rough[region.label][crop.box.slices]
                plane = np.where(support, plane, np.minimum(plane, np.float32(LOW)))
                if outline := self._explain(seen[crop.box], plane):
                    mask, left_out = outline
                    before = within[region.label]
                    _paint(within, region.label, np.maximum(mask, before * (left_out | (~support & (before > LOW)))))
        return planes

    def crops(self, picture: Picture, planes: Planes, effort: Effort, seen: dict[Box, Pyramid]) -> Iterator[Crop]:
        """Around the planes' regions. `seen` holds this picture's encoded crops, and gains the new ones."""
        crops = plan_crops(find_regions(planes, effort.regions))
        sizes = [crop.box.area**0.5 for crop in crops]
        for crop, size in zip(crops, sizes, strict=True):
            box = next(filter(crop.can_use, seen), crop.box)
            if box not in seen:
                seen[box] = self._encode(picture, crop, max(round(effort.cells * size / sum(sizes)), FEWEST_CELLS))
            yield Crop(box, crop.regions)

    def _encode(self, picture: Picture, crop: Crop, cells: int) -> Pyramid:
        rows, columns = (min(32 * side, CANVAS) for side in grid_for(*crop.box.shape, cells))
        part = picture[crop.box.rescaled(crop.regions[0].support.shape, picture.shape).slices]
        return self.sam.encoder(torch.from_numpy(resized(part, rows, columns))[None])

    def _explain(self, pyramid: Pyramid, plane: Plane) -> tuple[Plane, NDArray[np.bool_]] | None:
        """Return a soft mask for the region in `plane`, and the solid parts of the region that it leaves out."""
        small = scaled(plane, pyramid.fine.shape[1:3])
        if not (targets := [small > level for level in (LOW, 0.5) if small.max() > level]):
            return None
        proposals, trust = self._propose(pyramid, targets, small)
        worth = small - np.float32(BREAK_EVEN)
        possible, logits, doubt = worth.clip(0).sum(), np.full_like(small, -20), 0.0
        while (gains := ((proposals > 0) * (worth * (logits <= 0))).sum((1, 2)) * trust).max() > WORTHWHILE * possible:
            logits, doubt = np.maximum(logits, proposals[gains.argmax()]), max(doubt, 1 - trust[gains.argmax()])
        if (worth * (logits > 0)).sum() <= EXPLAINED * possible:
            return None
        logits += SAY * doubt**2 * (small - 0.5)
        mask = 1 / (1 + np.exp(-scaled(logits, plane.shape)))
        return mask, _solid_parts((plane > HIGH) & (mask < SURE), int((plane > HIGH).sum()))

    def _propose(
        self, pyramid: Pyramid, targets: list[NDArray[np.bool_]], plane: Plane
    ) -> tuple[np.ndarray, np.ndarray]:
        """Prompt with each target's box and deepest point. Returns logits [P, h, w] and how sound each looks, [P]."""
        if np.ptp([Box.around(mask) for mask in targets], axis=0).max() <= SAME_BOX:
            targets = targets[-1:]
        points = [[*np.reshape(Box.around(mask), (2, 2)), deepest_point(mask, plane), (0, 0)] for mask in targets]
        marks = torch.tensor([[Mark.TOP_LEFT, Mark.BOTTOM_RIGHT, Mark.INSIDE, Mark.NOTHING]] * len(targets))
        answers = self.sam.decoder(pyramid, torch.from_numpy(np.array(points) / plane.shape[::-1]).float(), marks)
        logits, quality = (answer.flatten(0, 1).cpu().numpy() for answer in answers)
        return logits, quality * stability(logits)


def _solid_parts(mask: NDArray[np.bool_], whole: int) -> NDArray[np.bool_]:
    """The parts of a mask that are more than the rim which a blurred region leaves around a sharp one."""
    side = min(2 * round(WORTHWHILE * whole**0.5) + 3, RIM)
    square = np.ones((side, side), np.uint8)
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square)
    if cv2.countNonZero(opened) <= WORTHWHILE * whole:  # as it mostly is
        return np.zeros_like(mask)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(opened)
    solid = np.isin(parts, 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > WORTHWHILE * whole))
    return cv2.dilate(solid.view(np.uint8), square) > 0


def _paint(planes: Planes, label: int, mask: Plane) -> None:
    """Replace one plane in place. The other classes and the background share what is left, as they did before."""
    if others := [plane for other, plane in planes.items() if other != label]:
        factor = (1 - mask) / np.maximum(1 - planes[label], sum(others)).clip(1e-6)
        for plane in others:
            plane *= factor
    planes[label][:] = mask
