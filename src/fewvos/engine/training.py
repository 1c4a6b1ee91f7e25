"""Training the decoder on crops of cached features, while other threads are still encoding further views."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewvos.backbones.kernels import has_fast_bfloat16
from fewvos.engine.augmentation import View
from fewvos.engine.config import Config
from fewvos.engine.decoder import FEATURE_LIMIT, LEVEL_STRIDES, Decoder, segmentation_loss
from fewvos.engine.features import STRIDE, Backbones, detail_features, semantic_features
from fewvos.engine.instances import object_cores
from fewvos.records import VOID

CROP = 6  # patches along a side
BATCH = 12
HARD_CROPS = 4  # of a batch are drawn again from the crops that the decoder lately got most wrong
QUANTUM = FEATURE_LIMIT / 127


@dataclass(frozen=True)
class EncodedView:
    levels: list[Tensor]  # standardised, as int8 [rows, columns, D]
    labels: Tensor  # [H, W]
    cores: Tensor  # [H, W], int8
    allowed: Tensor  # [C + 1, 256]: for each value in `labels`, the labels that such a pixel may have
    patches: dict[int, np.ndarray]  # by label, the (row, column) of the patches that show it


class Crop(NamedTuple):
    view: EncodedView
    corner: np.ndarray  # (row, column) in patches
    error: float = 0  # the share of its pixels that the decoder got wrong, fading with time


def raw_levels(backbones: Backbones, view: View) -> list[Tensor]:
    return [semantic_features(backbones.dinov2, view.image), *detail_features(backbones.sam, view.image)]


def encode_view(view: View, levels: Sequence[Tensor], decoder: Decoder) -> EncodedView:
    classes = decoder.outputs - 2
    allowed = torch.eye(classes + 1, 256)
    allowed[:, VOID] = 1
    if view.speaks_for is not None:
        allowed[[label for label in range(1, classes + 1) if label not in view.speaks_for], 0] = 1
    sample = view.labels[::2, ::2]
    patches = {int(label): np.argwhere(sample == label) // (STRIDE // 2) for label in np.unique(sample)}
    patches = {label: np.unique(found @ (1 << 16, 1)) for label, found in patches.items() if label != VOID}
    return EncodedView(
        [level.div_(QUANTUM).round_().to(torch.int8) for level in decoder.standardised(levels)],
        torch.from_numpy(view.labels),
        torch.from_numpy(object_cores(view.objects)),
        allowed,
        {label: np.stack(np.divmod(found, 1 << 16), 1) for label, found in patches.items()},
    )


def train(
    decoder: Decoder,
    views: Sequence[Future[EncodedView]],
    steps: int,
    config: Config,
    on_progress: Callable[[float], object],
    *,
    exact: bool,
) -> None:
    """Train in place. A step draws on a number of the views that depends on the step alone."""
    random, generator = np.random.default_rng(config.seed), torch.Generator().manual_seed(config.seed)
    dtype = torch.bfloat16 if has_fast_bfloat16() and not exact else torch.float32
    wide = [decoder.lateral16.weight, decoder.lateral8.weight, decoder.lateral4.weight]
    narrow = [weight for weight in decoder.parameters() if all(weight is not other for other in wide)]
    groups: list[dict[str, Any]] = [{"params": wide, "lr": config.learning_rate / 3}, {"params": narrow}]
    optimizer = torch.optim.AdamW(groups, config.learning_rate, betas=(0.9, 0.97), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.05 * steps), 1, (steps - step) / (0.5 * steps))
    )
    seen: list[EncodedView] = []
    hard: list[Crop] = []
    for step in range(steps):
        seen += [view.result() for view in views[len(seen) : math.ceil(len(views) * (0.2 + 2 * step / steps))]]
        crops = _sample(seen, hard, random)
        *levels, allowed, cores = map(torch.stack, zip(*map(_cut, crops), strict=True))
        levels = [_with_dropout(level, dtype, generator) for level in levels]
        with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
            logits, coarse = decoder(levels)
        optimizer.zero_grad()
        segmentation_loss(logits, coarse, allowed, cores).backward()
        torch.nn.utils.clip_grad_norm_(decoder.parameters(), 2, foreach=True)
        optimizer.step()
        schedule.step()
        right = (logits.detach()[:, :-1, ::4, ::4].softmax(1) * allowed[..., ::4, ::4]).sum(1).mean((1, 2)).tolist()
        hard = [crop._replace(error=0.97 * crop.error) for crop in hard]
        hard += [crop._replace(error=1 - share) for crop, share in zip(crops, right, strict=True)]
        hard = sorted(hard, key=lambda crop: -crop.error)[: 8 * BATCH]
        on_progress((step + 1) / steps)


def _sample(views: Sequence[EncodedView], hard: list[Crop], random: np.random.Generator) -> list[Crop]:
    """A batch, whose hard crops are taken out of `hard`. Half of the others lie on a class, each class as often."""
    again = [hard.pop(random.integers(len(hard))) for _ in range(HARD_CROPS * (len(hard) > 4 * BATCH))]
    crops = [Crop(crop.view, crop.corner + random.integers(-2, 3, 2)) for crop in again]
    labels = sorted({label for view in views for label in view.patches} - {0})
    while len(crops) < BATCH:
        label = labels[random.integers(len(labels))] if labels and len(crops) % 2 else 0
        showing = [view for view in views if label in view.patches] or views
        view = showing[int(random.integers(len(showing)))]
        patches = view.patches.get(label, np.zeros((1, 2), int))
        crops.append(Crop(view, patches[random.integers(len(patches))] - random.integers(0, CROP, 2)))
    return crops


def _cut(crop: Crop) -> list[Tensor]:
    """Each level's features, the labels that each pixel may have, and the cores."""
    view = crop.view
    top, left = (STRIDE * np.clip(crop.corner, 0, np.array(view.levels[0].shape[:2]) - CROP)).tolist()
    *levels, values, cores = (
        part[top // stride : (top + CROP * STRIDE) // stride, left // stride : (left + CROP * STRIDE) // stride]
        for part, stride in zip([*view.levels, view.labels, view.cores], [*LEVEL_STRIDES, 1, 1], strict=True)
    )
    return [*levels, torch.from_numpy(view.allowed.numpy().take(values.numpy(), 1)), cores]


def _with_dropout(level: Tensor, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
    """Stored features [B, rows, columns, D] as numbers again, with a share of the backbones' channels dropped."""
    rate = 0.15 if level.shape[-1] > 3 else 0
    kept = torch.rand(len(level), 1, 1, level.shape[-1], generator=generator) >= rate
    return level.to(dtype).mul_((kept * (QUANTUM / (1 - rate))).to(dtype))
