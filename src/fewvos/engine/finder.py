"""A fit at work on single frames: finding the classes afresh, or following them from a neighbour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor

from fewvos.backbones.dinov2 import Dinov2
from fewvos.backbones.hiera import Pyramid
from fewvos.engine.classifier import Classifier, shares_from
from fewvos.engine.consensus import consensus
from fewvos.engine.edges import along_edges
from fewvos.engine.moments import Finding, Moment, Sighting, Survey
from fewvos.engine.outliner import Effort, Outliner
from fewvos.engine.patches import unit_features
from fewvos.engine.pins import Pins
from fewvos.engine.planes import Planes, scaled
from fewvos.engine.portraits import portraits_of
from fewvos.engine.presence import Likeness, hopeful
from fewvos.engine.regions import Box
from fewvos.engine.settings import Settings

FEWEST_REGIONS_AT = 3  # classes in a frame
KEY_CELLS = 1.5  # a key frame's region is blurred, so its crop is looser and needs more cells


@dataclass(frozen=True)
class Finder:
    settings: Settings
    backbone: Dinov2
    outliner: Outliner
    classifier: Classifier
    likeness: Likeness
    pins: Pins

    def survey(self, moment: Moment, features: Tensor | None) -> Survey:
        sighting = self._sight(moment, features)
        survey = Survey(sighting, np.zeros_like(sighting.shares), {})
        for label, plane in self._outline(moment, sighting, sighting.shares, survey.crops).items():
            survey.shares[label - 1] = scaled(plane, survey.shares.shape[1:], cv2.INTER_AREA)
        return survey

    def find(self, moment: Moment, others: Sequence[Survey]) -> Finding:
        if moment.survey:
            sighting, own, crops = moment.survey.sighting, moment.survey.shares, moment.survey.crops
        else:
            sighting = self._sight(moment)
            own, crops = sighting.shares, {}
        return Finding(sighting.likeness, self._outline(moment, sighting, consensus(sighting, own, others), crops))

    def follow(self, moment: Moment, carried: Planes) -> Planes:
        """With several classes fewer regions are outlined, to bound the cost. Flow carries the rest."""
        regions = math.ceil(self.settings.regions / np.clip(len(carried), 1, FEWEST_REGIONS_AT))
        effort = Effort(regions, self.settings.crop_cells)
        return self.outliner(moment.picture, carried, carried, effort, {})

    def crops_around(self, moment: Moment, planes: Planes) -> dict[Box, Pyramid]:
        seen: dict[Box, Pyramid] = {}
        return {
            crop.box: seen[crop.box] for crop in self.outliner.crops(moment.picture, planes, self._key_effort, seen)
        }

    def second_look(self, moment: Moment, finding: Finding, label: int) -> float:
        """The likeness of a key frame's find by its portrait, or the first one if it is too small to have any."""
        if label not in finding.second_looks:
            portraits = portraits_of(self.backbone, moment.picture, finding.planes[label], most=2)
            looks = [self.likeness.of_portrait(label, portrait) for portrait in portraits]
            finding.second_looks[label] = max(looks, default=finding.likeness[label - 1])
        return finding.second_looks[label]

    def _sight(self, moment: Moment, features: Tensor | None = None) -> Sighting:
        if features is None:
            features = unit_features(self.backbone, moment.picture, self.settings.patches)
        plain, spread = self.classifier(features.flatten(0, 1))
        planes = shares_from(plain, spread).unflatten(1, features.shape[:2]).numpy()
        sifted = [self.likeness.sift(label, features, plane) for label, plane in enumerate(planes, 1)]
        likeness, shares = map(np.array, zip(*sifted, strict=True))
        sureness = plain.sum(0).view(features.shape[:2]).numpy()
        return Sighting(features, likeness, shares * hopeful(likeness)[:, None, None], sureness)

    def _outline(self, moment: Moment, sighting: Sighting, shares: np.ndarray, crops: dict[Box, Pyramid]) -> Planes:
        coarse = {label: plane for label, plane in enumerate(shares, 1) if hopeful(sighting.likeness[label - 1])}
        planes = along_edges(coarse, moment.small)
        if not self.settings.outline_every:
            return planes
        shape = moment.working_shape
        rough = {label: scaled(plane, shape, cv2.INTER_CUBIC).clip(0, 1) for label, plane in coarse.items()}
        return self.outliner(moment.picture, rough, planes, self._key_effort, crops)

    @property
    def _key_effort(self) -> Effort:
        return Effort(self.settings.regions, KEY_CELLS * self.settings.crop_cells)
