"""The specialist: a decoder that is trained on the examples, for footage that resembles them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fewvos.engine.calibration import ClassShapes
from fewvos.engine.config import Config
from fewvos.engine.decoder import Decoder
from fewvos.engine.features import STRIDE, Backbones, at_area, detail_features, semantic_features, tiled
from fewvos.engine.instances import connected_parts, merged, split_by_cores
from fewvos.engine.rendering import labels_at, without_specks
from fewvos.engine.scoring import confidence_log_odds
from fewvos.engine.types import Detections, SoftMasks, scaled
from fewvos.records import Box, Picture

TEMPERATURE = 2  # a decoder that has learnt a few pictures by heart is far too sure of itself


@dataclass(frozen=True)
class Specialist:
    backbones: Backbones
    decoders: Sequence[Decoder]  # they standardise alike
    shapes: ClassShapes
    pixels: int
    general_weights: Tensor  # [C]: the general expert's share of each class's probability
    config: Config

    def semantic_features(self, image: Picture) -> list[Tensor]:
        """DINOv2's patches [rows, columns, D] of a frame and, with `mirror`, of its mirror image, mirrored back."""
        picture, dinov2 = at_area(image, self.pixels), self.backbones.dinov2
        features = [semantic_features(dinov2, picture)]
        return features + [semantic_features(dinov2, picture[:, ::-1]).flip(1) for _ in range(self.config.mirror)]

    def probabilities(self, image: Picture, semantic: Sequence[Tensor]) -> np.ndarray:
        """[C + 1, H, W] at the specialist's size: of each class, and last of lying in an object's core."""
        picture, runtime = at_area(image, self.pixels), self.backbones.dinov2.runtime

        def logits(part: Picture, patches: Tensor) -> Tensor:
            levels = self.decoders[0].standardised([patches, *detail_features(self.backbones.sam, part)])
            with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=runtime.dtype == torch.bfloat16):
                return torch.cat([decoder([level[None] for level in levels])[0] for decoder in self.decoders]).mean(0)

        def decode(tile: Box) -> Tensor:
            part, cells = picture[tile.slices], Box(*(side // STRIDE for side in tile)).slices
            mean = logits(part, semantic[0][cells])
            if self.config.mirror:
                mean = (mean + logits(part[:, ::-1], semantic[1][cells].flip(1)).flip(2)) / 2
            return torch.cat([(mean[:-1] / TEMPERATURE).softmax(0)[1:], mean[-1:].sigmoid()]).cpu().permute(1, 2, 0)

        return tiled(decode, picture.shape).permute(2, 0, 1).contiguous().numpy()

    def detect(self, probabilities: np.ndarray, general: SoftMasks | None) -> Detections:
        """The objects in a frame. `general` holds the general expert's masks, if they count."""
        classes, cores = probabilities[:-1], probabilities[-1]
        if general is not None:
            self._blend(classes, general)
        peaks = classes.max((1, 2))
        masks: SoftMasks = {int(n + 1): classes[n].copy() for n in np.flatnonzero(peaks > 0.2)}
        labels = labels_at(masks, cores.shape)
        objects = {label: self._objects(label, labels == label, cores) for label in masks if (labels == label).any()}
        ids, found = merged(objects, self.shapes.min_areas(self.config) * cores.size, cores.shape)
        inside = ids > 0
        own = classes[found[ids[inside] - 1] - 1, *np.nonzero(inside)]
        areas = np.bincount(ids[inside], minlength=1)[1:]
        confidence = np.bincount(ids[inside], own, 1)[1:] / areas
        # Thin things are found in pieces, so there the class's whole area counts.
        of_class = np.bincount(found - 1, areas, len(classes)) / self.shapes.area.numpy()
        is_compact, least = self.shapes.is_compact.numpy()[found - 1], self.shapes.least_area.numpy()[found - 1]
        log_odds = confidence_log_odds(confidence, np.where(is_compact, areas / least, of_class[found - 1]) / ids.size)
        embeddings, class_log_odds = np.zeros((len(found), 0), np.float32), confidence_log_odds(peaks.clip(0, 0.5))
        return Detections(without_specks(masks, labels, ids), ids, found, log_odds, embeddings, class_log_odds)

    def _blend(self, classes: np.ndarray, general: SoftMasks) -> None:
        """In place. The general expert may not claim pixels of a class on which its weight is 0."""
        weights = self.general_weights.numpy()
        free = 1 - classes[weights == 0].sum(0)
        for index in np.flatnonzero(weights).tolist():
            classes[index] *= 1 - weights[index]
            if index + 1 in general:
                classes[index] += weights[index] * free * scaled(general[index + 1], free.shape)

    def _objects(self, label: int, mask: np.ndarray, cores: np.ndarray) -> np.ndarray:
        if self.shapes.is_stuff[label - 1]:
            return mask.astype(np.int32)
        if self.shapes.is_compact[label - 1]:
            return split_by_cores(mask, cores, 0.02 * float(self.shapes.area[label - 1]) * mask.size)
        return connected_parts(mask)
