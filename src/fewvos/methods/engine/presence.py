"""Whether a region is of its class at all, decided apart from its shape."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from fewvos.methods.engine.generic import load_generic
from fewvos.methods.engine.patches import View

# The cosine to the examples' mean that a region needs. The mean of varied examples, which is shorter than one, lies
# nearer to every member of the class than a single example does, so more is asked of it.
MEAN_LENGTHS, COSINES_NEEDED = (0.75, 1.0), (0.37, 0.22)
SAME_OBJECT = 0.6  # this cosine to any one example is enough, however unlike the others it is
OUTVOTED = 0.1  # the lead in cosine by which a negative example takes one unit of likeness away
SOFTNESS = 0.15  # of the logistic curve from likeness to presence
COUNTER_PATCHES = 12  # a negative example is known by its patches that are most like the class
WEAKER = 0.5  # a region is dropped if it has less than this share of the best one's likeness


class Likeness:
    """Compares a region's mean patch with each example's."""

    def __init__(self, signatures: Tensor, labels: Tensor) -> None:
        self.signatures = signatures  # [K, D]
        self.labels = labels  # [K]: the class's label, negated for a negative example
        self.generic = load_generic()

    @classmethod
    def fit(cls, views: Sequence[View]) -> "Likeness":
        generic, signatures, labels = load_generic(), [], []
        for index in range(views[0].shares.shape[1]):
            shown = [(view.features, view.shares[:, index] ** 2) for view in views if view.shares[:, index].any()]
            positives = generic.signature(
                torch.stack([weights @ patches / weights.sum() for patches, weights in shown])
            )
            negatives = []
            for view in views:
                if not view.shares[:, index].any() and len(patches := view.features[view.known[:, index]]):
                    nearest = (generic.signature(patches) @ positives.mean(0)).argsort(descending=True)
                    negatives.append(generic.signature(patches[nearest[:COUNTER_PATCHES]].mean(0)))
            signatures += [*positives, *negatives]
            labels += [index + 1] * len(positives) + [-index - 1] * len(negatives)
        return cls(torch.stack(signatures), torch.tensor(labels))

    def __call__(self, label: int, means: Tensor) -> Tensor:
        """The likeness to a class of regions with these mean patches: [R, D] to [R], where 1 is just enough."""
        regions, positives = self.generic.signature(means), self.signatures[self.labels == label]
        centre, nearest = positives.mean(0), (regions @ positives.T).amax(1)
        needed = float(np.interp(centre.norm(), MEAN_LENGTHS, COSINES_NEEDED))
        likeness = torch.maximum(regions @ centre / centre.norm() / needed, nearest / SAME_OBJECT)
        if len(negatives := self.signatures[self.labels == -label]):
            likeness -= ((regions @ negatives.T).amax(1) - nearest).clamp(min=0) / OUTVOTED
        return likeness.clamp(min=0)

    def sift(self, label: int, features: Tensor, shares: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the best region's likeness, and the shares [rows, columns] without the regions far below it."""
        count, regions = cv2.connectedComponents((shares > 0.5).view(np.uint8))
        if count == 1:
            return 0.0, shares
        weights = torch.from_numpy((regions == np.arange(1, count)[:, None, None]) * (shares - 0.5)).flatten(1).float()
        likeness = self(label, weights @ features.flatten(0, 1) / weights.sum(1, keepdim=True)).numpy()
        best = float(likeness.max())
        dropped = np.isin(regions, 1 + np.flatnonzero(likeness < WEAKER * best))
        return best, np.where(dropped, np.float32(0), shares)


def presence_of(likeness: float) -> float:
    return 1 / (1 + math.exp((1 - likeness) / SOFTNESS))
