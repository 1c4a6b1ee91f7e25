"""The base class of meta-learned (episodic) networks, and the method that runs any of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fewvos.backbones.runtime import Runtime
from fewvos.backbones.weights import stored_file, weights_identity
from fewvos.errors import FewvosError
from fewvos.methods.protocol import Choice, Chunking, OnProgress, ignore_progress
from fewvos.metrics import region_similarity
from fewvos.papers.losses import cross_entropy
from fewvos.papers.methods.common import (
    ABSENT_LOGIT,
    chosen_settings,
    class_mask,
    class_too_small_error,
    is_labelled,
    logits_to_estimate,
    merge_state,
    split_state,
    with_progress,
)
from fewvos.papers.networks.canvas import Canvas
from fewvos.papers.networks.checkpoints import digest, load_checkpoint
from fewvos.papers.networks.dinov2_encoder import DINOV2, Dinov2Encoder
from fewvos.papers.networks.layers import bilinear, for_inference
from fewvos.papers.networks.resnet import FeatureMaps, ResNet50
from fewvos.records import VOID, Estimate, ExampleSet, Frame, Picture

Memory: TypeAlias = dict[str, Tensor]  # what a network keeps of a support set: a row for each episode


@dataclass(frozen=True)
class EpisodeBatch:
    """B episodes of K support pictures and T query frames. The encoder's earlier stages may be done already."""

    support: FeatureMaps  # [B × K, C, h, w]
    support_masks: Tensor  # [B, K, H, W]: 0, 1 or VOID
    query: FeatureMaps  # [B × T, C, h, w]
    query_masks: Tensor  # [B × T, H, W]
    query_labels: Tensor  # [B × T, H, W], with every base class


class EpisodicNetwork(nn.Module, ABC):
    """Built as `TheNetwork(stem, base_classes)`. Its methods run whichever stages of the encoder `maps` lacks."""

    encoder: ResNet50 | Dinov2Encoder
    used_stages: ClassVar[tuple[int, ...]]  # the stages whose maps it uses
    frozen_stages: ClassVar[int]  # those that training leaves alone
    frozen_norms: ClassVar[bool] = False  # whether it also leaves the other stages' batch norms alone
    chunk_length: ClassVar[int] = 1  # the frames that are segmented together
    learns_background: ClassVar[bool] = False  # whether an example without the class teaches it anything

    @abstractmethod
    def encode_support(self, maps: FeatureMaps, masks: Tensor) -> Memory:
        """Reduce support maps [B × K, C, h, w] and masks [B, K, H, W] to all that `segment` needs of them."""

    @abstractmethod
    def segment(self, maps: FeatureMaps, memory: Memory) -> Tensor:
        """Query maps [B × T, C, h, w] to foreground logits [B × T, 1, h', w']."""

    def loss(self, episodes: EpisodeBatch, as_printed: bool = False) -> Tensor:
        return cross_entropy(self(episodes), episodes.query_masks)

    def forward(self, episodes: EpisodeBatch) -> Tensor:
        """The query's logits at full size, [B × T, H, W]."""
        logits = self.segment(episodes.query, self.encode_support(episodes.support, episodes.support_masks))
        return upsample_logits(logits, episodes.query_masks.shape, self.encoder.align_corners)

    def encode(self, pictures: Tensor, depth: int, runtime: Runtime) -> FeatureMaps:
        """Run the first stages on uint8 pictures [N, H, W, 3], and keep only the maps that are still needed."""
        maps = self.encoder(self.encoder.inputs(pictures, runtime), depth)
        return {stage: maps[stage] for stage in maps if stage in self.used_stages or stage == depth}

    def rate_factor(self, parameter: str) -> float:
        """How many times the recipe's learning rate the parameter with that name gets."""
        return 1.0


def upsample_logits(logits: Tensor, shape: Sequence[int], align_corners: bool = True) -> Tensor:
    """[N, 1, h, w] to float32 [N, H, W], the last two sides of `shape`."""
    return bilinear(logits.float(), shape[-2:], align_corners)[:, 0]


def mean_region_similarity(logits: Tensor, masks: Tensor) -> float:
    """The mean J of logits [N, H, W] against masks [N, H, W]."""
    predicted, truth = ((logits > 0) & (masks != VOID)).cpu().numpy(), (masks == 1).cpu().numpy()
    return fmean(map(region_similarity, predicted, truth))


def log_odds(logits: Tensor) -> Tensor:
    """Background and foreground logits [N, 2, h, w] to the one logit [N, 1, h, w] that says the same."""
    return logits[:, 1:].float() - logits[:, :1].float()


def mask_weights(masks: Tensor, size: Sequence[int], sample: bool = True) -> Tensor:
    """Boolean [B, K, H, W] to weights [B × K, 1, h, w]. By area, or by sampling unless that misses the object."""
    pixels = masks.flatten(0, 1)[:, None].float()
    if not sample:
        return F.interpolate(pixels, size, mode="area")
    sampled = bilinear(pixels, size)
    return torch.where(sampled.sum((1, 2, 3), keepdim=True) > 0, sampled, F.interpolate(pixels, size, mode="area"))


def flatten_positions(maps: Tensor, episodes: int) -> Tensor:
    """[B × K, C, h, w] to the positions of each episode, [B, K × h × w, C]."""
    return maps.permute(0, 2, 3, 1).reshape(episodes, -1, maps.shape[1])


def concatenate_maps(frames: Sequence[FeatureMaps]) -> FeatureMaps:
    return (
        frames[0] if len(frames) == 1 else {stage: torch.cat([maps[stage] for maps in frames]) for stage in frames[0]}
    )


@dataclass(frozen=True)
class EpisodicSettings:
    size: str = "auto"  # the canvas: the checkpoint's, unless another is named


@dataclass(frozen=True)
class EncodedFrame:
    maps: FeatureMaps
    shape: tuple[int, ...]  # of the frame


class EpisodicMethod:
    """Runs a trained `network_class` on the examples of each class in turn."""

    name: ClassVar[str]
    network_class: ClassVar[type[EpisodicNetwork]]
    defaults: ClassVar[Any] = EpisodicSettings()
    shipped: ClassVar[Path | None] = None  # the checkpoint that is used if none is named

    def __init__(self, choice: Choice, runtime: Runtime) -> None:
        folder = choice.weights if choice.weights and Path(choice.weights).is_dir() else None  # of pretrained networks
        path = Path(choice.weights) if choice.weights and not folder else self.shipped
        if path is None:
            raise FewvosError(
                f"{self.name} needs trained weights: pass --weights FILE from `fewvos train {self.name}`."
            )
        if folder and not stored_file(DINOV2, folder=folder):
            raise FewvosError(f"{folder} is a folder without dinov2-small. Name a checkpoint's file with --weights.")
        checkpoint = load_checkpoint(path, self.name)
        self.settings = chosen_settings(choice, self.defaults_for(checkpoint.stem))
        self.trained = checkpoint.build(self.network_class)
        if isinstance(self.trained.encoder, Dinov2Encoder):
            self.trained.encoder.folder = folder
        self.network, self.runtime = for_inference(self.trained, runtime), runtime
        self.canvas = Canvas.parse(checkpoint.size if self.settings.size == "auto" else self.settings.size)
        self.chunking = Chunking(1 if choice.live else self.network.chunk_length)
        self.trained_classes = checkpoint.classes
        self.description = asdict(self.settings) | {"weights": digest(checkpoint.tensors)} | asdict(self.canvas)
        encoder = self.trained.encoder
        stages = (self.shared_stages, self.network.used_stages, encoder.last_relu)
        if isinstance(encoder, Dinov2Encoder):
            self.description["backbone"] = f"{DINOV2} {weights_identity(DINOV2, folder)}"
        backbone = self.description.get("backbone", "resnet50")
        self.encoder_key = f"{backbone} {digest(encoder.state_dict())} {stages} {self.canvas}"
        self._classes: list[dict[str, Tensor]] = []

    def defaults_for(self, stem: str) -> Any:
        """The default settings for a checkpoint with that encoder."""
        return self.defaults

    def canvas_for(self, shapes: Sequence[tuple[int, ...]]) -> Canvas:
        """The one canvas for pictures of those shapes. DINOv2 takes any shape, so it gets the median one."""
        if not isinstance(self.network.encoder, Dinov2Encoder):
            return self.canvas
        return self.canvas.in_patches(*sorted(shapes, key=lambda shape: shape[0] / shape[1])[len(shapes) // 2][:2])

    @property
    def shared_stages(self) -> int:
        """The stages of the encoder that are the same for every class."""
        return self.network.encoder.stages

    def fit(self, examples: ExampleSet, on_progress: OnProgress = ignore_progress) -> None:
        canvas = self.canvas_for([example.image.shape for example in examples.examples])
        encoded = [self._maps(each.image, canvas) for each in with_progress(examples.examples, on_progress, end=0.5)]
        classes: list[dict[str, Tensor]] = [{} for _ in examples.classes]
        for label, name in enumerate(with_progress(examples.classes, on_progress, start=0.5), 1):
            if not is_labelled(examples, label):
                continue
            masks = np.stack([canvas.labels(class_mask(example, label)) for example in examples.examples])
            if not (masks == 1).any():
                raise class_too_small_error(name)
            informative = (masks != VOID if self.network.learns_background else masks == 1).any((1, 2))
            maps = concatenate_maps([encoded[number] for number in informative.nonzero()[0]])
            classes[label - 1] = self.fit_class(maps, torch.from_numpy(masks[informative]).to(self.runtime.device))
        self.restore(merge_state(classes))

    def fit_class(self, maps: FeatureMaps, masks: Tensor) -> dict[str, Tensor]:
        """What to keep of one class's examples: their maps [K, C, h, w] and masks [K, H, W]."""
        return self.network.encode_support(maps, masks[None])

    def segment_class(self, maps: FeatureMaps, number: int) -> Tensor:
        return self.network.segment(maps, self._classes[number])

    def state(self) -> dict[str, Tensor]:
        return merge_state(self._classes)

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self._classes = split_state({name: tensor.to(self.runtime.device) for name, tensor in state.items()})

    def encode(self, frame: Frame) -> EncodedFrame:
        return EncodedFrame(self._maps(frame.image, self.canvas_for([frame.image.shape])), frame.image.shape)

    def predict(self, window: Sequence[EncodedFrame], wanted: slice) -> Iterator[Estimate]:
        maps, shape = concatenate_maps([frame.maps for frame in window]), window[0].shape
        canvas, aligned = self.canvas_for([shape]), self.network.encoder.align_corners
        rows, columns = canvas.box(*shape[:2])
        logits = torch.full((len(window), len(self._classes), *canvas.shape), ABSENT_LOGIT, device=self.runtime.device)
        for number, fitted in enumerate(self._classes):
            if fitted:
                logits[:, number] = upsample_logits(self.segment_class(maps, number), canvas.shape, aligned)
        for frame in logits[wanted]:
            yield logits_to_estimate(frame[:, rows, columns], shape)

    def _maps(self, picture: Picture, canvas: Canvas) -> FeatureMaps:
        return self.network.encode(torch.from_numpy(canvas.picture(picture))[None], self.shared_stages, self.runtime)
