"""DANet's network: a shared encoder, attention from the query frames to the support, and a decoder."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.papers.losses import cross_entropy, iou_loss, offset_cross_entropy
from fewvos.papers.methods.episodic import Episodes, EpisodicNetwork, Memory, mask_weights, pooled
from fewvos.papers.networks.convolutional import bilinear, conv
from fewvos.papers.networks.resnet import Maps, ResNet50

KEY_WIDTH, VALUE_WIDTH, DECODER_WIDTH = 128, 512, 256


def attention(query: Tensor, key: Tensor, value: Tensor, copies: Tensor | None = None) -> Tensor:
    """Equation 1, without ever holding its matrix: [B, M, D], [B, N, D] and [B, N, V] to [B, M, V].

    `copies` [B, N] says how many equal places each key and value stand for.
    """
    bias = None if copies is None else copies.log().to(query.dtype)[:, None, None]
    scale = query.shape[-1] ** -0.5
    if query.device.type != "cuda":  # only CUDA's fused kernel takes values that are wider than the keys
        query, key = (F.pad(x, (0, value.shape[-1] - x.shape[-1])) for x in (query, key))
    query, key, value = (x[:, None].contiguous() for x in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value, bias, scale=scale)[:, 0]


def agent_attention(query: Tensor, agent_query: Tensor, agent_key: Tensor, support: Memory) -> Tensor:
    """Equation 13. The agent reads the support first, so the cost is linear in shots plus frames."""
    return attention(query, agent_key, attention(agent_query, support["key"], support["value"], support.get("copies")))


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = conv(DECODER_WIDTH, DECODER_WIDTH), conv(DECODER_WIDTH, DECODER_WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.conv1(x.relu()).relu_()).add_(x)


class Join(nn.Module):
    """Adds one of the encoder's finer maps to the decoder's."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.skip, self.merge = nn.Sequential(conv(channels, DECODER_WIDTH), Residual()), Residual()

    def forward(self, skip: Tensor, x: Tensor) -> Tensor:
        return self.merge(self.skip(skip).add_(bilinear(x, skip.shape[-2:])))


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.start = nn.Sequential(conv(2 * VALUE_WIDTH, DECODER_WIDTH), Residual())
        self.join3, self.join2 = Join(512), Join(256)  # at strides 2³ and 2²
        self.output = conv(DECODER_WIDTH, 1)

    def forward(self, x: Tensor, stage2: Tensor, stage1: Tensor) -> Tensor:
        return self.output(self.join2(stage1, self.join3(stage2, self.start(x))).relu_())


class FullAttentionNetwork(EpisodicNetwork):
    """Every place of every frame attends to every place of the support."""

    reads, frozen_stages, clip = (1, 2, 3), 3, 5

    def __init__(self, stem: str, classes: Sequence[str] = ()) -> None:
        super().__init__()
        self.encoder = ResNet50(stem, 3)
        self.support_key, self.support_value = conv(1024, KEY_WIDTH), conv(1024, VALUE_WIDTH)
        self.frame_query, self.frame_value = conv(1024, KEY_WIDTH), conv(1024, VALUE_WIDTH, 1)
        self.decoder = Decoder()

    def memorise(self, maps: Maps, masks: Tensor) -> Memory:
        features = self.encoder(maps)[3]
        weights = mask_weights(masks == 1, features.shape[-2:])
        foreground = features * weights.to(features.dtype)
        key, value = (pooled(layer(foreground), len(masks)) for layer in (self.support_key, self.support_value))
        if len(masks) > 1:
            return {"key": key, "value": value}
        # Beyond the kernel's reach of the mask every place holds just the biases, so one can stand for them all.
        copies = (F.max_pool2d(weights, 3, 1, 1) > 0).flatten().float()
        copies[copies.argmin()] += len(copies) - copies.sum()
        return {"key": key[:, copies > 0], "value": value[:, copies > 0], "copies": copies[None, copies > 0]}

    def attend(self, features: Tensor, memory: Memory) -> Tensor:
        """The attention features v^A [B, T × h × w, 512] of query features [B × T, 1024, h, w]."""
        query = pooled(self.frame_query(features), len(memory["key"]))
        return attention(query, memory["key"], memory["value"], memory.get("copies"))

    def segment(self, maps: Maps, memory: Memory) -> Tensor:
        maps = self.encoder(maps)
        frames, _, height, width = maps[3].shape
        attended = self.attend(maps[3], memory).reshape(frames, height, width, -1).permute(0, 3, 1, 2)
        # A CPU decodes one frame at a time faster, since its maps then stay in the cache.
        together = 1 if attended.device.type == "cpu" and not self.training else frames
        parts = zip(*(x.split(together) for x in (attended, maps[3], maps[2], maps[1])), strict=True)
        return torch.cat([self.decoder(torch.cat([a, self.frame_value(x)], 1), *skips) for a, x, *skips in parts])

    def loss(self, episodes: Episodes, as_printed: bool = False) -> Tensor:
        logits, masks = self(episodes), episodes.query_masks
        return 5 * (cross_entropy if as_printed else offset_cross_entropy)(logits, masks) + iou_loss(logits, masks)


class DomainAgentNetwork(FullAttentionNetwork):
    """The frames attend to the middle one of their clip, the agent, and only that attends to the support."""

    def __init__(self, stem: str, classes: Sequence[str] = ()) -> None:
        super().__init__(stem)
        self.frame_key = conv(1024, KEY_WIDTH)

    def attend(self, features: Tensor, memory: Memory) -> Tensor:
        episodes = len(memory["key"])
        frames = len(features) // episodes
        agents = slice(frames // 2, None, frames)
        queries = self.frame_query(features)
        query, agent_query, agent_key = (
            pooled(maps, episodes) for maps in (queries, queries[agents], self.frame_key(features[agents]))
        )
        return agent_attention(query, agent_query, agent_key, memory)
