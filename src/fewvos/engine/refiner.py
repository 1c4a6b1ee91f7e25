"""The SAM refiner: SAM 2 proposes masks on a crop around each region, and those that explain the region are kept."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from fewvos.backbones.hiera import CANVAS, Pyramid
from fewvos.backbones.sam import Sam, stability
from fewvos.backbones.sam_decoder import PointLabel
from fewvos.engine.config import Config
from fewvos.engine.features import CELL
from fewvos.engine.regions import Crop, bounding_box, depth_in, find_regions, peak_of, plan_crops, rescaled
from fewvos.engine.types import SoftMask, SoftMasks, scaled
from fewvos.media.resizing import grid_for, resized
from fewvos.records import Picture

MIN_PART = 0.06  # the share of a region that one more part must be
MIN_OBJECT = 0.04  # and one more object
WHOLE = 1  # of SAM's four readings of a prompt, the one that takes a point for its whole object
MIN_CELLS = 25  # SAM makes little of a smaller picture


class EncodedCrop(NamedTuple):
    crop: Crop
    pyramid: Pyramid


class Proposals(NamedTuple):
    logits: np.ndarray  # [P, h, w], at a quarter of the crop's size
    quality: np.ndarray  # [P]: SAM's own rating, times the mask's stability


EncodedCrops: TypeAlias = list[EncodedCrop]


def encode_crops(
    sam: Sam,
    image: Picture,
    masks: SoftMasks,
    regions: int,
    cells: float,
    config: Config,
    reusable: Sequence[EncodedCrop] = (),
) -> EncodedCrops:
    """Crops around that many of the masks' regions, which share that many cells. `reusable` are of the same image."""
    crops = plan_crops(find_regions(masks, regions, config))
    sizes = [crop.box.area**0.5 for crop in crops]

    def encoded(crop: Crop, cells: float) -> EncodedCrop:
        for earlier, pyramid in reusable:
            if crop.can_use(earlier.box):
                return EncodedCrop(Crop(earlier.box, crop.regions), pyramid)
        grid = grid_for(*crop.box.shape, max(round(cells), MIN_CELLS))
        part = image[rescaled(crop.box, crop.regions[0].support.shape, image.shape).slices]
        pixels = resized(part, *(min(CELL * side, CANVAS) for side in grid))
        return EncodedCrop(crop, sam.encoder(torch.from_numpy(pixels)[None]))

    return [encoded(crop, cells * size / sum(sizes)) for crop, size in zip(crops, sizes, strict=True)]


def refine(sam: Sam, crops: EncodedCrops, coarse: SoftMasks, fallback: SoftMasks, config: Config) -> SoftMasks:
    """Outline the regions of `coarse`. What SAM does not get to, or misses, stays as it is in `fallback`."""
    masks, low = {label: mask.copy() for label, mask in fallback.items()}, np.float32(config.region_threshold)
    for crop, pyramid in crops:
        within = {label: mask[crop.box.slices] for label, mask in masks.items()}
        for region in crop.regions:
            support, mask = region.support[crop.box.slices], coarse[region.label][crop.box.slices]
            if outline := _explain(sam, pyramid, np.where(support, mask, np.minimum(mask, low)), config):
                refined, left_out = outline
                before = within[region.label]
                _paint(within, region.label, np.maximum(refined, before * (left_out | (~support & (before > low)))))
    return masks


def whole_objects(sam: Sam, pyramid: Pyramid, mask: NDArray[np.bool_], prompts: int) -> NDArray[np.int32]:
    """Number the objects in a mask at the proposals' size; 0 where SAM finds none.

    Points go to what is still unexplained, two at a time. SAM rates a whole person far below her shirt, so the
    proposals are taken by size, not by rating.
    """
    objects, proposals = np.zeros(mask.shape, np.int32), []
    rows, columns = np.indices(mask.shape)
    distance, least = np.full(mask.shape, float(sum(mask.shape))), MIN_OBJECT * mask.sum()
    for _ in range(prompts // 2):
        depth, points = depth_in(mask & (objects == 0)), []
        if np.count_nonzero(depth > 1.5) < least / 2:  # only rims are left
            break
        for _ in range(2):
            points.append(point := peak_of(depth * distance))
            distance = np.minimum(distance, np.hypot(columns - point[0], rows - point[1]))
        logits = _decode(
            sam, pyramid, [[point, (0, 0)] for point in points], [PointLabel.FOREGROUND, PointLabel.PADDING]
        ).logits
        wholes = logits[WHOLE::4] > 0
        proposals += [whole & mask for whole in wholes if (whole & mask).sum() > max(0.6 * whole.sum(), least)]
        objects[:] = 0
        for proposal in sorted(proposals, key=np.count_nonzero, reverse=True):
            if np.count_nonzero(objects[proposal]) < 0.25 * proposal.sum():
                objects[proposal & (objects == 0)] = objects.max() + 1
    return objects


def _explain(sam: Sam, pyramid: Pyramid, mask: SoftMask, config: Config) -> tuple[SoftMask, NDArray[np.bool_]] | None:
    """Return a sharp mask for the region in `mask`, and the solid parts of the region that it leaves out."""
    small = scaled(mask, pyramid.fine.shape[1:3])
    if not (targets := [small > level for level in (config.region_threshold, 0.5) if small.max() > level]):
        return None
    proposals, quality = _box_proposals(sam, pyramid, targets, small)
    worth = small - np.float32(0.35)  # a proposal gains from pixels above this level and loses from those below
    possible, logits, doubt = worth.clip(0).sum(), np.full_like(small, -20), 0.0
    while (gains := ((proposals > 0) * (worth * (logits <= 0))).sum((1, 2)) * quality).max() > MIN_PART * possible:
        logits, doubt = np.maximum(logits, proposals[gains.argmax()]), max(doubt, 1 - quality[gains.argmax()])
    if (worth * (logits > 0)).sum() <= 0.3 * possible:  # SAM has missed the region
        return None
    logits += 16 * doubt**2 * (small - 0.5)  # the coarse mask decides where SAM is unsure, as it is about sky
    refined = 1 / (1 + np.exp(-scaled(logits, mask.shape)))
    peaks = mask > config.peak_threshold
    return refined, _solid_parts(peaks & (refined < 0.85), int(peaks.sum()))


def _box_proposals(sam: Sam, pyramid: Pyramid, targets: list[NDArray[np.bool_]], mask: SoftMask) -> Proposals:
    """Prompt with each target's box and deepest point. Boxes that nearly agree share a prompt."""
    if np.ptp([bounding_box(target) for target in targets], axis=0).max() <= 2:
        targets = targets[-1:]
    prompts = [[*np.reshape(bounding_box(each), (2, 2)), peak_of(depth_in(each) * mask), (0, 0)] for each in targets]
    return _decode(
        sam, pyramid, prompts, [PointLabel.TOP_LEFT, PointLabel.BOTTOM_RIGHT, PointLabel.FOREGROUND, PointLabel.PADDING]
    )


def _decode(sam: Sam, pyramid: Pyramid, prompts: list, point_labels: list[PointLabel]) -> Proposals:
    """Each prompt lists its points as (x, y), at the proposals' size."""
    points = torch.from_numpy(np.array(prompts) / pyramid.fine.shape[2:0:-1]).float()
    answers = sam.decoder(pyramid, points, torch.tensor([point_labels] * len(prompts)))
    logits, quality = (answer.flatten(0, 1).cpu().numpy() for answer in answers)
    return Proposals(logits, quality * stability(logits))


def _solid_parts(mask: NDArray[np.bool_], whole: int) -> NDArray[np.bool_]:
    """The parts of a mask that are more than the rim, at most a patch wide, that a blurred region leaves."""
    side = min(2 * round(MIN_PART * whole**0.5) + 3, 15)
    square = np.ones((side, side), np.uint8)
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square)
    if cv2.countNonZero(opened) <= MIN_PART * whole:  # as it mostly is
        return np.zeros_like(mask)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(opened)
    solid = np.isin(parts, 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > MIN_PART * whole))
    return cv2.dilate(solid.view(np.uint8), square) > 0


def _paint(masks: SoftMasks, label: int, new: SoftMask) -> None:
    """Replace one mask in place. The other classes and the background share what is left, as they did before."""
    if others := [mask for other, mask in masks.items() if other != label]:
        factor = (1 - new) / np.maximum(1 - masks[label], sum(others)).clip(1e-6)
        for mask in others:
            mask *= factor
    masks[label][:] = new
