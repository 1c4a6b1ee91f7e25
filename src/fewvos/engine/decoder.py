"""The specialist's network: a small feature pyramid decoder over frozen DINOv2 and Hiera features, and its loss."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LEVEL_STRIDES = (16, 8, 4, 1)  # of its inputs: DINOv2, two stages of Hiera, the pixels
LEVEL_WIDTHS = (384, 192, 96, 3)
FEATURE_LIMIT = 8  # standard deviations; training keeps its features in 8 bits


class Decoder(nn.Module):
    """Gives each pixel a logit for the background, one for each class, and one for lying in an object's core."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        outputs, widths = classes + 2, (48, 32, 16)
        self.register_buffer("mean", torch.zeros(sum(LEVEL_WIDTHS)))
        self.register_buffer("deviation", torch.ones(sum(LEVEL_WIDTHS)))
        self.lateral16 = nn.Linear(LEVEL_WIDTHS[0], widths[0] + outputs)
        self.lateral8 = nn.Linear(LEVEL_WIDTHS[1], widths[0])
        self.lateral4 = nn.Linear(LEVEL_WIDTHS[2], widths[1])
        self.lateral2 = nn.Conv2d(3, widths[2], 4, stride=2, padding=1)
        self.conv16 = nn.Conv2d(widths[0], widths[0], 3, padding=1)
        self.conv8 = nn.Conv2d(widths[0], widths[1], 3, padding=1)
        self.conv4 = nn.Conv2d(widths[1], widths[1], 3, padding=1)
        self.head4 = nn.Conv2d(widths[1], widths[2] + outputs, 1)
        self.conv2 = nn.Conv2d(widths[2], widths[2], 3, padding=1)
        self.head2 = nn.Conv2d(widths[2], 4 * outputs, 1)
        self.widths, self.outputs = widths, outputs
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def standardised(self, levels: Sequence[Tensor]) -> list[Tensor]:
        """Raw features [..., D] of each level, in units of the examples' standard deviation."""
        statistics = zip(self.mean.split(LEVEL_WIDTHS), self.deviation.split(LEVEL_WIDTHS), strict=True)
        return [
            (level.to(mean.device) - mean).div_(deviation).clamp_(-FEATURE_LIMIT, FEATURE_LIMIT)
            for level, (mean, deviation) in zip(levels, statistics, strict=True)
        ]

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Standardised levels [B, H/stride, W/stride, D] to logits [B, C + 2, H, W], and DINOv2's alone at H/16."""
        semantic, middle, fine, pixels = levels
        x, coarse = _channels_first(self.lateral16(semantic)).split([self.widths[0], self.outputs], 1)
        x = x + self.conv16(F.relu(x))
        x = F.relu(self.conv8(F.relu(_enlarged(x) + _channels_first(self.lateral8(middle)))))
        x = F.relu(self.conv4(F.relu(_enlarged(x) + _channels_first(self.lateral4(fine)))))
        x, logits = self.head4(x).split([self.widths[2], self.outputs], 1)
        x = F.relu(self.conv2(F.relu(_enlarged(x) + self.lateral2(_channels_first(pixels)))))
        logits = logits.float().contiguous() + _enlarged(coarse.float().contiguous(), 4)
        return F.pixel_shuffle(self.head2(x).contiguous(), 2) + _enlarged(logits, 4), coarse.float()


def segmentation_loss(logits: Tensor, coarse: Tensor, allowed: Tensor, core: Tensor) -> Tensor:
    """Cross-entropy and Dice on the classes, cross-entropy on the cores, and the same on DINOv2's logits alone.

    `allowed` [B, C + 1, H, W] is 1 for each label that a pixel may have: one where it is known, several where its
    example does not speak for every class, all where it is void. `core` [B, H, W] is 1, 0, or -1 for unknown.
    """
    choices = allowed.sum(1, keepdim=True)
    labelled = (choices < allowed.shape[1]).sum().clamp(min=1)
    probabilities = logits[:, :-1].softmax(1)
    entropy = -(probabilities * allowed).sum(1).add(1e-12).log().sum() / labelled
    truth = allowed * (choices == 1)
    predicted = probabilities * (1 - allowed + truth)
    dice = (2 * (predicted * truth).sum((0, 2, 3)) + 1) / (predicted.sum((0, 2, 3)) + truth.sum((0, 2, 3)) + 1)
    known = core >= 0
    cores = F.binary_cross_entropy_with_logits(logits[:, -1], core.clamp(min=0).float(), known, reduction="sum")
    shares = F.avg_pool2d(truth, LEVEL_STRIDES[0])
    semantic = -(coarse[:, :-1].log_softmax(1) * shares).sum() / shares.sum().clamp(min=1)
    return entropy + 1 - dice[1:].mean() + 0.5 * (cores / known.sum().clamp(min=1) + semantic)


def _channels_first(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def _enlarged(x: Tensor, factor: int = 2) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="bilinear")
