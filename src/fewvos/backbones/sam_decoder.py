"""SAM 2.1's prompt encoder and mask decoder, for inference."""

import math
from enum import IntEnum
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.cuda_graphs import graphed
from fewvos.backbones.hiera import CANVAS, Pyramid
from fewvos.backbones.layers import Dense, Weights

HEADS = 8


class PointLabel(IntEnum):
    """What a prompt's point says."""

    BACKGROUND = 0
    FOREGROUND = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3
    PADDING = 4  # the network expects every prompt to end with one


class Attention:
    def __init__(self, weights: Weights) -> None:
        self.query, self.key, self.value, self.proj = (weights.dense(f"{name}_proj") for name in "qkvo")

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Each is [P, N, C], or [1, N, C] where all prompts share it."""
        parts = (self.query(query), self.key(key), self.value(value))
        count = max(map(len, parts))
        query, key, value = (x.expand(count, -1, -1).unflatten(-1, (HEADS, -1)).transpose(1, 2) for x in parts)
        if query.is_cpu and query.shape[2] > key.shape[2]:  # a softmax vectorises across the many queries: 4x as fast
            mixed = (key * key.shape[-1] ** -0.5 @ query.mT).softmax(-2).mT @ value
        else:
            mixed = F.scaled_dot_product_attention(query, key, value)
        return self.proj(mixed.transpose(1, 2).flatten(2))


class Head:
    def __init__(self, weights: Weights) -> None:
        self.layers = weights.dense("proj_in", "relu"), weights.dense("layers.0", "relu"), weights.dense("proj_out")

    def __call__(self, x: Tensor) -> Tensor:
        first, second, third = self.layers
        return third(second(first(x)))


class TwoWayBlock:
    def __init__(self, weights: Weights, *, first: bool) -> None:
        self.first = first
        self.among_tokens = Attention(weights / "self_attn")
        self.to_picture = Attention(weights / "cross_attn_token_to_image")
        self.to_tokens = Attention(weights / "cross_attn_image_to_token")
        self.fc1, self.fc2 = weights.dense("mlp.proj_in", "relu"), weights.dense("mlp.proj_out")
        self.norms = [weights.norm(f"layer_norm{number}", 1e-5) for number in (1, 2, 3, 4)]

    def __call__(self, tokens: Tensor, cells: Tensor, prompt: Tensor, pos_embed: Tensor) -> tuple[Tensor, Tensor]:
        if self.first:
            tokens = self.among_tokens(tokens, tokens, tokens)
        else:
            tokens = tokens + self.among_tokens(tokens + prompt, tokens + prompt, tokens)
        tokens, placed = self.norms[0](tokens), cells + pos_embed
        tokens = self.norms[1](tokens + self.to_picture(tokens + prompt, placed, cells))
        tokens = self.norms[2](tokens + self.fc2(self.fc1(tokens)))
        return tokens, self.norms[3](cells + self.to_tokens(placed, tokens + prompt, tokens))


class Doubling:
    """A 2x2 transposed convolution of stride 2, as one product: [B, H, W, in] to [B, 2H, 2W, out]."""

    def __init__(self, weights: Weights, name: str) -> None:
        kernel, bias = weights.affine(name)
        self.dense = Dense(kernel.permute(2, 3, 1, 0).flatten(0, 2).contiguous(), bias.repeat(4), weights.runtime)

    def __call__(self, x: Tensor) -> Tensor:
        count, height, width, _ = x.shape
        return self.dense(x).view(count, height, width, 2, -1).transpose(2, 3).reshape(count, 2 * height, 2 * width, -1)


class SamDecoder:
    def __init__(self, weights: Weights) -> None:
        self.runtime = weights.runtime
        prompts, decoder = weights / "prompt_encoder", weights / "mask_decoder"
        self.frequencies = (2 * math.pi * prompts["shared_embedding.positional_embedding"]).to(self.runtime.device)
        self.marks = weights.placed(torch.cat([prompts["point_embed.weight"], prompts["not_a_point_embed.weight"]]))
        self.no_mask = weights.placed(prompts["no_mask_embed.weight"])
        names = ("obj_score_token", "iou_token", "mask_tokens")
        self.outputs = weights.placed(torch.cat([decoder[f"{name}.weight"] for name in names]))
        self.blocks = [TwoWayBlock(decoder / f"transformer.layers.{number}", first=not number) for number in (0, 1)]
        self.last = Attention(decoder / "transformer.final_attn_token_to_image")
        self.last_norm = decoder.norm("transformer.layer_norm_final_attn", 1e-5)
        self.to_middle, self.to_fine = Doubling(decoder, "upscale_conv1"), Doubling(decoder, "upscale_conv2")
        self.middle_norm = decoder.norm("upscale_layer_norm")
        self.mask_heads = [Head(decoder / f"output_hypernetworks_mlps.{number}") for number in range(4)]
        self.quality_head = Head(decoder / "iou_prediction_head")
        self.pos_embed = lru_cache(maxsize=64)(self._pos_embed_for)
        self._run = graphed(self._forward, self.runtime.device)

    def _encoded(self, offsets: Tensor) -> Tensor:
        """Position codes of (x, y), in pixels from the picture's centre."""
        angles = (2 * offsets / CANVAS) @ self.frequencies
        return torch.cat([angles.sin(), angles.cos()], -1).to(self.runtime.dtype)

    def _pos_embed_for(self, height: int, width: int) -> Tensor:
        y, x = (16 * (torch.arange(side, device=self.runtime.device) + 0.5 - side / 2) for side in (height, width))
        return self._encoded(torch.cartesian_prod(y, x).flip(-1))

    def __call__(self, pyramid: Pyramid, points: Tensor, marks: Tensor) -> tuple[Tensor, Tensor]:
        """Answer P prompts of N points each: (x, y) in 0..1 as [P, N, 2], and their `PointLabel`s as [P, N].

        The pyramid holds one picture, or one for each prompt. Returns logits [P, 4, H/4, W/4] and the network's own
        estimate of their IoU, [P, 4]. The first mask answers a clear prompt, the other three an ambiguous one.
        """
        height, width = pyramid.coarse.shape[1:3]
        offsets = (points - 0.5) * torch.tensor([16 * width, 16 * height])
        logits, quality = self._run(*pyramid, offsets, marks, self.pos_embed(height, width))
        return logits, quality

    def _forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, offsets: Tensor, marks: Tensor, pos_embed: Tensor
    ) -> tuple[Tensor, Tensor]:
        count, (height, width) = len(marks), coarse.shape[1:3]
        prompt = self._encoded(offsets) * (marks != PointLabel.PADDING)[..., None] + self.marks[marks]
        tokens = prompt = torch.cat([self.outputs.expand(count, -1, -1), prompt], 1)
        cells = coarse.flatten(1, 2) + self.no_mask
        for block in self.blocks:
            tokens, cells = block(tokens, cells, prompt, pos_embed)
        tokens = self.last_norm(tokens + self.last(tokens + prompt, cells + pos_embed, cells))
        pixels = F.gelu(self.middle_norm(self.to_middle(cells.unflatten(1, (height, width))) + middle))
        pixels = F.gelu(self.to_fine(pixels) + fine)
        filters = torch.stack([head(tokens[:, 2 + number]) for number, head in enumerate(self.mask_heads)], 1)
        logits = (filters @ pixels.flatten(1, 2).mT).unflatten(-1, pixels.shape[1:3])
        return logits.float(), self.quality_head(tokens[:, 1]).float().sigmoid()
