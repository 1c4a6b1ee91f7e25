"""PFENet (Tian et al., 2020): a training-free prior mask, and a prototype merged with the query at four scales."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.papers.losses import cross_entropy
from fewvos.papers.methods.episodic import (
    EpisodeBatch,
    EpisodicMethod,
    EpisodicNetwork,
    Memory,
    log_odds,
    mask_weights,
    upsample_logits,
)
from fewvos.papers.networks.layers import bilinear, conv
from fewvos.papers.networks.resnet import FeatureMaps, ResNet50

WIDTH = 256
SCALES = (1, 2, 4, 8)  # divisors of the map's sides: the published grids of 60, 30, 15 and 8, at any aspect ratio


def _layer(inputs: int, size: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, WIDTH, size, bias=False), nn.ReLU())


def _pair() -> nn.Sequential:
    return nn.Sequential(_layer(WIDTH, 3), _layer(WIDTH, 3))


def _head() -> nn.Sequential:
    return nn.Sequential(_layer(WIDTH, 3), nn.Dropout2d(0.1), conv(WIDTH, 2, 1))


class PriorGuidedNetwork(EpisodicNetwork):
    used_stages, frozen_stages = (2, 3, 4), 4

    def __init__(self, stem: str, classes: Sequence[str] = ()) -> None:
        super().__init__()
        self.encoder = ResNet50(stem)
        self.reduce_support, self.reduce_query = (nn.Sequential(_layer(1536), nn.Dropout2d(0.5)) for _ in range(2))
        self.merge = nn.ModuleList(_layer(2 * WIDTH + 1) for _ in SCALES)
        self.pass_down = nn.ModuleList(_layer(2 * WIDTH) for _ in SCALES[1:])
        self.refine = nn.ModuleList(_pair() for _ in SCALES)
        self.scale_heads = nn.ModuleList(_head() for _ in SCALES)
        self.fuse, self.refine_fused, self.head = _layer(len(SCALES) * WIDTH), _pair(), _head()

    def encode_support(self, maps: FeatureMaps, masks: Tensor) -> Memory:
        maps = self.encoder(maps, 3)
        weights = mask_weights(masks == 1, maps[3].shape[-2:])
        reduced = self.reduce_support(torch.cat([maps[2], maps[3]], 1))
        prototypes = (reduced * weights).sum((2, 3)) / weights.sum((2, 3)).clamp_min(1e-6)
        high = self.encoder.stage(4)(maps[3] * weights.to(maps[3].dtype))
        # Masked positions are zero and never the best match, so only as many are kept as the largest mask covers.
        coverage, positions = weights.flatten(1).topk(max(int(weights.count_nonzero((1, 2, 3)).max()), 1))
        kept = high.flatten(2).mT.take_along_dim(positions[..., None], 1) * coverage[..., None]
        return {
            "prototype": prototypes.unflatten(0, masks.shape[:2]).mean(1).to(reduced.dtype),  # [B, 256]
            "places": F.normalize(kept, dim=2).to(high.dtype).unflatten(0, masks.shape[:2]),  # [B, K, M, 2048]
        }

    def segment(self, maps: FeatureMaps, memory: Memory) -> Tensor:
        return self._logits(self._enrich(maps, memory))

    def loss(self, episodes: EpisodeBatch, as_printed: bool = False) -> Tensor:
        scales = self._enrich(episodes.query, self.encode_support(episodes.support, episodes.support_masks))
        outputs = [self._logits(scales), *(log_odds(head(x)) for head, x in zip(self.scale_heads, scales, strict=True))]
        masks = episodes.query_masks
        main, *auxiliary = (cross_entropy(upsample_logits(logits, masks.shape), masks) for logits in outputs)
        return main + torch.stack(auxiliary).mean()

    def _enrich(self, maps: FeatureMaps, memory: Memory) -> list[Tensor]:
        """The feature enrichment module: a map [B × T, 256, h / s, w / s] for each scale s."""
        maps = self.encoder(maps)
        query = self.reduce_query(torch.cat([maps[2], maps[3]], 1))
        prior = _prior(maps[4], memory["places"]).to(query.dtype)
        prototype = memory["prototype"].repeat_interleave(len(query) // len(memory["prototype"]), 0)[..., None, None]
        scales: list[Tensor] = []
        for number, scale in enumerate(SCALES):
            rows, columns = grid = [math.ceil(side / scale) for side in query.shape[-2:]]
            parts = [
                F.adaptive_avg_pool2d(query, (rows, columns)),
                prototype.expand(-1, -1, *grid),
                bilinear(prior, grid),
            ]
            x = self.merge[number](torch.cat(parts, 1))
            if scales:
                x = x + self.pass_down[number - 1](torch.cat([x, bilinear(scales[-1], grid)], 1))
            scales.append(x + self.refine[number](x))
        return scales

    def _logits(self, scales: Sequence[Tensor]) -> Tensor:
        x = self.fuse(torch.cat([bilinear(maps, scales[0].shape[-2:]) for maps in scales], 1))
        return log_odds(self.head(x + self.refine_fused(x)))


def _prior(query: Tensor, support: Tensor) -> Tensor:
    """Each position's best cosine to a shot, stretched over 0..1 in each frame and averaged over the shots.

    Query [B × T, 2048, h, w] and unit support positions [B, K, M, 2048] to [B × T, 1, h, w].
    """
    positions = F.normalize(query.permute(0, 2, 3, 1), dim=3).reshape(len(support), -1, query.shape[1])
    best = torch.stack([(positions @ shot.mT).amax(2).view(len(query), -1) for shot in support.unbind(1)]).float()
    low, high = best.aminmax(dim=2, keepdim=True)
    return ((best - low) / (high - low + 1e-7)).mean(0).view(len(query), 1, *query.shape[-2:])


class PFENet(EpisodicMethod):
    name, network_class = "pfenet", PriorGuidedNetwork
