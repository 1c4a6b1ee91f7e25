"""Whether a region is of its class at all, decided apart from its shape."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.layers import cpu_product
from fewvos.engine.generic import load_generic
from fewvos.engine.patches import View

# The cosine to the examples' mean that a region needs, with one example and with five of different objects: the mean
# of several lies nearer to every member of the class than a single one does.
NEEDED_ONE, NEEDED_FIVE = 0.21, 0.33
# More is asked for a class whose members are more alike than is usual, as buses are, and less for one such as dogs.
USUAL_COSINE, TIGHTEST_COSINE, TIGHTNESS_SAY = 0.4, 0.6, 0.2
ALIKE_PORTRAITS = (0.6, 0.9)  # cosines between which two examples turn into two views of one object
PORTRAIT_SAY = 0.35  # with five different examples. A portrait says nothing beside one example: it is too particular.
SAME_OBJECT = 0.6  # this cosine to any one example is enough, however unlike the others it is
SAME_PART = 0.5  # a negative example's patches count against a region from this cosine on
OUTVOTED = 0.2  # the lead in cosine at which they leave it no likeness
MOST_PARTS = 400  # patches kept on each side of that vote
WEAKER = 0.6  # a region is dropped if it has less than this share of the best one's likeness
SOFTNESS = 0.15  # of the logistic curve from likeness to presence
HOPELESS = 0.1  # the presence under which a class is not even outlined


@dataclass(frozen=True)
class Likeness:
    """Compares a region's mean patch with each example's, and its single patches with the negative examples'."""

    means: Tensor  # [K, D]
    mean_labels: Tensor  # [K]
    parts: Tensor  # [M, D], only of classes that have negative examples
    part_labels: Tensor  # [M], negated for a negative example's
    portraits: Tensor  # [P, D]
    portrait_labels: Tensor  # [P]
    variety: Tensor  # [C], from 0 where the examples show one object to 1 where they show five or more
    needed: Tensor  # [C], the cosine to the examples' mean

    @classmethod
    def fit(cls, views: Sequence[View], portraits: Mapping[int, Sequence[Tensor]]) -> "Likeness":
        nothing = views[0].features[:0]
        signature, means, parts = load_generic().signature, {}, {0: nothing}
        for index in range(views[0].shares.shape[1]):
            shown = [(view.features, view.shares[:, index]) for view in views if view.shares[:, index].any()]
            negative = [view.features[view.known[:, index]] for view in views if not view.shares[:, index].any()]
            means[index + 1] = own = signature(torch.stack([s**2 @ patches / (s**2).sum() for patches, s in shown]))
            if sum(map(len, negative)):
                inside = signature(torch.cat([patches[s > s.max() / 2] for patches, s in shown]))
                outside = signature(torch.cat(negative))
                parts[index + 1] = inside[:: 1 + len(inside) // MOST_PARTS]
                parts[-index - 1] = outside[(outside @ own.mean(0)).argsort(descending=True)[:MOST_PARTS]]
        stacked = {label: torch.stack(list(portraits[label])) if portraits[label] else nothing for label in means}
        standards = torch.tensor([_standard(means[label], stacked[label]) for label in means], dtype=torch.float32)
        return cls(*_labelled(means), *_labelled(parts), *_labelled(stacked), *standards.T.contiguous())

    def __call__(self, label: int, patches: Tensor, weights: Tensor) -> Tensor:
        """The likeness to a class, [R], of regions given as weights [R, N] on patches [N, D]. 1 is just enough."""
        signature = load_generic().signature
        likeness = self._compared(label, signature(weights @ patches), self.means[self.mean_labels == label])
        if (self.part_labels == label).any():
            inside, outside = (
                weights @ cpu_product(signature(patches), self.parts[self.part_labels == side]).amax(1)
                for side in (label, -label)
            )
            likeness *= (1 - (outside - inside.clamp(min=SAME_PART)) / OUTVOTED).clamp(0, 1)
        return likeness.clamp(min=0)

    def of_portrait(self, label: int, portrait: Tensor) -> float:
        return float(self._compared(label, portrait[None], self.portraits[self.portrait_labels == label]).clamp(min=0))

    def doubted(self, label: int, likeness: np.ndarray, by_portrait: float) -> np.ndarray:
        """A second look can only lower a likeness, so that it never undoes a negative example."""
        return likeness - PORTRAIT_SAY * float(self.variety[label - 1]) * (likeness - by_portrait).clip(0)

    def _compared(self, label: int, found: Tensor, own: Tensor) -> Tensor:
        to_the_class = found @ F.normalize(own.mean(0), dim=0) / self.needed[label - 1]
        return torch.maximum(to_the_class, (found @ own.T).amax(1) / SAME_OBJECT)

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


def hopeful(likeness: np.ndarray) -> np.ndarray:
    """Whether a class is worth outlining."""
    return likeness > 1 - SOFTNESS * math.log(1 / HOPELESS - 1)


def _standard(means: Tensor, portraits: Tensor) -> tuple[float, float]:
    """A class's variety, and the cosine that it needs."""
    sameness = np.interp(portraits @ portraits.T, ALIKE_PORTRAITS, (0, 1)).mean() if len(portraits) else 1
    if sameness > 0.99:  # it is 1/n for n different objects
        return 0, NEEDED_ONE
    variety = min((1 - sameness) / (1 - 1 / 5), 1)
    between_objects = np.clip((float(means.mean(0).square().sum()) - sameness) / (1 - sameness), 0, TIGHTEST_COSINE)
    more = NEEDED_FIVE - NEEDED_ONE + TIGHTNESS_SAY * (between_objects - USUAL_COSINE)
    return float(variety), float(NEEDED_ONE + variety * more)


def _labelled(rows: dict[int, Tensor]) -> tuple[Tensor, Tensor]:
    return torch.cat(list(rows.values())), torch.cat([torch.full([len(part)], label) for label, part in rows.items()])
