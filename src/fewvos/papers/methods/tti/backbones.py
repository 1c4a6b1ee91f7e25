"""The frozen networks whose features TTI classifies, behind one interface."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.dinov2 import PATCH, load_dinov2
from fewvos.backbones.runtime import Runtime
from fewvos.media.resizing import grid_for
from fewvos.papers.methods.tti.settings import TTISettings
from fewvos.papers.networks.canvas import LETTERBOX, Canvas
from fewvos.papers.networks.checkpoints import digest, load_checkpoint
from fewvos.papers.networks.layers import for_inference, network_input
from fewvos.papers.networks.pspnet import PSPNet
from fewvos.papers.networks.resnet import STANDARD_STEM_WEIGHTS, ResNet50, imagenet_weights, stem_of
from fewvos.records import VOID, Labels, Picture


class Backbone(Protocol):
    name: str  # equal names give equal features
    align_corners: bool  # whether the corner features lie on the corner pixels, or half a cell inside
    recipe: str  # the one that suits its features
    trained_classes: tuple[str, ...]

    def features(self, picture: Picture) -> Tensor:
        """[h, w, C]."""

    def layout(self, height: int, width: int) -> tuple[Tensor, tuple[slice, slice]]:
        """Which pixels [H, W] of the network's input count, and the box there that a picture of that size covers."""

    def soft_labels(self, mask: Labels, grid: tuple[int, ...], by_area: bool) -> Tensor:
        """How much [2, h, w] of each feature's cell is background, and how much is the class."""


class Dinov2Backbone:
    """DINOv2, on the whole picture at its own aspect ratio."""

    align_corners, recipe = False, "paper"
    trained_classes: tuple[str, ...] = ()

    def __init__(self, settings: TTISettings, folder: str | None, runtime: Runtime) -> None:
        self.name = f"facebook/{settings.backbone} at {settings.tokens} tokens"
        self._network = load_dinov2(runtime, f"facebook/{settings.backbone}", folder)
        self._tokens = settings.tokens

    def features(self, picture: Picture) -> Tensor:
        return self._network.tokens(picture, grid_for(picture.shape[0], picture.shape[1], self._tokens))

    def layout(self, height: int, width: int) -> tuple[Tensor, tuple[slice, slice]]:
        rows, columns = grid_for(height, width, self._tokens)
        return torch.ones(rows * PATCH, columns * PATCH, dtype=torch.bool), (slice(None), slice(None))

    def soft_labels(self, mask: Labels, grid: tuple[int, ...], by_area: bool) -> Tensor:
        return _soft_labels(mask, grid, "area")  # the nearest pixel would be a patch's corner


class ResNetBackbone:
    """PSPNet from a checkpoint, or an ImageNet ResNet-50, on the papers' canvas."""

    align_corners, recipe = True, "authors"

    def __init__(self, settings: TTISettings, weights: str | None, runtime: Runtime) -> None:
        self._runtime = runtime
        self._network: PSPNet | ResNet50
        if weights and not Path(weights).is_dir():
            path = Path(weights).resolve()
            self._network, name, size, self.trained_classes = _pspnet(
                path, path.exists() and path.stat().st_mtime_ns, runtime
            )
        else:
            self._network = _imagenet_resnet(weights, runtime)
            name, size, self.trained_classes = STANDARD_STEM_WEIGHTS, LETTERBOX, ()
        size = size if settings.size == "auto" else settings.size
        self.name, self._canvas = f"{name} at {size}", Canvas.parse(size)

    def features(self, picture: Picture) -> Tensor:
        found = self._network({0: network_input([self._canvas.picture(picture)], self._runtime)})
        return (found if isinstance(found, Tensor) else found[4])[0].permute(1, 2, 0)

    def layout(self, height: int, width: int) -> tuple[Tensor, tuple[slice, slice]]:
        valid = self._canvas.labels(np.zeros((height, width), np.uint8)) != VOID
        return torch.from_numpy(valid), self._canvas.box(height, width)

    def soft_labels(self, mask: Labels, grid: tuple[int, ...], by_area: bool) -> Tensor:
        return _soft_labels(self._canvas.labels(mask), grid, "area" if by_area else "nearest")


def load_backbone(settings: TTISettings, weights: str | None, runtime: Runtime) -> Backbone:
    """`weights` is a PSPNet checkpoint, or a folder that holds the pretrained network that the settings name."""
    if settings.backbone == "resnet50" or (weights and not Path(weights).is_dir()):
        return ResNetBackbone(settings, weights, runtime)
    return Dinov2Backbone(settings, weights, runtime)


@lru_cache(2)  # the variants of an ablation share one
def _pspnet(path: Path, changed: int, runtime: Runtime) -> tuple[PSPNet, str, str, tuple[str, ...]]:
    checkpoint = load_checkpoint(path, "pspnet")
    network = for_inference(checkpoint.build(PSPNet), runtime)
    return network, f"pspnet {digest(checkpoint.tensors)}", checkpoint.size, checkpoint.classes


@cache
def _imagenet_resnet(folder: str | None, runtime: Runtime) -> ResNet50:
    tensors = imagenet_weights(folder=folder)
    network = ResNet50(stem_of(tensors))
    network.load_pretrained(tensors)
    return for_inference(network, runtime)


def _soft_labels(mask: Labels, grid: tuple[int, ...], mode: str) -> Tensor:
    return F.interpolate(torch.from_numpy(np.stack([mask == 0, mask == 1]))[None].float(), grid, mode=mode)[0]
