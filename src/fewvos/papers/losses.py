"""The training losses. A mask is 0 for background, 1 for the class and VOID where it does not count."""

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.records import VOID


def cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    """The pixel mean of the binary cross-entropy. Both are [N, H, W]."""
    each = F.binary_cross_entropy_with_logits(logits.float(), (masks == 1).float(), reduction="none")
    return _mean_over(each, masks != VOID)


def offset_cross_entropy(logits: Tensor, masks: Tensor, background_weight: float = 1.0) -> Tensor:
    """The cross-entropy of DANet's program, whose offset bounds what one pixel can cost. Both are [N, H, W]."""
    p = logits.float().sigmoid()
    each = -torch.where(masks == 1, (p + 0.001).log(), background_weight * (1 - p + 0.001).log())
    return _mean_over(each, masks != VOID)


def iou_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """The mean over frames of 1 − Σ min(p, y) / Σ max(p, y). Both are [N, H, W]."""
    p, y = logits.float().sigmoid() * (masks != VOID), (masks == 1).float()
    intersection = (p * y).sum((1, 2))
    union = (p + y).sum((1, 2)) - intersection
    return (1 - intersection / union.clamp_min(1e-6)).mean()


def smoothed_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """Logits [N, C, H, W] against labels [N, H, W], with `smoothing` of the target spread over the wrong classes."""
    classes = logits.shape[1]
    spread = smoothing * classes / (classes - 1)  # PyTorch gives the true class a share of what it spreads
    total = F.cross_entropy(logits.float(), labels.long(), ignore_index=VOID, label_smoothing=spread, reduction="sum")
    return total / (labels != VOID).sum().clamp_min(1)


def dense_contrastive_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Draw each position of `first` to its best match in `second`, and away from the rest. Both are [N, C, h, w]."""
    first, second = (F.normalize(maps.float().flatten(2), dim=1) for maps in (first, second))
    similarity = (first.mT @ second).float() / temperature
    return (similarity.logsumexp(2) - similarity.amax(2)).mean()


def _mean_over(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp_min(1)
