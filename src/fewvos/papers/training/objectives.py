"""What the trainer minimises and validates: one objective for base training, and one for every episodic network."""

from collections.abc import Iterable
from functools import partial
from statistics import fmean

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.backbones.runtime import Runtime
from fewvos.errors import FewvosError
from fewvos.methods import method_class
from fewvos.papers.cache import BoundedCache
from fewvos.papers.losses import dense_contrastive_loss, smoothed_cross_entropy
from fewvos.papers.methods.episodic import EpisodeBatch, EpisodicNetwork, concatenate_maps, mean_region_similarity
from fewvos.papers.networks.dinov2_encoder import DINOV2, DINOV2_STEM
from fewvos.papers.networks.layers import bilinear, conv, conv_norm_relu, network_input
from fewvos.papers.networks.pspnet import WIDTH, PSPNet
from fewvos.papers.networks.resnet import FeatureMaps, imagenet_weights, stem_of
from fewvos.papers.training.recipes import Recipe
from fewvos.papers.training.samples import EpisodeSamples, FrameSamples, Sample
from fewvos.records import VOID

CACHED_BYTES = 4_000_000_000  # past this, further pictures are encoded each time


class Objective(nn.Module):
    """Called with a batch, it returns the parts of the loss by name."""

    def __init__(self, network: PSPNet | EpisodicNetwork, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def train(self, mode: bool = True) -> "Objective":
        super().train(mode)
        if self.recipe.encoder_statistics == "fixed":
            self.network.encoder.eval()
        return self

    def parameter_groups(self) -> list[dict[str, object]]:
        """Each has the `factor` by which its learning rate differs from the recipe's."""
        factor_of = getattr(self.network, "rate_factor", lambda name: 1.0)
        groups: dict[float, list[Tensor]] = {}
        for name, parameter in self.named_parameters():
            if parameter.requires_grad:
                groups.setdefault(factor_of(name.removeprefix("network.")), []).append(parameter)
        return [{"params": parameters, "factor": factor} for factor, parameters in groups.items()]


class BaseObjective(Objective):
    """Classifying each pixel among the base classes, and matching the positions of two nearby frames."""

    network: PSPNet
    samples, metric = FrameSamples, "mIoU"

    def __init__(self, network: PSPNet, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        self.projection: nn.Module = nn.Identity()
        if recipe.contrastive_weight and recipe.contrastive_projection:
            width = 1024 if recipe.contrastive_features == "stage3" else WIDTH
            self.projection = nn.Sequential(
                conv_norm_relu(width, width, 1), conv(width, recipe.contrastive_projection, 1)
            )

    def forward(self, batch: Sample) -> dict[str, Tensor]:
        recipe, clips = self.recipe, len(batch["pictures"])
        maps = self.network.encoder({0: _input(batch["pictures"].flatten(0, 1))})
        features = self.network(maps)
        labels = batch["labels"][:, : recipe.frames].flatten(0, 1)
        logits = self.network.classifier(features).unflatten(0, (clips, -1))[:, : recipe.frames].flatten(0, 1)
        logits = bilinear(logits.float(), labels.shape[-2:])
        losses = {"cross_entropy": smoothed_cross_entropy(logits, labels, recipe.label_smoothing)}
        if recipe.contrastive_weight:
            compared = maps[3] if recipe.contrastive_features == "stage3" else features
            compared = compared.unflatten(0, (clips, -1))[:, [0, -1]].flatten(0, 1)
            if recipe.contrastive_pooling:
                compared = F.adaptive_avg_pool2d(compared, recipe.contrastive_pooling)
            first, second = self.projection(compared).unflatten(0, (clips, 2)).unbind(1)
            loss = dense_contrastive_loss(first, second, recipe.contrastive_temperature)
            losses["contrastive"] = recipe.contrastive_weight * loss
        return losses

    def validate(self, batches: Iterable[Sample]) -> float:
        """The mean over the base classes that occur of their pixel-pooled IoU."""
        count = self.network.classifier.out_channels
        confusion = torch.zeros(count, count)
        for batch in batches:
            labels = batch["labels"].flatten(0, 1).long()
            logits = self.network.classifier(self.network({0: _input(batch["pictures"].flatten(0, 1))}))
            pairs = (count * labels + bilinear(logits.float(), labels.shape[-2:]).argmax(1))[labels != VOID]
            confusion += pairs.bincount(minlength=count**2).view(count, count).cpu()
        true, hits = confusion.sum(1)[1:], confusion.diag()[1:]
        return float((hits / (true + confusion.sum(0)[1:] - hits))[true > 0].mean().nan_to_num())


class EpisodicObjective(Objective):
    network: EpisodicNetwork
    samples, metric = EpisodeSamples, "J"

    def __init__(self, network: EpisodicNetwork, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        for stage in range(1, network.frozen_stages + 1):
            network.encoder.stage(stage).requires_grad_(False)
        for layer in network.encoder.modules():
            if network.frozen_norms and isinstance(layer, nn.BatchNorm2d):
                layer.requires_grad_(False)
        self._cache: BoundedCache[FeatureMaps] = BoundedCache(CACHED_BYTES)

    def forward(self, batch: Sample) -> dict[str, Tensor]:
        return {"episode": self.network.loss(self._episodes(batch), self.recipe.recipe == "paper")}

    def validate(self, batches: Iterable[Sample]) -> float:
        return fmean(mean_region_similarity(self.network(e), e.query_masks) for e in map(self._episodes, batches))

    def _episodes(self, batch: Sample) -> EpisodeBatch:
        labels, shots = batch["labels"], self.recipe.shots
        masks = torch.where(labels == VOID, labels, labels == batch["label"].view(-1, 1, 1, 1))
        support, query = (
            self._maps(batch["pictures"][:, part].flatten(0, 1), batch["keys"][:, part].flatten())
            for part in (slice(shots), slice(shots, None))
        )
        return EpisodeBatch(
            support, masks[:, :shots], query, masks[:, shots:].flatten(0, 1), labels[:, shots:].flatten(0, 1)
        )

    def _maps(self, pictures: Tensor, keys: Tensor) -> FeatureMaps:
        runtime = Runtime(pictures.device, torch.float32)
        if not self.recipe.cache_features:
            return self.network.encoder.inputs(pictures, runtime)
        encode = partial(self.network.encode, depth=self.network.frozen_stages, runtime=runtime)
        pairs = zip(keys.tolist(), pictures.split(1), strict=True)
        return concatenate_maps([self._cache.get(key, partial(encode, picture), _nbytes) for key, picture in pairs])


def create_objective(
    name: str, recipe: Recipe, classes: tuple[str, ...], folder: str | None = None
) -> BaseObjective | EpisodicObjective:
    """A network with a pretrained encoder and a seeded head. `folder` holds the pretrained networks."""
    network_class = PSPNet if name == "pspnet" else method_class(name).network_class
    if recipe.cache_features and not getattr(network_class, "frozen_stages", 0):
        raise FewvosError(f"{name} trains its whole encoder, so its features cannot be cached. Drop --cache-features.")
    torch.manual_seed(recipe.seed)
    if recipe.backbone == DINOV2:
        network = network_class(DINOV2_STEM, classes)
        network.encoder.folder = folder
    else:
        tensors = imagenet_weights(recipe.backbone, folder)
        network = network_class(stem_of(tensors), classes)
        network.encoder.load_pretrained(tensors)
    return BaseObjective(network, recipe) if isinstance(network, PSPNet) else EpisodicObjective(network, recipe)


def _nbytes(maps: FeatureMaps) -> int:
    return sum(tensor.nbytes for tensor in maps.values())


def _input(pictures: Tensor) -> Tensor:
    return network_input(pictures, Runtime(pictures.device, torch.float32))
