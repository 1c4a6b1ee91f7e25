"""Whether a region is of its class at all, decided apart from its shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from fewvos.methods.engine.generic import load_generic
from fewvos.methods.engine.patches import View
from fewvos.networks.layers import cpu_product

# The cosine to the examples' mean that a region needs. The mean of varied examples, which is shorter than one, lies
# nearer to every member of the class than a single example does, so more is asked of it.
MEAN_LENGTHS, COSINES_NEEDED = (0.75, 1.0), (0.37, 0.2)
SAME_OBJECT = 0.6  # this cosine to any one example is enough, however unlike the others it is
SAME_PART = 0.5  # a negative example's patches count against a region from this cosine on
OUTVOTED = 0.2  # the lead in cosine at which they leave it no likeness
MOST_PARTS = 400  # patches kept on each side of that vote
WEAKER = 0.6  # a region is dropped if it has less than this share of the best one's likeness
SOFTNESS = 0.15  # of the logistic curve from likeness to presence


@dataclass(frozen=True)
class Likeness:
    """Compares a region's mean patch with each example's, and its single patches with the negative examples'."""

    means: Tensor  # [K, D]
    mean_labels: Tensor  # [K]
    parts: Tensor  # [M, D], only of classes that have negative examples
    part_labels: Tensor  # [M], negated for a negative example's

    @classmethod
    def fit(cls, views: Sequence[View]) -> "Likeness":
        signature, means, parts = load_generic().signature, {}, {0: views[0].features[:0]}
        for index in range(views[0].shares.shape[1]):
            shown = [(view.features, view.shares[:, index]) for view in views if view.shares[:, index].any()]
            negative = [view.features[view.known[:, index]] for view in views if not view.shares[:, index].any()]
            means[index + 1] = own = signature(torch.stack([s**2 @ patches / (s**2).sum() for patches, s in shown]))
            if sum(map(len, negative)):
                inside = signature(torch.cat([patches[s > s.max() / 2] for patches, s in shown]))
                outside = signature(torch.cat(negative))
                parts[index + 1] = inside[:: 1 + len(inside) // MOST_PARTS]
                parts[-index - 1] = outside[(outside @ own.mean(0)).argsort(descending=True)[:MOST_PARTS]]
        return cls(*_labelled(means), *_labelled(parts))

    def __call__(self, label: int, patches: Tensor, weights: Tensor) -> Tensor:
        """The likeness to a class, [R], of regions given as weights [R, N] on patches [N, D]. 1 is just enough."""
        signature, own = load_generic().signature, self.means[self.mean_labels == label]
        regions, centre = signature(weights @ patches), own.mean(0)
        needed = float(np.interp(centre.norm(), MEAN_LENGTHS, COSINES_NEEDED))
        likeness = torch.maximum(regions @ centre / centre.norm() / needed, (regions @ own.T).amax(1) / SAME_OBJECT)
        if (self.part_labels == label).any():
            inside, outside = (
                weights @ cpu_product(signature(patches), self.parts[self.part_labels == side]).amax(1)
                for side in (label, -label)
            )
            likeness *= (1 - (outside - inside.clamp(min=SAME_PART)) / OUTVOTED).clamp(0, 1)
        return likeness.clamp(min=0)

    def sift(self, label: int, features: Tensor, shares: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the best region's likeness, and the shares [rows, columns] without the regions far below it."""
        count, regions = cv2.connectedComponents((shares > 0.5).view(np.uint8))
        if count == 1:
            return 0.0, shares
        weights = torch.from_numpy((regions == np.arange(1, count)[:, None, None]) * (shares - 0.5)).flatten(1).float()
        likeness = self(label, features.flatten(0, 1), weights / weights.sum(1, keepdim=True)).numpy()
        best = float(likeness.max())
        dropped = np.isin(regions, 1 + np.flatnonzero(likeness < WEAKER * best))
        return best, np.where(dropped, np.float32(0), shares)


def presence_of(likeness: float) -> float:
    return 1 / (1 + math.exp((1 - likeness) / SOFTNESS))


def _labelled(rows: dict[int, Tensor]) -> tuple[Tensor, Tensor]:
    return torch.cat(list(rows.values())), torch.cat([torch.full([len(part)], label) for label, part in rows.items()])
