"""The general expert on single frames: DINOv2 says what is where, and SAM draws the outlines and parts the objects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch.nn.functional as F
from torch import Tensor

from fewvos.engine.calibration import ClassShapes
from fewvos.engine.config import Config
from fewvos.engine.features import Backbones, patch_features
from fewvos.engine.guided_filter import guided_filter
from fewvos.engine.instances import completed, connected_parts, merged
from fewvos.engine.matching import KernelRidge, propagate_labels
from fewvos.engine.refiner import EncodedCrops, encode_crops, refine, whole_objects
from fewvos.engine.rendering import labels_at, without_specks
from fewvos.engine.scoring import Similarity, is_candidate, mean_patches, similarity_log_odds
from fewvos.engine.types import Detections, EncodedFrame, IdMap, SoftMasks, scaled
from fewvos.media.labels import values_in
from fewvos.metrics import region_similarity
from fewvos.records import VOID, Example, Frame

MIN_AREA = 0.0002  # of the frame, or a ninth of a patch. Other scenes have other sizes, so the examples do not say.
MIN_RELATIVE_SIMILARITY = 0.6  # a region with less than this share of the best one's similarity is dropped


@dataclass(frozen=True)
class CoarsePrediction:
    """What the examples alone say about a frame's patches."""

    features: Tensor  # [rows, columns, D], of unit length
    soft_labels: np.ndarray  # [C, rows, columns]
    confidence: np.ndarray  # [rows, columns], about 1 on the examples' own objects
    similarity: np.ndarray  # [C], of each class's best region


@dataclass(frozen=True)
class MemoryFrame:
    """A coarse prediction that SAM has refined, so that its labels can be propagated to other frames."""

    coarse: CoarsePrediction
    soft_labels: np.ndarray  # [C, rows, columns]
    crops: EncodedCrops  # most serve again when the frame is outlined for good


@dataclass(frozen=True)
class GeneralExpert:
    backbones: Backbones
    ridge: KernelRidge
    similarity: Similarity
    shapes: ClassShapes
    config: Config

    def memorise(self, frame: EncodedFrame) -> MemoryFrame:
        coarse = self._coarse(self._features(frame))
        masks, crops = self._outline(frame, coarse, coarse.soft_labels, [])
        soft_labels = np.zeros_like(coarse.soft_labels)
        for label, mask in masks.items():
            soft_labels[label - 1] = scaled(mask, soft_labels.shape[1:], cv2.INTER_AREA)
        return MemoryFrame(coarse, soft_labels, crops)

    def detect(self, frame: EncodedFrame, own: MemoryFrame | None, memory: Sequence[MemoryFrame]) -> Detections:
        """A key frame's objects. `own` is the frame itself if it is a memory frame, and `memory` the others near it."""
        coarse = own.coarse if own else self._coarse(self._features(frame))
        soft_labels = self._propagated(coarse, own.soft_labels if own else coarse.soft_labels, memory)
        masks, crops = self._outline(frame, coarse, soft_labels, own.crops if own else [])
        labels = labels_at(masks, frame.small.shape)
        objects = {label: self._objects(label, labels == label, crops) for label in masks}
        min_areas = np.full(len(self.shapes.area), MIN_AREA * labels.size)
        ids, found = merged(objects, min_areas, labels.shape)
        similarity, embeddings = self._described(coarse, ids, found)
        log_odds = similarity_log_odds(similarity), embeddings, similarity_log_odds(coarse.similarity)
        return Detections(without_specks(masks, labels, ids), ids, found, *log_odds)

    def masks_from(self, frame: EncodedFrame, features: Tensor) -> SoftMasks:
        """One frame's masks alone, from DINOv2's patches [rows, columns, D] at whatever size another stage has them."""
        coarse = self._coarse(F.normalize(features, dim=-1))
        return self._outline(frame, coarse, coarse.soft_labels, [])[0]

    def reproduced(self, example: Example) -> np.ndarray:
        """[C]: the IoU with an example's own labels, or NaN. SAM makes it low on parts and thin things."""
        frame, truth = EncodedFrame.of(Frame(0, 0, example.image), self.config.pixels), example.labels
        found = labels_at(self.masks_from(frame, self._features(frame)), truth.shape)
        ious = np.full(len(self.shapes.area), np.nan)
        for label in set(values_in(truth)) - {0, VOID}:
            ious[label - 1] = region_similarity((found == label) & (truth != VOID), truth == label)
        return ious

    def follow(self, frame: EncodedFrame, warped: SoftMasks) -> SoftMasks:
        """Refine masks that flow has brought from key frames. With several classes, fewer regions bound the cost."""
        accepted, sam = {label: mask for label, mask in warped.items() if label > 0}, self.backbones.sam
        regions = math.ceil(self.config.regions / np.clip(len(accepted), 1, 3))
        crops = encode_crops(sam, frame.image, accepted, regions, self.config.crop_cells, self.config)
        return refine(sam, crops, warped, warped, self.config)

    def _features(self, frame: EncodedFrame) -> Tensor:
        return patch_features(self.backbones.dinov2, frame.image, self.config.patches)

    def _coarse(self, features: Tensor) -> CoarsePrediction:
        predicted = self.ridge.predict(features.flatten(0, 1), self.config)
        soft_labels, confidence = (each.unflatten(-1, features.shape[:2]).numpy() for each in predicted)
        similarity = np.zeros(len(soft_labels))
        for label, shares in enumerate(soft_labels, 1):
            count, regions = cv2.connectedComponents((shares > 0.5).view(np.uint8))
            if count > 1:
                weights = (regions == np.arange(1, count)[:, None, None]) * (shares - 0.5)
                own = self.similarity(label, features.flatten(0, 1), weights.reshape(count - 1, -1))
                similarity[label - 1] = own.max()
                shares[np.isin(regions, 1 + np.flatnonzero(own < MIN_RELATIVE_SIMILARITY * own.max()))] = 0
        soft_labels *= is_candidate(similarity, self.config)[:, None, None]
        return CoarsePrediction(features, soft_labels, confidence, similarity)

    def _propagated(self, coarse: CoarsePrediction, own: np.ndarray, memory: Sequence[MemoryFrame]) -> np.ndarray:
        # Where a class is absent, a memory frame has outlined whatever was most like it, so such a frame abstains.
        enough = np.maximum(np.minimum(coarse.similarity, 1), MIN_RELATIVE_SIMILARITY * coarse.similarity)
        wanted = is_candidate(coarse.similarity, self.config)
        voters = [
            (each.coarse.features, each.soft_labels, wanted & (each.coarse.similarity >= enough)) for each in memory
        ]
        votes = propagate_labels(coarse.features, own, voters, self.config)
        weight = np.interp(coarse.confidence, (0, 1), (0.2, 0.6)).astype(np.float32)  # of the examples' own answer
        soft_labels = weight * coarse.soft_labels + (1 - weight) * votes
        return soft_labels / soft_labels.sum(0).clip(1)

    def _outline(
        self, frame: EncodedFrame, coarse: CoarsePrediction, soft_labels: np.ndarray, reusable: EncodedCrops
    ) -> tuple[SoftMasks, EncodedCrops]:
        config, sam = self.config, self.backbones.sam
        wanted = {int(n + 1): soft_labels[n] for n in np.flatnonzero(is_candidate(coarse.similarity, config))}
        masks = guided_filter(wanted, frame.small)
        if not config.outline_every:
            return masks, []
        rough = {label: scaled(each, frame.small.shape, cv2.INTER_CUBIC).clip(0, 1) for label, each in wanted.items()}
        # A coarse region is blurred, so its crop is looser than a followed one's and needs more cells.
        crops = encode_crops(sam, frame.image, rough, config.regions, 2.25 * config.crop_cells, config, reusable)
        return refine(sam, crops, rough, masks, config), crops

    def _objects(self, label: int, mask: np.ndarray, crops: EncodedCrops) -> np.ndarray:
        """Number the objects in one class's mask."""
        if self.shapes.is_stuff[label - 1]:
            return mask.astype(np.int32)
        proposed = np.zeros(mask.shape, np.int32)
        for crop, pyramid in crops:
            window, supports = crop.box.slices, [each.support for each in crop.regions if each.label == label]
            if not supports or not self.config.object_prompts:
                continue
            own = (mask & np.any(supports, 0))[window]
            if not (small := scaled(own.view(np.uint8), pyramid.fine.shape[1:3], cv2.INTER_NEAREST_EXACT) > 0).any():
                continue
            numbers = whole_objects(self.backbones.sam, pyramid, small, self.config.object_prompts)
            numbers = scaled(numbers, own.shape, cv2.INTER_NEAREST_EXACT)
            proposed[window] = np.where(own & (numbers > 0), numbers + proposed.max(), proposed[window])
        return completed(proposed, connected_parts(mask))

    def _described(self, coarse: CoarsePrediction, ids: IdMap, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each object's similarity to its class [N], and its embedding [N, D]."""
        rows, columns = coarse.features.shape[:2]
        y, x = np.nonzero(ids)
        patch = y * rows // ids.shape[0] * columns + x * columns // ids.shape[1]
        cover = np.bincount(
            (ids[y, x] - 1).astype(np.intp) * rows * columns + patch, minlength=len(labels) * rows * columns
        )
        cover = cover.reshape(len(labels), rows * columns)
        similarity = np.zeros(len(labels))
        for label in np.unique(labels).tolist():
            weights = cover[labels == label] ** 2 * (coarse.soft_labels[label - 1].ravel() - 0.5).clip(0.02)
            similarity[labels == label] = self.similarity(label, coarse.features.flatten(0, 1), weights)
        return similarity, mean_patches(coarse.features.flatten(0, 1), cover**2).numpy()
