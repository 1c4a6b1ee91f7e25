"""What a corrected frame teaches about its neighbours' pixels: kernel ridge regression on SAM's own features.

The patch classifier is too coarse to learn a racket or a gap between two legs, and SAM cannot be told about them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.hiera import Pyramid
from fewvos.backbones.layers import cpu_product
from fewvos.engine.planes import Plane, Planes, scaled

ANCHORS = 1200  # pixels that are kept
PLAIN = 0.15  # the odds of being kept of a pixel far from any edge; one on an edge has 1 more
SHARPNESS, RIDGE = 2, 0.1
KEPT = 0.5  # of the say that the engine's own outline had
AT_ONCE = 1024  # pixels, so that their kernel stays in the cache


@dataclass(frozen=True)
class Lesson:
    labels: list[int]
    centre: Tensor  # [D]
    spread: Tensor  # [D]
    anchors: Tensor  # [N, D]
    weights: Tensor  # [labels, N]

    @classmethod
    def fit(cls, crops: Sequence[tuple[Pyramid, Planes, Plane]]) -> "Lesson":
        """From encoded crops, each with its true planes and with how far each pixel is labelled at all."""
        features, truth, odds = map(torch.cat, zip(*(_samples(*crop) for crop in crops), strict=True))
        kept = torch.multinomial(odds, min(ANCHORS, len(odds)), generator=torch.Generator().manual_seed(0))
        # A level's say grows with the root of its width, so that the widest does not drown the finest.
        widths = torch.cat([torch.full(level.shape[-1:], level.shape[-1] ** 0.25) for level in crops[0][0]])
        centre, spread = features.mean(0), features.std(0, correction=0).clamp(min=1e-6) * widths
        anchors = F.normalize((features[kept] - centre) / spread)
        kernel = _kernel(anchors, anchors) + RIDGE * torch.eye(len(anchors))
        weights = torch.cholesky_solve(truth[kept] - 0.5, torch.linalg.cholesky(kernel))
        return cls(list(crops[0][1]), centre, spread, anchors, weights.T.contiguous())

    def __call__(self, pixels: Tensor) -> Tensor:
        """[rows, columns, D] to scores [labels, rows, columns], from about -0.5 outside to 0.5 inside."""
        parts = (F.normalize((part - self.centre) / self.spread) for part in pixels.flatten(0, 1).split(AT_ONCE))
        scores = torch.cat([cpu_product(self.weights, _kernel(part, self.anchors)) for part in parts], 1)
        return scores.unflatten(1, pixels.shape[:2])


def teach(lessons: Sequence[tuple[Lesson, float]], planes: Planes, pyramid: Pyramid) -> None:
    """Amend the planes of an encoded crop in place. Each lesson comes with its say, from 0 to 1."""
    pixels = _pixels(pyramid)
    scores = [(dict(zip(lesson.labels, lesson(pixels).numpy(), strict=True)), say) for lesson, say in lessons]
    for label, plane in planes.items():
        if heard := [(by_label[label], say) for by_label, say in scores if label in by_label]:
            opinions, says = zip(*heard, strict=True)
            score = scaled(np.average(opinions, 0, np.float32(says)), plane.shape)
            plane[:] = (plane + max(says) * (score - (1 - KEPT) * (plane - 0.5))).clip(0, 1)
    total = np.maximum(sum(planes.values()), 1)
    for plane in planes.values():
        plane /= total


def _samples(pyramid: Pyramid, truth: Planes, known: Plane) -> tuple[Tensor, Tensor, Tensor]:
    """The features [N, D], true shares [N, labels] and odds [N] of a crop's labelled pixels."""
    known, *planes = (scaled(plane, pyramid.fine.shape[1:3], cv2.INTER_AREA) for plane in (known, *truth.values()))
    shares = np.stack(planes) / known.clip(1e-6)
    blurred = np.stack([cv2.blur(plane, (5, 5)) for plane in shares])
    odds, labelled = PLAIN + (4 * blurred * (1 - blurred)).max(0), known > known.max() / 2
    features = _pixels(pyramid)[torch.from_numpy(labelled)]
    return features, torch.from_numpy(shares[:, labelled].T), torch.from_numpy(odds[labelled])


def _pixels(pyramid: Pyramid) -> Tensor:
    """Every level at the finest one's size, as [rows, columns, D] on the CPU."""
    levels = [level.cpu().float().permute(0, 3, 1, 2) for level in pyramid]
    enlarged = [F.interpolate(level, pyramid.fine.shape[1:3], mode="bilinear") for level in levels]
    return torch.cat([level.permute(0, 2, 3, 1) for level in enlarged], -1)[0]


def _kernel(features: Tensor, anchors: Tensor) -> Tensor:
    return cpu_product(features, anchors).sub_(1).mul_(SHARPNESS).exp_()
