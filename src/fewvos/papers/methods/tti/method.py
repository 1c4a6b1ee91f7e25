"""TTI and its baselines as methods: examples become a pooled support, and each chunk of video is one problem."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.runtime import Runtime
from fewvos.methods.protocol import Choice, Chunking, OnProgress, ignore_progress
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
from fewvos.papers.methods.tti.backbones import load_backbone
from fewvos.papers.methods.tti.classifiers import Query, Support
from fewvos.papers.methods.tti.settings import TTISettings
from fewvos.papers.methods.tti.solver import solve
from fewvos.records import Estimate, ExampleSet, Frame, Labels, Picture


@dataclass(frozen=True)
class EncodedFrame:
    features: Tensor  # [h, w, C], unit length
    shape: tuple[int, ...]  # of the frame


class TTI:
    defaults = TTISettings()

    def __init__(self, choice: Choice, runtime: Runtime) -> None:
        self.settings = chosen_settings(choice, self.defaults)
        self.chunking = Chunking(1 if choice.live else self.settings.chunk or sys.maxsize)
        self._backbone = load_backbone(self.settings, choice.weights, runtime)
        if self.settings.recipe == "auto":
            self.settings = replace(self.settings, recipe=self._backbone.recipe)
        self._device = runtime.device
        self._dtype = torch.float32 if runtime.dtype == torch.float16 else runtime.dtype  # gradients would underflow
        self._features = torch.empty(0)  # of all examples' positions, [M, C]
        self._classes: list[dict[str, Tensor]] = []
        self.encoder_key = self.fit_key = f"tti: {self._backbone.name}"
        self.trained_classes = self._backbone.trained_classes

    @property
    def description(self) -> Mapping[str, Any]:
        return asdict(self.settings) | {"backbone": self._backbone.name}

    def fit(self, examples: ExampleSet, on_progress: OnProgress = ignore_progress) -> None:
        features = [self._unit_features(example.image) for example in with_progress(examples.examples, on_progress)]
        self._features = torch.cat([maps.flatten(0, 1) for maps in features])
        grids = [tuple(maps.shape[:2]) for maps in features]
        self._classes = [
            self._label_positions([class_mask(example, label) for example in examples.examples], grids, name)
            if is_labelled(examples, label)
            else {}
            for label, name in enumerate(examples.classes, 1)
        ]

    def state(self) -> dict[str, Tensor]:
        return merge_state(self._classes) | {"features": self._features.cpu()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        placed = {name: tensor.to(self._device) for name, tensor in state.items()}
        self._features = placed.pop("features").to(self._dtype)
        self._classes = split_state(placed)

    def encode(self, frame: Frame) -> EncodedFrame:
        return EncodedFrame(self._unit_features(frame.image), frame.image.shape)

    def predict(self, window: Sequence[EncodedFrame], wanted: slice) -> Iterator[Estimate]:
        shape = window[0].shape
        valid, (rows, columns) = self._backbone.layout(*shape[:2])
        features = torch.stack([frame.features for frame in window])
        query = Query(features, valid.to(self._device), self._backbone.align_corners)
        logits = torch.stack([self._solve(support_labels, query) for support_labels in self._classes], 1)
        for frame in logits[wanted]:
            yield logits_to_estimate(query.upsample(frame)[:, rows, columns], shape)

    def _unit_features(self, picture: Picture) -> Tensor:
        return F.normalize(self._backbone.features(picture).float(), dim=-1).to(self._dtype)

    def _label_positions(
        self, masks: Sequence[Labels], grids: Sequence[tuple[int, ...]], name: str
    ) -> dict[str, Tensor]:
        for by_area in (False, True):  # a small object can fall between the pixels that the papers sample
            soft_labels = [
                self._backbone.soft_labels(*pair, by_area).flatten(1) for pair in zip(masks, grids, strict=True)
            ]
            background, foreground = torch.cat(soft_labels, 1)
            if foreground.any():
                positions = (background + foreground).nonzero()[:, 0]
                support_labels = {
                    "places": positions,
                    "foreground": (foreground / (background + foreground))[positions],
                    "shots": torch.tensor(sum(bool(shot.any()) for shot in soft_labels)),
                }
                return {key: tensor.to(self._device) for key, tensor in support_labels.items()}
        raise class_too_small_error(name)

    def _solve(self, support_labels: Mapping[str, Tensor], query: Query) -> Tensor:
        if not support_labels:
            return torch.full(query.features.shape[:2], ABSENT_LOGIT, device=self._device)
        support = Support(
            self._features[support_labels["places"]], support_labels["foreground"], int(support_labels["shots"])
        )
        return solve(support, query, self.settings)


class RePRI(TTI):
    defaults = TTISettings(global_term=False, local_term=False, keyframe=False)


class NaiveTemporal(TTI):
    defaults = TTISettings(global_term=False, local_term=False, keyframe=False, shared_weights=True)
