"""SAM 2.1's image encoder (Ravi et al., 2024) for inference, for sides that are multiples of 32, up to 1024."""

from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.cuda_graphs import graphed
from fewvos.backbones.layers import Dense, Weights, attend, standardised

# The side that SAM was trained at. A smaller picture takes the position codes of the middle of this canvas.
# Squeezing the whole canvas's codes onto it instead costs 6 points of J at 224 px.
CANVAS = 1024
HEAD_WIDTH = 96
# Hiera-tiny, block by block: the side of the attention window, 0 for the whole picture.
WINDOWS = (8, 8, 4, 4, 14, 0, 14, 0, 14, 0, 14, 7)
EARLY_BLOCKS = 3


class Pyramid(NamedTuple):
    fine: Tensor  # [B, H/4, W/4, 32]
    middle: Tensor  # [B, H/8, W/8, 64]
    coarse: Tensor  # [B, H/16, W/16, 256]


def _halved(x: Tensor) -> Tensor:
    """Max-pool [B, H, W, C] by two."""
    x = torch.maximum(x[:, ::2], x[:, 1::2])
    return torch.maximum(x[:, :, ::2], x[:, :, 1::2])


class Block:
    def __init__(self, weights: Weights, window: int) -> None:
        self.window = window
        self.norm1, self.norm2 = weights.norm("layer_norm1"), weights.norm("layer_norm2")
        self.qkv, self.proj = weights.dense("attn.qkv"), weights.dense("attn.proj")
        self.fc1, self.fc2 = weights.dense("mlp.proj_in", "gelu"), weights.dense("mlp.proj_out")
        # A stage's first block halves the sides and doubles the channels.
        self.shortcut = weights.dense("proj") if "proj.weight" in weights else None

    def __call__(self, x: Tensor) -> Tensor:
        """[B, H, W, C] to the same, or to [B, H/2, W/2, 2C]."""
        normal = self.norm1(x)
        if self.shortcut:
            x = _halved(self.shortcut(normal))
        x = x + self.proj(self._attend(self.qkv(normal))[:, : x.shape[1], : x.shape[2]].contiguous())
        return x + self.fc2(self.fc1(self.norm2(x)))

    def _attend(self, qkv: Tensor) -> Tensor:
        count, height, width, channels = qkv.shape
        # Padding a small crop to whole windows costs a tenth of the time, and gains nothing over one window.
        whole = not self.window or (height * width <= 3 * self.window**2 and self.window in (14, 7))
        tall, wide = (height, width) if whole else (self.window, self.window)
        rows, columns = -(-height // tall), -(-width // wide)
        if (rows * tall, columns * wide) != (height, width):
            # The network pads with zeros before the projection; padding with its bias after it is equal and cheaper.
            padded = self.qkv.bias.expand(count, rows * tall, columns * wide, -1).clone()
            padded[:, :height, :width] = qkv
            qkv = padded
        windows = qkv.view(count, rows, tall, columns, wide, -1).transpose(2, 3).reshape(-1, tall, wide, channels)
        query, key, value = windows.chunk(3, -1)
        if self.shortcut:
            query, tall, wide = _halved(query), tall // 2, wide // 2
        mixed = attend(*(part.flatten(1, 2).unflatten(-1, (-1, HEAD_WIDTH)) for part in (query, key, value)))
        return mixed.view(count, rows, columns, tall, wide, -1).transpose(2, 3).flatten(3, 4).flatten(1, 2)


class Hiera:
    def __init__(self, weights: Weights) -> None:
        self.runtime = weights.runtime
        trunk, neck = weights / "vision_encoder.backbone", weights / "vision_encoder.neck.convs"
        kernel, bias = map(weights.placed, trunk.affine("patch_embed.projection"))
        self.embed = kernel.contiguous(memory_format=torch.channels_last), bias
        pos_embed = F.interpolate(trunk["pos_embed"], CANVAS // 4, mode="bicubic")
        pos_embed += trunk["pos_embed_window"].tile(CANVAS // 32, CANVAS // 32)
        self.pos_embed = weights.placed(pos_embed.permute(0, 2, 3, 1).contiguous())
        self.blocks = [Block(trunk / f"blocks.{number}", window) for number, window in enumerate(WINDOWS)]

        def joined(first: str, second: str) -> Dense:
            """Two 1x1 convolutions in a row are one."""
            (inner, inner_bias), (outer, outer_bias) = neck.affine(first), weights.affine(second)
            return Dense(outer.flatten(1) @ inner.flatten(1), outer.flatten(1) @ inner_bias + outer_bias, self.runtime)

        self.to_fine, self.to_middle = joined("3", "mask_decoder.conv_s0"), joined("2", "mask_decoder.conv_s1")
        kernel, bias = neck.affine("1")
        self.to_coarse = Dense(kernel, bias + weights["no_memory_embedding"].flatten(), self.runtime)
        self.from_deepest = neck.dense("0")
        self._run = graphed(self._forward, self.runtime.device)
        self._run_early = graphed(partial(self._stages, blocks=self.blocks[:EARLY_BLOCKS]), self.runtime.device)

    def __call__(self, pictures: Tensor) -> Pyramid:
        """Encode uint8 [B, H, W, 3]."""
        return Pyramid(*self._run(pictures))

    def early_stages(self, pictures: Tensor) -> tuple[Tensor, ...]:
        """The first two stages, [B, H/4, W/4, 96] and [B, H/8, W/8, 192]: local detail, at a quarter of the cost."""
        return self._run_early(pictures)

    def _forward(self, pictures: Tensor) -> Pyramid:
        fine, middle, coarse, deepest = self._stages(pictures, self.blocks)
        deepest = self.from_deepest(deepest).repeat_interleave(2, 1).repeat_interleave(2, 2)
        return Pyramid(self.to_fine(fine), self.to_middle(middle), self.to_coarse(coarse) + deepest)

    def _stages(self, pictures: Tensor, blocks: list[Block]) -> tuple[Tensor, ...]:
        pixels = standardised(pictures, self.runtime).permute(0, 3, 1, 2)
        x = F.conv2d(pixels, *self.embed, stride=4, padding=3).permute(0, 2, 3, 1)
        top, left = ((CANVAS // 4 - side) // 16 * 8 for side in x.shape[1:3])  # centred, on whole windows
        x = x + self.pos_embed[:, top : top + x.shape[1], left : left + x.shape[2]]
        stages = []
        for block in blocks:
            if block.shortcut:
                stages.append(x)
            x = block(x)
        return (*stages, x)
