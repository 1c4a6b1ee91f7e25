"""SigLIP 2 (Tschannen et al., 2025) for inference: pictures and phrases as unit vectors in one space.

The checkpoint is memory-mapped, so each tower reads only its own weights, and the text tower only its tokens' rows.
"""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.cuda_graphs import graphed
from fewvos.backbones.layers import Dense, Weights, attend
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.weights import model_file, pretrained_weights, stored_file
from fewvos.records import Picture

SIGLIP = "google/siglip2-base-patch16-224"
TOKENIZER = "tokenizer.model"
PATCH = 16
HEAD_WIDTH = 64
TEXT_LENGTH = 64  # it was trained on phrases padded to this, and attends to the padding


class Mlp:
    def __init__(self, weights: Weights) -> None:
        self.fc1, self.fc2 = weights.dense("mlp.fc1"), weights.dense("mlp.fc2")

    def __call__(self, x: Tensor) -> Tensor:
        return self.fc2(F.gelu(self.fc1(x), approximate="tanh"))


class Block:
    def __init__(self, weights: Weights) -> None:
        self.norm1, self.norm2 = weights.norm("layer_norm1"), weights.norm("layer_norm2")
        self.qkv = [weights.dense(f"self_attn.{name}_proj") for name in "qkv"]
        self.proj = weights.dense("self_attn.out_proj")
        self.mlp = Mlp(weights)

    def __call__(self, x: Tensor) -> Tensor:
        """[B, N, C] to [B, N, C]."""
        normed = self.norm1(x)
        x = x + self.proj(attend(*(_heads(dense(normed)) for dense in self.qkv)))
        return x + self.mlp(self.norm2(x))


class Encoder:
    """The stack of blocks that both towers have."""

    def __init__(self, weights: Weights, final_norm: str) -> None:
        self.blocks: list[Block] = []
        while f"encoder.layers.{len(self.blocks)}.layer_norm1.weight" in weights:
            self.blocks.append(Block(weights / f"encoder.layers.{len(self.blocks)}"))
        self.norm = weights.norm(final_norm)

    def __call__(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x)
        return self.norm(x)


class AttentionPool:
    """One learned query that attends to all patches, and the layers after it."""

    def __init__(self, weights: Weights) -> None:
        parts = weights["attention.in_proj_weight"].chunk(3), weights["attention.in_proj_bias"].chunk(3)
        query, key, value = zip(*parts, strict=True)
        self.query = _heads(weights.placed(F.linear(weights["probe"], *query)))
        self.key, self.value = Dense(*key, weights.runtime), Dense(*value, weights.runtime)
        self.proj, self.norm, self.mlp = weights.dense("attention.out_proj"), weights.norm("layernorm"), Mlp(weights)

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Patches [1, N, C] to the pooled value [C] and each patch's own, [N, C]."""
        values = self.value(x)
        return attend(self.query, _heads(self.key(x)), _heads(values))[0, 0], values[0]

    def embed(self, values: Tensor) -> Tensor:
        """Values [..., C] to unit vectors, in float32."""
        x = self.proj(values)
        return F.normalize((x + self.mlp(self.norm(x))).float(), dim=-1)


class ImageTower:
    def __init__(self, weights: Weights) -> None:
        self.runtime = weights.runtime
        kernel, bias = weights.affine("embeddings.patch_embedding")
        self.patch_embed = Dense(kernel.permute(0, 2, 3, 1), bias, self.runtime)
        self.pos_embed = weights.placed(weights["embeddings.position_embedding.weight"])
        self.encoder, self.pool = Encoder(weights, "post_layernorm"), AttentionPool(weights / "head")
        self._run = graphed(self._forward, self.runtime.device)

    def __call__(self, picture: Picture) -> Tensor:
        """A picture [224, 224, 3] to a unit vector, float32 [C] on the CPU.

        Fewer patches do not pay: at 160 px it takes three times as many look-alikes for the class, at 128 px half.
        """
        return self._run(torch.from_numpy(picture))[0].cpu()

    def patches(self, picture: Picture) -> tuple[Tensor, Tensor]:
        """The same vector, and one [14, 14, C] for each patch as if it alone were pooled (MaskCLIP, Zhou et al., 2022).

        They locate only roughly: many a background patch carries the picture's subject.
        """
        whole, values = self._run(torch.from_numpy(picture))
        return whole.cpu(), self.pool.embed(values).unflatten(0, (len(picture) // PATCH, -1)).cpu()

    def _forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        side = len(picture) // PATCH
        pixels = (picture / 127.5 - 1).to(self.runtime.dtype)
        patches = pixels.reshape(side, PATCH, side, -1).transpose(1, 2).reshape(1, side * side, -1)
        pooled, values = self.pool(self.encoder(self.patch_embed(patches) + self.pos_embed))
        return self.pool.embed(pooled[None])[0], values


class TextTower:
    def __init__(self, weights: Weights, tokenizer_file: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self.runtime = weights.runtime
        self.tokenizer = SentencePieceProcessor(model_proto=tokenizer_file.read_bytes())
        self.token_embed = weights["embeddings.token_embedding.weight"]  # 786 MB, left on the disk
        self.pos_embed = weights["embeddings.position_embedding.weight"]
        self.encoder, self.head = Encoder(weights, "final_layer_norm"), weights.dense("head")

    def __call__(self, phrases: Sequence[str]) -> Tensor:
        """Unit vectors, float32 [len(phrases), C] on the CPU."""
        x = self.token_embed[torch.tensor([self.tokens(phrase) for phrase in phrases])] + self.pos_embed
        last = self.encoder(x.to(self.runtime.device, self.runtime.dtype))[:, -1].contiguous()
        return F.normalize(self.head(last).float(), dim=1).cpu()

    def tokens(self, phrase: str) -> list[int]:
        """As in training: lower case, cut to length, closed and padded."""
        tokens = [*self.tokenizer.encode(phrase.lower())[: TEXT_LENGTH - 1], self.tokenizer.eos_id()]
        return tokens + [self.tokenizer.pad_id()] * (TEXT_LENGTH - len(tokens))


def _heads(x: Tensor) -> Tensor:
    return x.unflatten(-1, (-1, HEAD_WIDTH))


@cache
def load_image_tower(runtime: Runtime, folder: str | None = None) -> ImageTower:
    return ImageTower(Weights(_checkpoint(folder), runtime, "vision_model."))


@cache
def load_text_tower(runtime: Runtime, folder: str | None = None) -> TextTower:
    weights = Weights(_checkpoint(folder), runtime, "text_model.")
    return TextTower(weights, model_file(SIGLIP, TOKENIZER, folder=folder))


def text_embedder(runtime: Runtime, folder: str | None = None) -> Callable[[Sequence[str]], Tensor]:
    """The text tower, loaded only if it is called."""
    return lambda phrases: load_text_tower(runtime, folder)(phrases)


def _checkpoint(folder: str | None) -> dict[str, Tensor]:
    if not folder and not stored_file(SIGLIP):
        notice = "Downloading %s (1.5 GB, once), which tells kinds of object apart by name."
        logging.getLogger("fewvos").warning(notice, SIGLIP)
        model_file(SIGLIP, TOKENIZER)  # now, so that a later run with a new name needs no network
    return pretrained_weights(SIGLIP, folder)
