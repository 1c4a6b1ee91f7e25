"""DINOv2 (Oquab et al., 2023) for inference: a feature for every 14x14 patch."""

from functools import cache, lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.cuda_graphs import graphed
from fewvos.backbones.layers import Dense, Weights, attend, standardised
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.weights import pretrained_weights
from fewvos.media.resizing import grid_for, resized
from fewvos.records import Picture

PATCH = 14
HEAD_WIDTH = 64


class Block:
    def __init__(self, weights: Weights) -> None:
        def scaled(name: str, scale: str) -> Dense:
            (weight, bias), factor = weights.affine(name), weights[f"{scale}.lambda1"]
            return Dense(weight * factor[:, None], bias * factor, weights.runtime)

        parts = zip(*(weights.affine(f"attention.attention.{name}") for name in ("query", "key", "value")), strict=True)
        weight, bias = map(torch.cat, parts)
        self.norm1, self.norm2 = weights.norm("norm1"), weights.norm("norm2")
        self.qkv = Dense(weight, bias, weights.runtime)
        self.proj = scaled("attention.output.dense", "layer_scale1")
        self.fc1 = weights.dense("mlp.fc1", "gelu")
        self.fc2 = scaled("mlp.fc2", "layer_scale2")

    def __call__(self, x: Tensor) -> Tensor:
        """[B, N, C] to [B, N, C]."""
        qkv = self.qkv(self.norm1(x)).unflatten(-1, (3, -1, HEAD_WIDTH))
        x = x + self.proj(attend(*qkv.unbind(2)))
        return x + self.fc2(self.fc1(self.norm2(x)))


class Dinov2:
    def __init__(self, weights: Weights) -> None:
        self.runtime = weights.runtime
        kernel, bias = weights.affine("embeddings.patch_embeddings.projection")
        self.embed = Dense(kernel.permute(0, 2, 3, 1), bias, self.runtime)
        pos_embed = weights["embeddings.position_embeddings"].clone()
        self._cls_token = weights.placed(weights["embeddings.cls_token"] + pos_embed[:, :1])
        side = round((pos_embed.shape[1] - 1) ** 0.5)
        self._pos_embed = pos_embed[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        self.pos_embed = lru_cache(maxsize=32)(self._pos_embed_for)
        self.blocks: list[Block] = []
        while f"encoder.layer.{len(self.blocks)}.norm1.weight" in weights:
            self.blocks.append(Block(weights / f"encoder.layer.{len(self.blocks)}"))
        self.norm = weights.norm("layernorm")
        self._run = graphed(self._forward, self.runtime.device)

    def _pos_embed_for(self, grid: tuple[int, int]) -> Tensor:
        pos_embed = F.interpolate(self._pos_embed, grid, mode="bicubic")
        return pos_embed.flatten(2).mT.contiguous().to(self.runtime.device, self.runtime.dtype)

    def __call__(self, pictures: Tensor) -> Tensor:
        """uint8 [B, 14 rows, 14 columns, 3] to float32 [B, rows, columns, C], not normalised."""
        return self._all_tokens(pictures)[:, 1:].unflatten(1, (pictures.shape[1] // PATCH, -1))

    def cls_token(self, picture: Picture) -> Tensor:
        """The class token, float32 [C], of one picture whose sides are whole patches."""
        return self._all_tokens(torch.from_numpy(picture)[None])[0, 0]

    def _all_tokens(self, pictures: Tensor) -> Tensor:
        """[B, 1 + rows * columns, C], the class token first."""
        return self._run(pictures, self.pos_embed((pictures.shape[1] // PATCH, pictures.shape[2] // PATCH)))[0]

    def _forward(self, pictures: Tensor, pos_embed: Tensor) -> tuple[Tensor]:
        count, rows, columns = len(pictures), pictures.shape[1] // PATCH, pictures.shape[2] // PATCH
        patches = standardised(pictures, self.runtime).view(count, rows, PATCH, columns, -1).transpose(2, 3)
        x = self.embed(patches.reshape(count, rows * columns, -1)) + pos_embed
        x = torch.cat([self._cls_token.expand(count, -1, -1), x], 1)
        for block in self.blocks:
            x = block(x)
        return (self.norm(x).float(),)

    def tokens(self, picture: Picture, grid: tuple[int, int] | None = None) -> Tensor:
        """One picture of any size to float32 [rows, columns, C]."""
        rows, columns = grid or grid_for(*picture.shape[:2])
        return self(torch.from_numpy(resized(picture, rows * PATCH, columns * PATCH))[None])[0]


@cache
def load_dinov2(runtime: Runtime, name: str = "facebook/dinov2-small", folder: str | None = None) -> Dinov2:
    return Dinov2(Weights(pretrained_weights(name, folder), runtime))
