"""The examples as DINOv2 patches, each with the share of it that every class covers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.dinov2 import PATCH, Dinov2
from fewvos.backbones.resizing import grid_for, resized
from fewvos.engine.workers import workers
from fewvos.records import VOID, Example, ExampleSet

FEW_PATCHES = 24  # a class that covers fewer in all its examples is also seen close up
CLOSE_UPS = 3
CLOSE_UP_SHARE = 0.1  # of a close-up that the object fills


class View(NamedTuple):
    """One example, or a close-up of one. Patches that are mostly void are left out."""

    features: Tensor  # [N, D], of unit length
    shares: Tensor  # [N, C]
    known: Tensor  # [N, C], bool: whether the share says anything about the class


def unit_features(backbone: Dinov2, picture: np.ndarray, patches: int) -> Tensor:
    """[rows, columns, D], on the CPU."""
    return next(batched_features(backbone, [picture], patches, 1))


def batched_features(backbone: Dinov2, pictures: Sequence[np.ndarray], patches: int, size: int) -> Iterator[Tensor]:
    """The same for pictures of one shape. Each batch is filled up, so that it does not matter which ones share it."""
    for start in range(0, len(pictures), size):
        batch = pictures[start : start + size]
        rows, columns = grid_for(batch[0].shape[0], batch[0].shape[1], patches)
        pixels = np.zeros((size, rows * PATCH, columns * PATCH, 3), np.uint8)
        pixels[: len(batch)] = [resized(picture, rows * PATCH, columns * PATCH) for picture in batch]
        yield from F.normalize(backbone(torch.from_numpy(pixels))[: len(batch)], dim=-1).cpu()


def views_of(examples: ExampleSet, backbone: Dinov2, patches: int) -> list[View]:
    count, each = len(examples.classes), workers(backbone.runtime.device).map
    whole = list(each(lambda example: _view(example, count, backbone, patches), examples.examples))
    covered = torch.stack([view.shares.sum(0) for view in whole]).sum(0)
    small = [label + 1 for label in range(count) if covered[label] < FEW_PATCHES]
    close_ups = [close_up for label in small for close_up in _close_ups(examples.examples, label)]
    return whole + list(each(lambda example: _view(example, count, backbone, patches // 2), close_ups))


def _view(example: Example, count: int, backbone: Dinov2, patches: int) -> View:
    features = unit_features(backbone, example.image, patches)
    rows, columns = features.shape[:2]
    height, width = example.labels.shape

    def share(mask: np.ndarray) -> Tensor:
        area = cv2.INTER_AREA if height >= rows and width >= columns else cv2.INTER_NEAREST
        return torch.from_numpy(cv2.resize(mask.astype(np.float32), (columns, rows), interpolation=area)).flatten()

    labelled = share(example.labels != VOID)
    shares = torch.zeros(rows * columns, count)
    for label in np.flatnonzero(np.bincount(example.labels.ravel(), minlength=VOID)[1:VOID]):
        shares[:, label] = share(example.labels == label + 1) / labelled.clamp(min=1e-6)
    spoken = torch.tensor([example.speaks_for is None or label + 1 in example.speaks_for for label in range(count)])
    known = spoken | (shares.sum(1, keepdim=True) > 0.5)  # a patch of one class is not of another
    kept = labelled >= 0.5 * labelled.max().clamp(min=1e-6)
    kept[(shares * labelled[:, None]).argmax(0)[shares.any(0)]] = True  # even a speck in a void band is shown
    return View(features.flatten(0, 1)[kept], shares[kept], known[kept])


def _close_ups(examples: Sequence[Example], label: int) -> Iterator[Example]:
    for example in [example for example in examples if (example.labels == label).any()][:CLOSE_UPS]:
        parts = cv2.connectedComponentsWithStats((example.labels == label).view(np.uint8))[2][1:]
        x, y, width, height, area = parts[parts[:, cv2.CC_STAT_AREA].argmax()]
        reach = round(max((area / CLOSE_UP_SHARE) ** 0.5, 1.3 * width, 1.3 * height) / 2)
        rows, columns = (slice(max(mid - reach, 0), mid + reach + 1) for mid in (y + height // 2, x + width // 2))
        yield replace(example, image=example.image[rows, columns], labels=example.labels[rows, columns])
