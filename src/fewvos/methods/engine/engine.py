"""Kernel ridge regression on DINOv2 patches, on every fourth frame."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.methods.protocol import Choice, Chunking
from fewvos.networks.dinov2 import load_dinov2
from fewvos.networks.resizing import grid_for, resized
from fewvos.networks.runtime import Runtime
from fewvos.records import Estimate, ExampleSet, Frame, Picture

Encoded = tuple[Picture, tuple[int, int]]


class Engine:
    def __init__(self, choice: Choice, runtime: Runtime) -> None:
        self.backbone = load_dinov2(runtime, folder=choice.weights)
        self.chunking = Chunking(1) if choice.live else Chunking(16, after=1)
        self.encoder_key = "engine"
        self.description: Mapping[str, Any] = {"backbone": "facebook/dinov2-small"}

    def fit(self, examples: ExampleSet) -> None:
        features, shares = [], []
        for example in examples.examples:
            tokens = F.normalize(self.backbone.tokens(example.image), dim=-1).cpu()
            masks = torch.stack([torch.from_numpy(example.labels == n + 1) for n in range(len(examples.classes))])
            features.append(tokens.flatten(0, 1))
            shares.append(F.adaptive_avg_pool2d(masks.float(), tokens.shape[:2]).flatten(1).T)
        step = 1 + sum(map(len, features)) // 1500
        self.patches, targets = torch.cat(features)[::step].contiguous(), torch.cat(shares)[::step]
        kernel = (1.5 * (self.patches @ self.patches.T - 1)).exp()
        self.weights = torch.linalg.solve(kernel + 0.1 * torch.eye(len(kernel)), targets).contiguous()

    def state(self) -> dict[str, Tensor]:
        return {"patches": self.patches, "weights": self.weights}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.patches, self.weights = state["patches"], state["weights"]

    def encode(self, frame: Frame) -> Encoded:
        height, width = frame.image.shape[:2]
        rows, columns = grid_for(height, width)
        return resized(frame.image, 14 * rows, 14 * columns), (width, height)

    def predict(self, window: Sequence[Encoded], wanted: slice) -> Iterable[Estimate]:
        for number, (picture, size) in enumerate(window[wanted]):
            if number % 4 == 0:
                tokens = F.normalize(self.backbone.tokens(picture), dim=-1).cpu()
                scores = ((1.5 * (tokens @ self.patches.T - 1)).exp() @ self.weights).permute(2, 0, 1).numpy()
                presence = tuple(float(np.clip(plane.max(), 0, 1)) for plane in scores)
                planes = [np.full(size[::-1], 0.35, np.float32), *(cv2.resize(plane, size) for plane in scores)]
                labels = np.argmax(planes, 0).astype(np.uint8)
            yield Estimate(labels, presence)
