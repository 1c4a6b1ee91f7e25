"""DANet and its baselines as methods. With online learning, each class has its own tuned stages of the encoder."""

import copy
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from fewvos.papers.methods.danet.network import DomainAgentNetwork, FullAttentionNetwork, PrototypeNetwork
from fewvos.papers.methods.danet.online import ON_DINOV2, DANetSettings, tuned_weights
from fewvos.papers.methods.episodic import EpisodicMethod
from fewvos.papers.networks.dinov2_encoder import DINOV2_STEM, Dinov2Encoder
from fewvos.papers.networks.layers import for_inference
from fewvos.papers.networks.resnet import FeatureMaps, ResNet50


class FAN(EpisodicMethod):
    name, network_class, defaults = "fan", FullAttentionNetwork, DANetSettings()

    def defaults_for(self, stem: str) -> DANetSettings:
        return ON_DINOV2 if stem == DINOV2_STEM else self.defaults

    @property
    def shared_stages(self) -> int:
        return self.settings.fixed_stages

    def fit_class(self, maps: FeatureMaps, masks: Tensor) -> dict[str, Tensor]:
        if not self.settings.online_learning:
            return super().fit_class(maps, masks)
        tuned = tuned_weights(self.trained, maps, masks, self.settings, self.runtime)
        return super().fit_class(self._encoder_with(tuned)(maps), masks) | tuned

    def restore(self, state: Mapping[str, Tensor]) -> None:
        super().restore(state)
        self._encoders = [self._encoder_with(tensors) for tensors in self._classes]

    def segment_class(self, maps: FeatureMaps, number: int) -> Tensor:
        return super().segment_class(self._encoders[number](maps), number)

    def _encoder_with(self, tensors: Mapping[str, Tensor]) -> ResNet50 | Dinov2Encoder:
        tuned = {name.removeprefix("encoder."): tensors[name] for name in tensors if name.startswith("encoder.")}
        if not tuned:
            return self.network.encoder
        encoder = copy.deepcopy(self.trained.encoder)
        encoder.load_state_dict(tuned, strict=False)
        return for_inference(encoder, self.runtime)


class DANet(FAN):
    name, network_class = "danet", DomainAgentNetwork
    shipped = Path(__file__).with_name("dinov2_head.safetensors")  # made by scripts/make_danet_head.py


class Prototype(FAN):
    name, network_class = "prototype", PrototypeNetwork
