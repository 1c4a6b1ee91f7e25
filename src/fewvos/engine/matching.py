"""The general expert: matching a frame's DINOv2 patches against the examples' (kernel ridge regression), and against
those of memory frames of the same video (label propagation)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from fewvos.backbones.dinov2 import Dinov2
from fewvos.backbones.layers import cpu_product
from fewvos.engine.config import Config
from fewvos.engine.features import patch_features
from fewvos.engine.types import scaled
from fewvos.engine.workers import Map
from fewvos.media.labels import values_in
from fewvos.records import VOID, Example, ExampleSet

BACKGROUND_FILE = Path(__file__).with_name("background.safetensors")
MAX_ANCHORS = 1500  # solving costs their cube


@dataclass(frozen=True)
class BackgroundBank:
    """What DINOv2-small sees in everyday photographs; scripts/make_background_bank.py makes the file."""

    mean: Tensor  # [D]: what all kinds of object have in common
    patches: Tensor  # [N, D], typical ones, of unit length

    def centred(self, features: Tensor) -> Tensor:
        """Mean patches [..., D] of objects, in the form in which objects are compared."""
        return F.normalize(features - self.mean, dim=-1)


@cache
def background_bank() -> BackgroundBank:
    return BackgroundBank(**{name: tensor.float() for name, tensor in load_file(BACKGROUND_FILE).items()})


class LabelledPatches(NamedTuple):
    """One example, or a close-up of one. Patches that are mostly void are left out."""

    features: Tensor  # [N, D], of unit length
    soft_labels: Tensor  # [N, C]: the share of each patch that each class covers
    known: Tensor  # [N, C], bool: whether that says anything about the class


@dataclass(frozen=True)
class KernelRidge:
    anchors: Tensor  # [N, D]
    weights: Tensor  # [C, N]

    @classmethod
    def fit(cls, examples: Sequence[LabelledPatches], config: Config) -> "KernelRidge":
        features, soft_labels, known = map(torch.cat, zip(*examples, strict=True))
        background = _unlike_the_classes(features, soft_labels)
        kept, padding = _sample(examples, config.seed), (0, 0, 0, len(background))
        anchors = torch.cat([features[kept], background])
        soft_labels, known = F.pad(soft_labels[kept], padding), F.pad(known[kept], padding, value=1)
        kernel = _kernel(cpu_product(anchors, anchors))
        kernel.diagonal().add_(config.ridge)
        weights = torch.zeros_like(soft_labels)
        for rows in known.T.unique(dim=0):  # classes that the same patches speak for share one factorisation
            classes = (rows == known.T).all(1)
            factor = torch.linalg.cholesky(kernel[rows][:, rows])
            weights[rows.nonzero(), classes] = torch.cholesky_solve(soft_labels[rows][:, classes], factor)
        return cls(anchors, weights.T.contiguous())

    def predict(self, patches: Tensor, config: Config) -> tuple[Tensor, Tensor]:
        """One frame's patches [N, D] to soft labels [C, N], and a confidence [N] that is 1 on the examples' objects.

        The examples seldom show every part of an object, but within one frame its parts resemble each other. So a
        patch that is far from every anchor shares the scores of the patches like it.
        """
        cosines = cpu_product(patches, self.anchors)
        novelty = ((0.9 - cosines.amax(1)) / 0.2).clamp(0, 1)
        scores = cpu_product(self.weights, _kernel(cosines))
        affinity = cpu_product(patches, patches).div_(0.15).softmax(1)
        diffused = scores.lerp(cpu_product(scores, affinity), config.affinity_weight * novelty)
        return _soft_labels(scores, diffused), scores.sum(0)


def propagate_labels(
    features: Tensor, own: np.ndarray, memory: Sequence[tuple[Tensor, np.ndarray, np.ndarray]], config: Config
) -> np.ndarray:
    """Let memory frames vote on a frame's patches [rows, columns, D], beside its `own` labels [C, rows, columns].

    Each memory frame comes with its features, its labels, and the classes [C] on which it may vote. It shows this very
    object, so its patches match far more closely than the examples' do.
    """
    votes, weight = torch.from_numpy(own).flatten(1), torch.ones(1)
    for other_features, other_labels, classes in memory:
        if classes.any():
            # The frame's own vote counts as a match of cosine 0.7, so what no memory frame has seen stays as it was.
            matches = cpu_product(features.flatten(0, 1), other_features.flatten(0, 1))
            matches.sub_(0.7).div_(config.propagation_temperature).exp_()
            voting = torch.from_numpy(classes)[:, None]
            votes = votes + voting * cpu_product(torch.from_numpy(other_labels).flatten(1), matches)
            weight = weight + voting * matches.sum(1)
    return (votes / weight).numpy().reshape(own.shape)


def labelled_patches(examples: ExampleSet, dinov2: Dinov2, patches: int, each: Map) -> list[LabelledPatches]:
    """Each example's patches. A class that covers fewer than 24 in all is also seen close up."""
    count = len(examples.classes)
    kept = max(64 * patches // len(examples.examples), 32)  # of each example, so that memory is bounded
    whole = list(each(lambda example: _thinned(_labelled(example, count, dinov2, patches), kept), examples.examples))
    covered = torch.stack([example.soft_labels.sum(0) for example in whole]).sum(0)
    small = [label + 1 for label in range(count) if covered[label] < 24]
    close_ups = [close_up for label in small for close_up in _close_ups(examples.examples, label)]
    return whole + list(each(lambda example: _labelled(example, count, dinov2, patches // 2), close_ups))


def _labelled(example: Example, count: int, dinov2: Dinov2, patches: int) -> LabelledPatches:
    features = patch_features(dinov2, example.image, patches)
    shrinks = all(side >= patch for side, patch in zip(example.labels.shape, features.shape, strict=False))

    def share(mask: np.ndarray) -> Tensor:
        interpolation = cv2.INTER_AREA if shrinks else cv2.INTER_NEAREST
        return torch.from_numpy(scaled(mask.astype(np.float32), features.shape, interpolation)).flatten()

    labelled = share(example.labels != VOID)
    soft_labels = torch.zeros(len(labelled), count)
    for label in set(values_in(example.labels)) - {0, VOID}:
        soft_labels[:, label - 1] = share(example.labels == label) / labelled.clamp(min=1e-6)
    spoken = torch.tensor([example.speaks_for is None or label + 1 in example.speaks_for for label in range(count)])
    known = spoken | (soft_labels.sum(1, keepdim=True) > 0.5)  # a patch of one class is not of another
    kept = labelled >= 0.5 * labelled.max().clamp(min=1e-6)
    kept[(soft_labels * labelled[:, None]).argmax(0)[soft_labels.any(0)]] = True  # even a speck in a void band
    return LabelledPatches(features.flatten(0, 1)[kept], soft_labels[kept], known[kept])


def _close_ups(examples: Sequence[Example], label: int) -> Iterator[Example]:
    """Crops of up to three examples, a tenth of which their largest object fills."""
    for example in [example for example in examples if (example.labels == label).any()][:3]:
        parts = cv2.connectedComponentsWithStats((example.labels == label).view(np.uint8))[2][1:]
        x, y, width, height, area = parts[parts[:, cv2.CC_STAT_AREA].argmax()]
        radius = round(max((10 * area) ** 0.5, 1.3 * width, 1.3 * height) / 2)
        rows, columns = (slice(max(mid - radius, 0), mid + radius + 1) for mid in (y + height // 2, x + width // 2))
        yield replace(example, image=example.image[rows, columns], labels=example.labels[rows, columns])


def _rarity(soft_labels: Tensor) -> Tensor:
    """Odds [N] of drawing each patch, under which small classes and the small parts of an example keep their weight."""
    soft_labels = torch.cat([soft_labels, (1 - soft_labels.sum(1, keepdim=True)).clamp(min=0)], 1)
    return soft_labels @ soft_labels.sum(0).clamp(min=1).rsqrt()


def _thinned(example: LabelledPatches, count: int) -> LabelledPatches:
    if len(example.features) <= count:
        return example
    odds = _rarity(example.soft_labels)
    odds[example.soft_labels.argmax(0)] = 1e6  # no class that it shows is lost
    kept = torch.multinomial(odds, count, generator=torch.Generator().manual_seed(0))
    return LabelledPatches(*(part[kept] for part in example))


def _sample(examples: Sequence[LabelledPatches], seed: int) -> Tensor:
    odds = torch.cat([_rarity(example.soft_labels) for example in examples])
    if len(odds) <= MAX_ANCHORS:
        return torch.arange(len(odds))
    return torch.multinomial(odds, MAX_ANCHORS, generator=torch.Generator().manual_seed(seed))


def _unlike_the_classes(features: Tensor, soft_labels: Tensor) -> Tensor:
    """The examples show few backgrounds; everyday patches that resemble no class stand in for the rest."""
    bank = background_bank()
    means = soft_labels.T @ bank.centred(features) / soft_labels.sum(0)[:, None].clamp(min=1e-6)
    return bank.patches[(bank.centred(bank.patches) @ means.T <= 0.4 * means.square().sum(1)).all(1)]


def _kernel(cosines: Tensor) -> Tensor:
    """A wide kernel that carries over to other instances, plus a narrow one that holds on to the examples' own patches.

    It is computed in the cosines' own memory.
    """
    distances = cosines.sub_(1)
    return (10 * distances).exp_().mul_(0.5).add_(distances.exp_())


def _soft_labels(scores: Tensor, diffused: Tensor) -> Tensor:
    """Scores [C, N] as the shares of each patch that the classes cover, if they are there at all.

    A class scores lower the less it looks like its examples, so it is told from the background on the frame's own
    scale. Classes are told from each other by their plain scores.
    """
    top = diffused.topk(min(3, diffused.shape[1])).values.mean(1, keepdim=True).clamp(min=1e-3)
    floor = torch.minimum(diffused.quantile(0.3, 1, keepdim=True), top / 4)  # the class may fill the frame
    stretched = (diffused - floor) / (top - floor)
    split = F.normalize((scores - floor.clamp(max=0)).clamp(min=1e-6) ** 2, p=1, dim=0, eps=0)
    foreground = torch.maximum(stretched.gather(0, split.argmax(0, keepdim=True)), scores.sum(0))
    return split * foreground.clamp(0, 1)
