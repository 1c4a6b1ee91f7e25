"""Labelling one picture from class names: SigLIP ranks the region proposals by its patches, then checks each alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.cutouts import SIDE, cut_out
from fewvos.backbones.dinov2 import load_dinov2
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam import load_sam
from fewvos.backbones.siglip import load_image_tower
from fewvos.engine.vocabulary import Concept
from fewvos.find.regions import SAME_OBJECT, Regions, centred, mean_under, propose_regions, refined
from fewvos.media.resizing import resized
from fewvos.records import VOID, Example, Mask, Picture

SURE, DOUBTFUL = 0.6, 0.15  # probabilities from which a region is labelled, and left void
MIN_HINT = 0.2  # a class with less is not looked for
MAX_CHECKS = 5  # for a class in a picture; each costs a pass of SigLIP
MIN_RANK = 0.2  # regions under this share of the best one's rank are not checked
PART = 0.4  # from this probability a region may be a part of an object, such as its head
MAX_WHOLES = 3  # larger regions that are checked for each part
WHOLE_MARGIN = 0.05  # probabilities this close count as equal
OVERLAP = 0.2  # an object has at most this much of its area on another
SIMILAR = 0.4  # the cosine of DINOv2's centred features from which something may be another object of a class


@dataclass(frozen=True, eq=False)
class Scan:
    """What one pass of SigLIP over a whole picture says."""

    embedding: Tensor  # [D]
    patches: Tensor  # [14, 14, D]

    def heat_map(self, concept: Concept) -> Tensor:
        return concept.share(self.patches.flatten(0, 1)).view(self.patches.shape[:2])

    def hint(self, concept: Concept) -> float:
        """In 0..1: whether the class is the picture's subject, or at least fills a small part of it."""
        best_part = F.avg_pool2d(self.heat_map(concept)[None], 2, 1).max()
        return float(concept.share(self.embedding[None]) + best_part) / 2


@dataclass(frozen=True)
class Labeller:
    runtime: Runtime
    weights: str | None = None

    def scan(self, picture: Picture) -> Scan:
        return Scan(*load_image_tower(self.runtime, self.weights).patches(resized(picture, SIDE, SIDE)))

    def label(self, picture: Picture, scan: Scan, concepts: Mapping[int, Concept]) -> tuple[Example, dict[int, float]]:
        """The picture as an example, and the best object's probability for each label that it shows.

        What may be a further object is void, and the example speaks only for the classes that were found.
        """
        features = centred(load_dinov2(self.runtime, folder=self.weights).tokens(picture))
        found = _Annotation(picture, features, propose_regions(load_sam(self.runtime, self.weights), picture, features))
        for label, concept in concepts.items():
            if scan.hint(concept) >= MIN_HINT:
                self._label_class(found, scan, label, concept)
        return found.example(), found.scores

    def _label_class(self, found: "_Annotation", scan: Scan, label: int, concept: Concept) -> None:
        sam, tower = load_sam(self.runtime, self.weights), load_image_tower(self.runtime, self.weights)
        regions = found.regions
        heat_map = F.interpolate(scan.heat_map(concept)[None, None], regions.coverage.shape[1:], mode="bilinear")
        ranks = regions.objectness * mean_under(regions.coverage, heat_map[0, 0])
        order = ranks.argsort(descending=True)[: int((ranks > MIN_RANK * ranks.max()).sum())].tolist()

        @cache
        def probability(number: int) -> float:
            mask = regions.mask(number)
            return float(concept.share(tower(cut_out(found.picture, mask))[None])) if mask.any() else 0.0

        unlabelled = (number for number in regions.distinct(order) if found.share_taken(number) <= SAME_OBJECT)
        for candidate in islice(unlabelled, MAX_CHECKS):
            number = _whole_of(candidate, regions, order, probability)
            if probability(number) >= SURE and not found.overlaps_an_object(number) and found.resembles(number, label):
                found.add_object(number, refined(sam, regions, number), label, probability(number))
            elif probability(number) >= DOUBTFUL:
                found.doubtful |= regions.mask(number)


def _whole_of(part: int, regions: Regions, candidates: list[int], probability: Callable[[int], float]) -> int:
    """The region itself, or one around it that is likelier the class, or as likely and more like one object."""
    if probability(part) < PART:
        return part
    for whole in islice(regions.distinct(regions.containing(part, candidates)), MAX_WHOLES):
        margin = -WHOLE_MARGIN if regions.objectness[whole] > regions.objectness[part] else WHOLE_MARGIN
        if (needed := probability(part) + margin) < 1 and probability(whole) > needed:
            return whole
    return part


class _Annotation:
    """The objects of one picture, as they are found."""

    def __init__(self, picture: Picture, features: Tensor, regions: Regions) -> None:
        self.picture, self.features, self.regions = picture, features, regions
        self.size = picture.shape[1], picture.shape[0]
        self.labels, self.objects = np.zeros(picture.shape[:2], np.uint8), np.zeros(picture.shape[:2], np.uint16)
        self.doubtful = np.zeros(picture.shape[:2], bool)
        self.chosen: list[int] = []  # of the regions
        self.first: dict[int, int] = {}  # each label's best region
        self.scores: dict[int, float] = {}

    def share_taken(self, number: int) -> float:
        shared = self.regions.intersections[number, self.chosen].sum()
        return float(shared / self.regions.areas[number])

    def overlaps_an_object(self, number: int) -> bool:
        """Also where it holds one: whether that was a part, or this adds a shadow or a neighbour, is unknown."""
        smaller = self.regions.areas[self.chosen].minimum(self.regions.areas[number])
        return bool((self.regions.intersections[number, self.chosen] > OVERLAP * smaller).any())

    def resembles(self, number: int, label: int) -> bool:
        """Whether it is like the class's first object. A wall with a person-shaped hole passes for a person too."""
        first = self.first.get(label, number)
        return bool(self.regions.means[number] @ self.regions.means[first] > SIMILAR)

    def add_object(self, number: int, mask: Mask, label: int, probability: float) -> None:
        self.chosen.append(number)
        self.first.setdefault(label, number)
        free = mask & (self.labels == 0)
        self.labels[free], self.objects[free] = label, len(self.chosen)
        self.scores[label] = max(self.scores.get(label, 0.0), probability)

    def example(self) -> Example:
        labels = self.labels.copy()
        if self.chosen:
            labels[(self.doubtful | self._similar()) & (labels == 0)] = VOID
        return Example(self.picture, labels, speaks_for=frozenset(self.scores), objects=self.objects)

    def _similar(self) -> Mask:
        """Patches like the labelled ones, with a margin; but not the objects' own rims, which show where they end."""
        coverage = self.regions.coverage[self.chosen].amax(0)
        inner = self.features[coverage >= 0.9 * coverage.max()]
        similar = (self.features @ inner.T).amax(-1) > SIMILAR
        similar &= F.max_pool2d(coverage[None], 3, 1, 1)[0] < 0.2
        grown = cv2.dilate(similar.to(torch.uint8).numpy(), np.ones((3, 3), np.uint8))
        return cv2.resize(grown, self.size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
