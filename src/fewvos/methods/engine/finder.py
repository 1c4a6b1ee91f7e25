"""A fit at work on single frames: finding the classes afresh, or following them from a neighbour."""

from dataclasses import dataclass

import cv2
import numpy as np

from fewvos.methods.engine.classifier import Classifier, shares_from
from fewvos.methods.engine.edges import along_edges
from fewvos.methods.engine.moments import Finding, Moment
from fewvos.methods.engine.motion import Step
from fewvos.methods.engine.outliner import Outliner
from fewvos.methods.engine.patches import unit_features
from fewvos.methods.engine.pins import Pins
from fewvos.methods.engine.planes import scaled
from fewvos.methods.engine.portraits import portraits_of
from fewvos.methods.engine.presence import Likeness, presence_of
from fewvos.methods.engine.settings import Settings
from fewvos.networks.dinov2 import Dinov2

HOPELESS = 0.1  # the presence under which a class is not even outlined


@dataclass(frozen=True)
class Finder:
    settings: Settings
    backbone: Dinov2
    outliner: Outliner
    classifier: Classifier
    likeness: Likeness
    pins: Pins

    def find(self, moment: Moment) -> Finding:
        if moment.finding and moment.finding.fit is self:
            return moment.finding
        features = unit_features(self.backbone, moment.picture, self.settings.patches)
        shares = shares_from(self.classifier(features)).numpy()
        sifted = {label: self.likeness.sift(label, features, plane) for label, plane in enumerate(shares, 1)}
        coarse = {label: plane for label, (best, plane) in sifted.items() if presence_of(best) > HOPELESS}
        planes = along_edges(coarse, moment.small)
        if self.settings.outline_every:
            shape = moment.working_shape
            rough = {label: scaled(plane, shape, cv2.INTER_CUBIC).clip(0, 1) for label, plane in coarse.items()}
            planes = self.outliner(moment.picture, rough, planes, key=True)
        moment.finding = Finding(self, np.array([best for best, _ in sifted.values()]), planes, measured=True)
        return moment.finding

    def second_look(self, moment: Moment, label: int) -> float:
        """The likeness of a key frame's find by its portrait, or the first one if it is too small to have any."""
        finding = self.find(moment)
        if label not in finding.second_looks:
            portraits = portraits_of(self.backbone, moment.picture, finding.planes[label], most=2)
            looks = [self.likeness.of_portrait(label, portrait) for portrait in portraits]
            finding.second_looks[label] = max(looks, default=finding.likeness[label - 1])
        return finding.second_looks[label]

    def follow(self, neighbour: Finding, step: Step, moment: Moment) -> Finding:
        if moment.finding and moment.finding.fit is self:
            return moment.finding
        planes, every = step.carry_all(neighbour.planes), self.settings.outline_every
        if measured := every > 0 and moment.index % every == 0:
            planes = self.outliner(moment.picture, planes, planes, key=False)
        moment.finding = Finding(self, neighbour.likeness, planes, measured)
        return moment.finding
