"""Online learning: tuning DANet's encoder on the examples of one class, with the attention and decoder fixed."""

import copy
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor, nn

from fewvos.backbones.runtime import Runtime
from fewvos.papers.losses import cross_entropy, iou_loss, offset_cross_entropy
from fewvos.papers.methods.common import RECIPES, require_among, require_at_least
from fewvos.papers.methods.episodic import EpisodicNetwork, mean_region_similarity, upsample_logits
from fewvos.papers.networks.layers import channels_last
from fewvos.papers.networks.resnet import FeatureMaps

SHOTS = 5  # the most examples in one step, so that its cost does not grow with their number
AUTHORS_PASSES, PASSES_PER_CHECK, PAPER_STEPS = 21, 5, 100
BACKGROUND_WEIGHT, WEIGHT_DECAY = 0.1, 5e-4


@dataclass(frozen=True)
class DANetSettings:
    size: str = "auto"  # the canvas: the checkpoint's, unless another is named
    online_learning: bool = False
    # The authors tune stage 3 until the examples are segmented well enough; the paper, the whole encoder for 100 steps.
    recipe: str = "authors"
    online_rate: float = 5e-6  # the paper's
    online_steps: int = 0  # at most; 0 is the recipe's number
    online_target: float = 0.5  # the J on the examples above which the authors' recipe stops, or does not start

    def __post_init__(self) -> None:
        require_among("recipe", self.recipe, RECIPES)
        require_at_least(self, online_rate=0, online_steps=0, online_target=0)

    @property
    def fixed_stages(self) -> int:
        if not self.online_learning:
            return 3
        return 0 if self.recipe == "paper" else 2


# Ours. Only a linear adapter learns there, and a head that matches features passes the authors' target unaided.
ON_DINOV2 = DANetSettings(online_rate=1e-3, online_steps=30, online_target=0.9)


def tuned_weights(
    trained: EpisodicNetwork, maps: FeatureMaps, masks: Tensor, settings: DANetSettings, runtime: Runtime
) -> dict[str, Tensor]:
    """The encoder's changed convolutions after learning from examples with those maps and masks [K, H, W]."""
    with torch.inference_mode(False), torch.enable_grad():
        tuner = _Tuner(trained, maps, masks, settings, runtime)
        if settings.recipe == "paper":
            for step in range(settings.online_steps or PAPER_STEPS):
                tuner.step(step)
        elif tuner.initial_score() <= settings.online_target:
            scores = []
            for step in range(settings.online_steps or AUTHORS_PASSES * tuner.shots):
                scores.append(tuner.step(step))
                if (step + 1) % (PASSES_PER_CHECK * tuner.shots) == tuner.shots:  # after passes 1, 6, 11, ...
                    if fmean(scores) > settings.online_target:
                        break
                    scores.clear()
        else:
            return {}
    return {name: weight.detach() for name, weight in tuner.weights.items()}


class _Tuner:
    def __init__(
        self, trained: EpisodicNetwork, maps: FeatureMaps, masks: Tensor, settings: DANetSettings, runtime: Runtime
    ) -> None:
        self.network = channels_last(copy.deepcopy(trained), runtime.device).requires_grad_(False)
        self.maps, self.masks = {stage: tensor.float() for stage, tensor in maps.items()}, masks
        self.shots = min(len(masks), SHOTS)
        self.as_printed = settings.recipe == "paper"
        for stage in range(settings.fixed_stages + 1, 4):
            for layer in self.network.encoder.stage(stage).modules():
                if isinstance(layer, nn.Conv2d):
                    layer.requires_grad_()
        self.weights = {name: weight for name, weight in self.network.named_parameters() if weight.requires_grad}
        self.optimiser = torch.optim.Adam(self.weights.values(), settings.online_rate, weight_decay=WEIGHT_DECAY)
        self.precision = torch.autocast(runtime.device.type, torch.bfloat16, enabled=runtime.dtype == torch.bfloat16)

    @torch.no_grad()
    def initial_score(self) -> float:
        """The mean J of the examples, segmented as a clip with themselves as the support."""
        starts = range(0, len(self.masks), self.shots)
        return fmean(mean_region_similarity(*self._segment(start, self.shots)) for start in starts)

    def step(self, number: int) -> float:
        """Learn from one example as the query, against a support that includes it. Returns its J."""
        logits, masks = self._segment(number, 1)
        if self.as_printed:
            loss = cross_entropy(logits, masks)
        else:
            loss = offset_cross_entropy(logits, masks, BACKGROUND_WEIGHT) + iou_loss(logits, masks)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return mean_region_similarity(logits, masks)

    def _segment(self, start: int, frames: int) -> tuple[Tensor, Tensor]:
        chosen = [(start + offset) % len(self.masks) for offset in range(self.shots)]
        masks = self.masks[chosen]
        with self.precision:
            support = self.network.encoder({stage: tensor[chosen] for stage, tensor in self.maps.items()})
            query = {stage: tensor[:frames] for stage, tensor in support.items()}
            logits = self.network.segment(query, self.network.encode_support(support, masks[None]))
        return upsample_logits(logits, masks.shape, self.network.encoder.align_corners), masks[:frames]
