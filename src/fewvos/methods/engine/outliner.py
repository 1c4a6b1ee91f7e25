"""Rough planes into sharp ones: SAM proposes masks on a crop, and those that explain the rough plane are kept."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from fewvos.methods.engine.planes import Plane, Planes, scaled
from fewvos.methods.engine.regions import HIGH, LOW, Box, Crop, deepest_point, find_regions, plan_crops
from fewvos.methods.engine.settings import Settings
from fewvos.networks.hiera import CANVAS, Pyramid
from fewvos.networks.resizing import grid_for, resized
from fewvos.networks.sam import Sam
from fewvos.networks.sam_decoder import Mark
from fewvos.records import Picture

BREAK_EVEN = 0.35  # a proposal gains from pixels above this level and loses from those below
WORTHWHILE = 0.03  # the share of a region that one more proposal must explain
EXPLAINED = 0.3  # the share of a region under which SAM is taken to have missed it
FEWEST_CELLS = 25  # SAM makes little of a smaller picture
ROUNDS = 2
KEY_LEVELS = (LOW, 0.5)
TRACK_LEVELS = (0.5,)
TRUST = 1.0
KEEP_LEFT = True
KEY_CELLS = 1.5


class Outliner:
    def __init__(self, sam: Sam, settings: Settings) -> None:
        self.sam, self.settings = sam, settings

    def __call__(self, picture: Picture, rough: Planes, fallback: Planes, *, key: bool) -> Planes:
        """Outline the regions of `rough`. What SAM does not get to, or misses, stays as it is in `fallback`."""
        planes = {label: plane.copy() for label, plane in fallback.items()}
        crops = plan_crops(find_regions(rough, self.settings.regions))
        sizes = [crop.box.area**0.5 for crop in crops]
        for crop, size in zip(crops, sizes, strict=True):
            cells = self.settings.crop_cells * (KEY_CELLS if key else 1) * size / sum(sizes)
            pyramid = self._encode(picture, crop, max(round(cells), FEWEST_CELLS))
            for region in crop.regions:
                support = region.support[crop.box.slices]
                plane = rough[region.label][crop.box.slices]
                plane = np.where(support, plane, np.minimum(plane, np.float32(LOW)))
                if (outline := self._explain(pyramid, plane, KEY_LEVELS if key else TRACK_LEVELS)) is not None:
                    mask, unexplained = outline
                    within = {label: whole[crop.box.slices] for label, whole in planes.items()}
                    kept = within[region.label] * (unexplained | ~support & (within[region.label] > LOW))
                    _paint(within, region.label, np.maximum(mask, kept))
        return planes

    def _encode(self, picture: Picture, crop: Crop, cells: int) -> Pyramid:
        height, width = crop.regions[0].support.shape
        scale = np.array([picture.shape[1] / width, picture.shape[0] / height] * 2)
        left, top, right, bottom = np.rint(crop.box * scale).astype(int)
        part = picture[
            min(top, bottom - 1) if bottom else 0 : max(bottom, 1), min(left, right - 1) if right else 0 : max(right, 1)
        ]
        rows, columns = (min(32 * side, CANVAS) for side in grid_for(*crop.box.shape, cells))
        return self.sam.encoder(torch.from_numpy(resized(part, rows, columns))[None])

    def _explain(
        self, pyramid: Pyramid, plane: Plane, levels: tuple[float, ...]
    ) -> tuple[Plane, NDArray[np.bool_]] | None:
        """Return a soft mask for the region in `plane`, and the solid parts of the region that it leaves out."""
        small = scaled(plane, pyramid.fine.shape[1:3])
        worth = small - np.float32(BREAK_EVEN)
        possible = worth.clip(0).sum()
        logits = np.full_like(small, -32)
        targets = [small > level for level in levels]
        for _ in range(ROUNDS):
            if not (targets := [target for target in targets if target.any()]):
                break
            proposals, trust = self._propose(pyramid, targets, small)
            while True:
                gains = ((proposals > 0) * (worth * (logits <= 0))).sum((1, 2)) * trust
                if gains.max() <= WORTHWHILE * possible:
                    break
                logits = np.maximum(logits, proposals[gains.argmax()])
            targets = _solid_parts((small > HIGH) & (logits <= 0), np.count_nonzero(small > HIGH))
        if (worth * (logits > 0)).sum() <= EXPLAINED * possible:
            return None
        left_out = scaled(sum(targets if KEEP_LEFT else [], np.zeros_like(small)), plane.shape) > 0.5
        return 1 / (1 + np.exp(-scaled(logits, plane.shape).clip(-20, 20))), left_out

    def _propose(
        self, pyramid: Pyramid, targets: list[NDArray[np.bool_]], plane: Plane
    ) -> tuple[np.ndarray, np.ndarray]:
        """Prompt with each target's box and deepest point. Returns logits [P, h, w] and how sound each looks, [P]."""
        points = [[*np.reshape(Box.around(mask), (2, 2)), deepest_point(mask, plane), (0, 0)] for mask in targets]
        marks = torch.tensor([[Mark.TOP_LEFT, Mark.BOTTOM_RIGHT, Mark.INSIDE, Mark.NOTHING]] * len(targets))
        answers = self.sam.decoder(pyramid, torch.from_numpy(np.array(points) / plane.shape[::-1]).float(), marks)
        logits, quality = (answer.flatten(0, 1).cpu().numpy() for answer in answers)
        stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clip(1)
        return logits, (quality * stability) ** TRUST


def _solid_parts(mask: NDArray[np.bool_], whole: int) -> list[NDArray[np.bool_]]:
    """The largest parts of a mask that are more than the rim which a blurred region leaves around a sharp one."""
    side = 2 * round(0.06 * whole**0.5) + 3
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    _, parts, stats, _ = cv2.connectedComponentsWithStats(opened)
    areas = stats[1:, cv2.CC_STAT_AREA]
    return [parts == 1 + n for n in np.argsort(-areas, kind="stable")[:3] if areas[n] > 2 * WORTHWHILE * whole]


def _paint(planes: Planes, label: int, mask: Plane) -> None:
    """Replace one plane in place. The other classes and the background share what is left, as they did before."""
    if len(planes) > 1:
        others = [plane for other, plane in planes.items() if other != label]
        factor = (1 - mask) / np.maximum(1 - planes[label], sum(others)).clip(1e-6)
        for plane in others:
            plane *= factor
    planes[label][:] = mask
