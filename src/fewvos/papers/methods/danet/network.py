"""DANet's network: a shared encoder, attention from the query frames to the support, and a decoder."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.papers.losses import cross_entropy, iou_loss, offset_cross_entropy
from fewvos.papers.methods.danet.decoders import PATCH_DROPOUT, PATCH_WIDTH, Decoder, Dinov2Decoder
from fewvos.papers.methods.episodic import EpisodeBatch, EpisodicNetwork, Memory, flatten_positions, mask_weights
from fewvos.papers.networks.dinov2_encoder import DINOV2_STEM, TOKEN_WIDTH, Dinov2Encoder, without_background
from fewvos.papers.networks.layers import conv
from fewvos.papers.networks.resnet import FeatureMaps, ResNet50

KEY_WIDTH, VALUE_WIDTH = 128, 512
SCORES_A_BLOCK = 2**20
# On DINOv2, attention starts as a softmax of cosines, in which the background's positions all have this cosine.
TEMPERATURE, BACKGROUND_COSINE = 16, 0.15
PROJECTION_RATE = 0.05  # of the recipe's: at the full rate the projections would learn the base classes by heart


def attention(query: Tensor, key: Tensor, value: Tensor, copies: Tensor | None = None) -> Tensor:
    """Equation 1: [B, M, D], [B, N, D] and [B, N, V] to [B, M, V].

    `copies` [B, N] says how many equal positions each key and value stand for.
    """
    bias = None if copies is None else copies.log().to(query.dtype)[:, None, None]
    scale = query.shape[-1] ** -0.5
    query, key, value = (x[:, None].contiguous() for x in (query, key, value))
    if query.device.type == "cpu" and value.shape[-1] < key.shape[-1]:
        # PyTorch would compute this case in float32, in four times as long. Blocks of rows bound the memory.
        blocks = (query * scale).split(max(SCORES_A_BLOCK // key.shape[2], 1), 2)
        scores = (block @ key.mT if bias is None else block @ key.mT + bias for block in blocks)
        return torch.cat([each.softmax(-1) @ value for each in scores], 2)[:, 0]
    if query.device.type != "cuda" and value.shape[-1] > key.shape[-1]:  # only CUDA's fused kernel takes wider values
        query, key = (F.pad(x, (0, value.shape[-1] - x.shape[-1])) for x in (query, key))
    return F.scaled_dot_product_attention(query, key, value, bias, scale=scale)[:, 0]


def agent_attention(query: Tensor, agent_query: Tensor, agent_key: Tensor, support: Memory) -> Tensor:
    """Equation 13. The agent reads the support first, so the cost is linear in shots plus frames."""
    return attention(query, agent_key, attention(agent_query, support["key"], support["value"], support.get("copies")))


def _cosine_projection() -> nn.Conv2d:
    """A projection of DINOv2's features. The attention logit between two of them starts as TEMPERATURE × cosine."""
    layer = conv(TOKEN_WIDTH + 1, TOKEN_WIDTH + 1, 1)
    nn.init.eye_(layer.weight.data[:, :, 0, 0]).mul_((TEMPERATURE * (TOKEN_WIDTH + 1) ** 0.5 / TOKEN_WIDTH) ** 0.5)
    layer.weight.data[-1] = 0
    layer.get_parameter("bias").data.zero_()
    return layer


class FullAttentionNetwork(EpisodicNetwork):
    """Every position of every frame attends to every position of the support."""

    used_stages, frozen_stages, chunk_length = (1, 2, 3), 3, 5
    frame_value: nn.Module
    decoder: Decoder | Dinov2Decoder

    def __init__(self, stem: str, classes: Sequence[str] = ()) -> None:
        super().__init__()
        self.on_dinov2 = stem == DINOV2_STEM
        if self.on_dinov2:
            self._build_on_dinov2()
            return
        self.encoder = ResNet50(stem, 3)
        self.support_key, self.support_value = conv(1024, KEY_WIDTH), conv(1024, VALUE_WIDTH)
        self.frame_query, self.frame_value = conv(1024, KEY_WIDTH), conv(1024, VALUE_WIDTH, 1)
        self.decoder = Decoder(VALUE_WIDTH)

    def _build_on_dinov2(self) -> None:
        """Random projections would need far more data, so these start as a comparison of DINOv2's features."""
        self.encoder = Dinov2Encoder()
        self.support_key, self.frame_query = _cosine_projection(), _cosine_projection()
        self.support_value = conv(TOKEN_WIDTH + 1, PATCH_WIDTH, 1, bias=False)
        self.frame_value = nn.Sequential(nn.Dropout(PATCH_DROPOUT), conv(TOKEN_WIDTH + 1, PATCH_WIDTH, 1))
        self.decoder = Dinov2Decoder(PATCH_WIDTH)
        # The masked features' last channel is the mask. The first value copies it, and the last key is its complement.
        self.support_value.weight.data.zero_()[0, -1] = 1
        length = (TEMPERATURE * BACKGROUND_COSINE * (TOKEN_WIDTH + 1) ** 0.5) ** 0.5
        self.support_key.weight.data[-1, -1] = -length
        for layer in (self.support_key, self.frame_query):
            layer.get_parameter("bias").data[-1] = length

    def rate_factor(self, parameter: str) -> float:
        return PROJECTION_RATE if self.on_dinov2 and not parameter.startswith(("decoder.", "frame_value.")) else 1

    def masked_features(self, maps: FeatureMaps, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The support's features times its masks [B × K, C, h, w], and those masks [B × K, 1, h, w]."""
        features, aligned = self.encoder(maps)[3], self.encoder.align_corners
        if self.on_dinov2:
            features = without_background(features, mask_weights(masks == 0, features.shape[-2:], aligned))
        weights = mask_weights(masks == 1, features.shape[-2:], aligned)
        return features * weights.to(features.dtype), weights

    def encode_support(self, maps: FeatureMaps, masks: Tensor) -> Memory:
        foreground, weights = self.masked_features(maps, masks)
        key, value = (
            flatten_positions(layer(foreground), len(masks)) for layer in (self.support_key, self.support_value)
        )
        if len(masks) > 1:
            return {"key": key, "value": value}
        # Beyond the kernel's radius of the mask every position holds just the biases, so one can stand for them all.
        copies = (F.max_pool2d(weights, 3, 1, 1) > 0).flatten().float()
        copies[copies.argmin()] += len(copies) - copies.sum()
        return {"key": key[:, copies > 0], "value": value[:, copies > 0], "copies": copies[None, copies > 0]}

    def attend(self, features: Tensor, memory: Memory) -> Tensor:
        """The attention features v^A [B, T × h × w, V] of query features [B × T, C, h, w]."""
        query = flatten_positions(self.frame_query(features), len(memory["key"]))
        return attention(query, memory["key"], memory["value"], memory.get("copies"))

    def segment(self, maps: FeatureMaps, memory: Memory) -> Tensor:
        maps = self.encoder(maps)
        frames, _, height, width = maps[3].shape
        attended = self.attend(maps[3], memory).reshape(frames, height, width, -1).permute(0, 3, 1, 2)
        # A CPU decodes one frame at a time faster, since its maps then stay in the cache.
        together = 1 if attended.device.type == "cpu" and not self.training else frames
        parts = zip(*(x.split(together) for x in (attended, maps[3], maps[2], maps[1])), strict=True)
        return torch.cat([self.decoder(torch.cat([a, self.frame_value(x)], 1), *skips) for a, x, *skips in parts])

    def loss(self, episodes: EpisodeBatch, as_printed: bool = False) -> Tensor:
        logits, masks = self(episodes), episodes.query_masks
        pixelwise = (cross_entropy if as_printed else offset_cross_entropy)(logits, masks)
        return (1 if self.on_dinov2 else 5) * pixelwise + iou_loss(logits, masks)


class PrototypeNetwork(FullAttentionNetwork):
    """The baseline without many-to-many attention: the support is pooled to one position, beside one for background."""

    def encode_support(self, maps: FeatureMaps, masks: Tensor) -> Memory:
        foreground, weights = (
            flatten_positions(x, len(masks)).float().sum(1) for x in self.masked_features(maps, masks)
        )
        prototype = (foreground / weights.clamp_min(1e-6)).to(self.support_key.weight.dtype)
        positions = torch.stack([prototype, torch.zeros_like(prototype)], 1).flatten(0, 1)[..., None, None]
        key, value = (
            flatten_positions(layer(positions), len(masks)) for layer in (self.support_key, self.support_value)
        )
        return {"key": key, "value": value}


class DomainAgentNetwork(FullAttentionNetwork):
    """The frames attend to the middle one of their chunk, the agent, and only that attends to the support."""

    def __init__(self, stem: str, classes: Sequence[str] = ()) -> None:
        super().__init__(stem)
        self.frame_key = _cosine_projection() if self.on_dinov2 else conv(1024, KEY_WIDTH)

    def attend(self, features: Tensor, memory: Memory) -> Tensor:
        episodes = len(memory["key"])
        frames = len(features) // episodes
        agents = slice(frames // 2, None, frames)
        queries = self.frame_query(features)
        query, agent_query, agent_key = (
            flatten_positions(maps, episodes) for maps in (queries, queries[agents], self.frame_key(features[agents]))
        )
        return agent_attention(query, agent_query, agent_key, memory)
