"""PMMs (Yang et al., 2020): mixtures of foreground and background prototypes, found by expectation-maximisation."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.papers.methods.episodic import (
    EpisodicMethod,
    EpisodicNetwork,
    Memory,
    flatten_positions,
    log_odds,
    mask_weights,
)
from fewvos.papers.networks.layers import conv, conv_norm_relu
from fewvos.papers.networks.resnet import FeatureMaps, ResNet50

WIDTH, PROTOTYPES, ROUNDS, CONCENTRATION = 256, 3, 10, 20


def _residual(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.ReLU(), conv(inputs, WIDTH), nn.ReLU(), conv(WIDTH, WIDTH))


def _branch(inputs: int, size: int, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, WIDTH, size, dilation=dilation), nn.ReLU(), nn.Dropout2d(0.5))


class PrototypeMixtureNetwork(EpisodicNetwork):
    used_stages, frozen_stages, frozen_norms = (2, 3), 0, True
    learns_background = True
    start: Tensor

    def __init__(self, stem: str, classes: Sequence[str] = ()) -> None:
        super().__init__()
        self.encoder = ResNet50(stem, 3)
        self.register_buffer("start", F.normalize(torch.randn(PROTOTYPES, WIDTH)))  # saved, so that results repeat
        self.reduce = conv_norm_relu(1536, WIDTH, dilation=2)
        self.match, self.mix = conv_norm_relu(2 * WIDTH, WIDTH, dilation=2), conv_norm_relu(WIDTH, WIDTH)
        self.blocks = nn.ModuleList(_residual(inputs) for inputs in (WIDTH + 2, WIDTH, WIDTH))
        self.whole = _branch(WIDTH, 1)
        self.pyramid = nn.ModuleList([_branch(WIDTH, 1), *(_branch(WIDTH, 3, dilation) for dilation in (6, 12, 18))])
        self.head = nn.Sequential(_branch(5 * WIDTH, 1), conv(WIDTH, 2, 1))

    @torch.no_grad()
    def encode_support(self, maps: FeatureMaps, masks: Tensor) -> Memory:
        features = self._features(maps)
        masked = [
            flatten_positions(features * mask_weights(masks == label, features.shape[-2:]), len(masks))
            for label in (0, 1)
        ]
        return {"prototypes": torch.stack([self._mixture(positions) for positions in masked], 1)}  # [B, 2, 3, 256]

    def segment(self, maps: FeatureMaps, memory: Memory) -> Tensor:
        query = self._features(maps)
        prototypes = memory["prototypes"].repeat_interleave(len(query) // len(memory["prototypes"]), 0)
        scores = torch.einsum("nchw,npc->nphw", query.detach().float(), prototypes.flatten(1, 2))
        probability = scores.softmax(1).unflatten(1, (2, PROTOTYPES)).sum(2).to(query.dtype)
        tiles = (
            prototype[..., None, None].expand_as(query) for prototype in prototypes[:, 1].to(query.dtype).unbind(1)
        )
        x = self.mix(sum(self.match(torch.cat([query, tile], 1)) for tile in tiles))
        x = x + self.blocks[0](torch.cat([x, probability], 1))
        for block in self.blocks[1:]:
            x = x + block(x)
        whole = self.whole(x.mean((2, 3), keepdim=True)).expand_as(x)
        return log_odds(self.head(torch.cat([whole, *(branch(x) for branch in self.pyramid)], 1)))

    def rate_factor(self, parameter: str) -> float:
        return 1 if parameter.startswith("encoder.") else 20 if parameter.endswith("bias") else 10

    def _features(self, maps: FeatureMaps) -> Tensor:
        maps = self.encoder(maps)
        return self.reduce(torch.cat([maps[2], maps[3]], 1))

    def _mixture(self, positions: Tensor) -> Tensor:
        """Masked features [B, M, 256] to unit prototypes [B, 3, 256]."""
        means = self.start.float().expand(len(positions), -1, -1)
        with torch.autocast(positions.device.type, enabled=False):
            for _ in range(ROUNDS):
                assignment = (CONCENTRATION * means @ positions.mT).softmax(1)
                means = F.normalize(assignment @ positions, dim=2)
        return means


class PMMs(EpisodicMethod):
    name, network_class = "pmms", PrototypeMixtureNetwork
