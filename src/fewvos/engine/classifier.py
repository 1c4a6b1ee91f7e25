"""Where the classes would be: kernel ridge regression from patches to the share of them that each class covers."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.layers import cpu_product
from fewvos.engine.generic import load_generic
from fewvos.engine.patches import View

# The kernel is exp(cos − 1), which is wide and carries over to other instances, plus a narrow one, which holds on to
# what the examples say about themselves, as a correction needs. Elsewhere the narrow one acts as more ridge.
NARROW_POWER, NARROW_WEIGHT = 10, 0.5
RIDGE = 0.1
KIN_TEMPERATURE = 0.15  # of the cosines between the patches of one frame
KIN_SAY = 0.6
UNKNOWN, KNOWN = 0.7, 0.9  # cosines to the nearest anchor, between which that say falls to nothing
MOST_PATCHES = 1500  # fitting costs their cube
TOO_LIKE = 0.4  # a generic patch this like a class, as a share of the class's own likeness, is no counter-example


@dataclass(frozen=True)
class Classifier:
    anchors: Tensor  # [N, D]
    weights: Tensor  # [C, N]

    @classmethod
    def fit(cls, views: Sequence[View]) -> "Classifier":
        features, shares, known = map(torch.cat, zip(*views, strict=True))
        generic = _unlike_the_classes(features, shares)
        kept = _sample(views, shares)
        anchors = torch.cat([features[kept], generic])
        shares, known = (
            F.pad(shares[kept], (0, 0, 0, len(generic))),
            F.pad(known[kept], (0, 0, 0, len(generic)), value=1),
        )
        kernel = _kernel(cpu_product(anchors, anchors))
        kernel.diagonal().add_(RIDGE)
        weights = torch.zeros_like(shares)
        for rows in known.T.unique(dim=0):  # classes that the same patches speak for share one factorisation
            classes = (rows == known.T).all(1)
            factor = torch.linalg.cholesky(kernel[rows][:, rows])
            weights[rows.nonzero(), classes] = torch.cholesky_solve(shares[rows][:, classes], factor)
        return cls(anchors, weights.T.contiguous())

    def __call__(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """One frame's patches [N, D] to each class's plain and spread scores, both [C, N].

        The examples seldom show every part of an object, but within one frame its parts resemble each other. So a
        patch that the examples do not know shares the scores of its kin.
        """
        cosines = cpu_product(patches, self.anchors)
        say = KIN_SAY * ((KNOWN - cosines.amax(1)) / (KNOWN - UNKNOWN)).clamp(0, 1)
        plain = cpu_product(self.weights, _kernel(cosines))
        kin = cpu_product(patches, patches).div_(KIN_TEMPERATURE).softmax(1)
        return plain, plain.lerp(cpu_product(plain, kin), say)


def shares_from(plain: Tensor, spread: Tensor) -> Tensor:
    """Scores [C, N] as the shares of each patch that the classes cover, if they are there at all.

    A class scores lower the less it looks like its examples, so it is told from the background on the frame's own
    scale. Classes are told from each other by their plain scores.
    """
    top = spread.topk(min(3, spread.shape[1])).values.mean(1, keepdim=True).clamp(min=1e-3)
    floor = torch.minimum(spread.quantile(0.3, 1, keepdim=True), top / 4)  # the class may fill the frame
    stretched = (spread - floor) / (top - floor)
    split = F.normalize((plain - floor.clamp(max=0)).clamp(min=1e-6) ** 2, p=1, dim=0, eps=0)
    foreground = torch.maximum(stretched.gather(0, split.argmax(0, keepdim=True)), plain.sum(0))
    return split * foreground.clamp(0, 1)


def _kernel(cosines: Tensor) -> Tensor:
    """In the cosines' own memory."""
    distances = cosines.sub_(1)
    return (distances * NARROW_POWER).exp_().mul_(NARROW_WEIGHT).add_(distances.exp_())


def _sample(views: Sequence[View], shares: Tensor) -> Tensor:
    """Draw patches so that small classes, and the small parts of each example, keep their say."""
    if len(shares) <= MOST_PATCHES:
        return torch.arange(len(shares))

    def rarity(shares: Tensor) -> Tensor:
        shares = torch.cat([shares, (1 - shares.sum(1, keepdim=True)).clamp(min=0)], 1)
        return shares @ shares.sum(0).clamp(min=1).rsqrt()

    odds = torch.cat([rarity(view.shares) for view in views])
    return torch.multinomial(odds, MOST_PATCHES, generator=torch.Generator().manual_seed(0))


def _unlike_the_classes(features: Tensor, shares: Tensor) -> Tensor:
    """The examples show few backgrounds; everyday patches stand in for the rest."""
    generic = load_generic()
    means = shares.T @ generic.signature(features) / shares.sum(0)[:, None].clamp(min=1e-6)
    likeness = generic.signature(generic.patches) @ means.T
    return generic.patches[(likeness <= TOO_LIKE * means.square().sum(1)).all(1)]
