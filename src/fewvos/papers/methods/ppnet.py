"""PPNet (Liu et al., 2020), without its optional unlabelled images: a prototype for each part, found by k-means."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.papers.losses import cross_entropy, smoothed_cross_entropy
from fewvos.papers.methods.episodic import (
    EpisodeBatch,
    EpisodicMethod,
    EpisodicNetwork,
    Memory,
    flatten_positions,
    log_odds,
    mask_weights,
    upsample_logits,
)
from fewvos.papers.networks.layers import bilinear, conv
from fewvos.papers.networks.resnet import FeatureMaps, ResNet50

PARTS, ROUNDS, CONTEXT_WEIGHT, TEMPERATURE, SEMANTIC_WEIGHT = 5, 10, 0.5, 20, 0.1


class PartAwareNetwork(EpisodicNetwork):
    used_stages, frozen_stages = (4,), 2
    learns_background = True
    start: Tensor

    def __init__(self, stem: str, classes: Sequence[str]) -> None:
        super().__init__()
        self.encoder = ResNet50(stem, last_relu=False)
        self.register_buffer("start", torch.rand(PARTS))  # where among a class's positions k-means starts; saved
        self.semantic = nn.ModuleList(conv(2048, 1 + len(classes), dilation=dilation) for dilation in (6, 12, 18, 24))

    def encode_support(self, maps: FeatureMaps, masks: Tensor) -> Memory:
        features = self.encoder(maps)[4]
        upsampled = bilinear(features, [2 * side for side in features.shape[-2:]])
        parts = []
        for label, source in enumerate((features, upsampled)):
            weights = flatten_positions(mask_weights(masks == label, source.shape[-2:]), len(masks))[..., 0]
            inside = weights > weights.amax(1, keepdim=True) / 2
            episodes = zip(flatten_positions(source, len(masks)), inside, strict=True)
            parts.append(torch.stack([self._parts(positions[chosen].float()) for positions, chosen in episodes]))
        return {"parts": torch.stack(parts, 1)}  # [B, 2, 5, 2048]

    def segment(self, maps: FeatureMaps, memory: Memory) -> Tensor:
        query, parts = self.encoder(maps)[4], memory["parts"]
        with torch.autocast(query.device.type, enabled=False):
            cosine = (
                F.normalize(flatten_positions(query, len(parts)).float(), dim=2)
                @ F.normalize(parts.flatten(1, 2), dim=2).mT
            )
        best = cosine.view(len(query), *query.shape[-2:], 2, PARTS).amax(4).permute(0, 3, 1, 2)
        return log_odds(TEMPERATURE * best)

    def loss(self, episodes: EpisodeBatch, as_printed: bool = False) -> Tensor:
        support, query = self.encoder(episodes.support), self.encoder(episodes.query)
        support_masks, masks = episodes.support_masks, episodes.query_masks
        logits = upsample_logits(self.segment(query, self.encode_support(support, support_masks)), masks.shape)
        predicted = (logits > 0).unflatten(0, (len(support_masks), -1))
        aligned = upsample_logits(self.segment(support, self.encode_support(query, predicted)), masks.shape)
        semantic = bilinear(torch.stack([branch(query[4]) for branch in self.semantic]).sum(0), masks.shape[-2:])
        return (
            cross_entropy(logits, masks)
            + cross_entropy(aligned, support_masks.flatten(0, 1))
            + SEMANTIC_WEIGHT * smoothed_cross_entropy(semantic, episodes.query_labels)
        )

    def rate_factor(self, parameter: str) -> float:
        return 1 if parameter.startswith("encoder.") else 20 if parameter.endswith("bias") else 10

    def _parts(self, positions: Tensor) -> Tensor:
        """One class's features [M, C] to its part prototypes [5, C]. Without any features they are zero."""
        if not len(positions):
            return positions.sum(0).expand(PARTS, -1)
        centres = positions[(self.start.float() * len(positions)).long().clamp_max(len(positions) - 1)]
        with torch.autocast(positions.device.type, enabled=False):
            for rounds_left in reversed(range(ROUNDS)):
                with torch.no_grad():
                    nearest = (centres.square().sum(1) - 2 * positions @ centres.T).argmin(1)
                members = F.one_hot(nearest, PARTS).T.float()
                counts = members.sum(1, keepdim=True)
                means = members @ (positions.detach() if rounds_left else positions) / counts.clamp_min(1)
                centres = torch.where(counts > 0, means, centres)
        return centres + CONTEXT_WEIGHT * positions.mean(0)


class PPNet(EpisodicMethod):
    name, network_class = "ppnet", PartAwareNetwork
