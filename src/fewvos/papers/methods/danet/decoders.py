"""DANet's decoder, and a narrow one of the same plan for DINOv2's patches."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.papers.networks.dinov2_encoder import TOKEN_WIDTH
from fewvos.papers.networks.layers import bilinear, conv

WIDTH, PATCH_WIDTH = 256, 16
PATCH_DROPOUT = 0.2
MATCH_GAIN = 5  # so that from the first step the match with the examples outweighs the frame's own features
COLOUR_VARIANCE = 0.0063  # of the squared distance between two colours of one surface, in RGB from 0 to 1
CHROMA_GAIN = 3  # shading changes brightness within one object, so hue says more about its edge


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = conv(width, width), conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.conv1(x.relu()).relu_()).add_(x)


class RefinementModule(nn.Module):
    """Adds one of the encoder's finer maps to the decoder's."""

    def __init__(self, channels: int, width: int, align_corners: bool = True) -> None:
        super().__init__()
        self.skip, self.merge = nn.Sequential(conv(channels, width), Residual(width)), Residual(width)
        self.align_corners = align_corners

    def forward(self, skip: Tensor, x: Tensor) -> Tensor:
        return self.merge(self.skip(skip).add_(bilinear(x, skip.shape[-2:], self.align_corners)))


class Decoder(nn.Module):
    def __init__(self, value_width: int) -> None:
        super().__init__()
        self.start = nn.Sequential(conv(2 * value_width, WIDTH), Residual(WIDTH))
        self.join3, self.join2 = RefinementModule(512, WIDTH), RefinementModule(256, WIDTH)  # at strides 2³ and 2²
        self.output = conv(WIDTH, 1)

    def forward(self, x: Tensor, stage2: Tensor, stage1: Tensor) -> Tensor:
        """The attended and the frame's own values [N, 2 V, h, w] to logits [N, 1, 2 h, 2 w]."""
        return self.output(self.join2(stage1, self.join3(stage2, self.start(x))).relu_())


class Dinov2Decoder(nn.Module):
    """DINOv2 has no finer maps. The first skip unfolds each patch into four, and colours stand in for the second."""

    def __init__(self, value_width: int) -> None:
        super().__init__()
        self.start = nn.Sequential(conv(2 * value_width + 1, PATCH_WIDTH), Residual(PATCH_WIDTH))
        self.unfold = nn.Sequential(
            nn.Dropout(PATCH_DROPOUT), conv(TOKEN_WIDTH, 2 * PATCH_WIDTH, 1), nn.PixelShuffle(2)
        )
        self.join = RefinementModule(PATCH_WIDTH // 2, PATCH_WIDTH, align_corners=False)
        self.output = conv(PATCH_WIDTH, 1)

    def forward(self, x: Tensor, tokens: Tensor, colours: Tensor) -> Tensor:
        """[N, 2 V, h, w] to logits [N, 1, 4 h, 4 w]. Channel 0 is the attention that fell on the examples' masks."""
        match = x[:, :1]
        relative = match / (match.amax((2, 3), keepdim=True).relu() + 0.05)  # some classes match only weakly
        x = self.start(torch.cat([MATCH_GAIN * match, MATCH_GAIN * relative, x[:, 1:]], 1))
        logits = self.output(self.join(self.unfold(tokens), x).relu_())
        logits = bilinear(logits.float(), colours.shape[-2:], align_corners=False)
        return logits if self.training else bilateral_filter(logits.sigmoid(), colours.float()).logit(1e-5)


def bilateral_filter(values: Tensor, colours: Tensor, rounds: int = 4) -> Tensor:
    """Average values [N, 1, H, W] among neighbours of like colour [N, 3, H, W], which draws an outline to the edges."""
    height, width = values.shape[-2:]

    def neighbours(maps: Tensor) -> Tensor:
        """[25, N, C, H, W]: five by five, at every second position."""
        padded = F.pad(maps.contiguous(), (4, 4, 4, 4), mode="replicate")
        return torch.stack([padded[..., y : y + height, x : x + width] for y in range(0, 9, 2) for x in range(0, 9, 2)])

    brightness = colours.mean(1, keepdim=True)
    colours = brightness + CHROMA_GAIN * (colours - brightness)
    weights = (-(neighbours(colours) - colours).square().sum(2, keepdim=True) / COLOUR_VARIANCE).softmax(0)
    for _ in range(rounds):
        values = (weights * neighbours(values)).sum(0)
    return values
