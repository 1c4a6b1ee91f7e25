"""Synthetic clips, in which objects of several classes are pasted on one photograph and moved (copy-paste).

A query that always holds a second object cannot be solved by marking "the main object", so a network that is trained
on these has to use its examples.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.papers.datasets.clips import ClipDataset, LabelledClip
from fewvos.records import Labels, Picture

NATIVE_SIZES, PASTED_SIZES = (0.3, 0.9), (0.25, 0.65)  # an object's longer side, as a share of the picture's
SPACING = 0.25  # of a centre from the picture's centre: objects often touch, and seldom hide each other
MAX_SHIFT, MAX_ROTATION = 0.04, 4.0  # at most, from one frame to the next: a share of the picture, and degrees


@dataclass(frozen=True)
class Cutout:
    """The largest region of one class in one labelled frame."""

    clip: LabelledClip
    frame: int
    name: str


@dataclass(frozen=True)
class Layer:
    """Where a cutout lies in the first frame, and how it moves. Lengths are shares of the picture."""

    cutout: Cutout
    size: float
    centre: tuple[float, float]
    mirrored: bool
    shift: tuple[float, float]
    rotation: float


class CompositeClip(LabelledClip):
    """The first layer brings its whole photograph as the background. The others are cut out."""

    def __init__(self, name: str, layers: Sequence[Layer], frames: int, shape: tuple[int, int]) -> None:
        background = layers[0].cutout
        super().__init__(name, [background.clip.pictures[background.frame]] * frames)
        self.layers, self.shape = layers, shape

    @cached_property
    def class_frames(self) -> Mapping[str, Sequence[int]]:
        return {layer.cutout.name: range(len(self)) for layer in self.layers}

    @property
    def files(self) -> Iterable[Path]:
        return [file for layer in self.layers for file in layer.cutout.clip.files]

    def origins(self, name: str) -> set[LabelledClip]:
        """The clips from which it may show that class."""
        return {layer.cutout.clip for layer in self.layers if name in layer.cutout.clip.class_frames}

    def picture(self, frame: int) -> Picture:
        picture = self._warp(_read_cutout(self.layers[0].cutout)[0], self.layers[0], frame)
        for layer in self.layers[1:]:
            pixels, region = (self._warp(part, layer, frame) for part in _read_cutout(layer.cutout))
            alpha = region.astype(np.float32) / 255
            picture = np.asarray(cv2.blendLinear(pixels, picture, alpha, 1 - alpha))
        return picture

    def labels(self, frame: int, classes: Sequence[str]) -> Labels:
        background, *pasted = self.layers
        cutout = background.cutout
        labels = self._warp(cutout.clip.labels(cutout.frame, classes), background, frame, cv2.INTER_NEAREST)
        for layer in pasted:
            name = layer.cutout.name
            covered = self._warp(_read_cutout(layer.cutout)[1], layer, frame) > 127
            labels[covered] = classes.index(name) + 1 if name in classes else 0
        return labels

    def _warp(self, pixels: Picture, layer: Layer, frame: int, interpolation: int = cv2.INTER_LINEAR) -> Picture:
        border = cv2.BORDER_REFLECT if layer is self.layers[0] else cv2.BORDER_CONSTANT
        matrix = self._placement(layer, frame)
        return np.asarray(cv2.warpAffine(pixels, matrix, self.shape[::-1], flags=interpolation, borderMode=border))

    def _placement(self, layer: Layer, frame: int) -> NDArray[np.float64]:
        """The affine map [2, 3] from the cutout's pixels to the frame's."""
        region, sides = _read_cutout(layer.cutout)[1], np.array(self.shape[::-1])
        left, top, width, height = cv2.boundingRect(region)
        scale = layer.size * np.sqrt(sides.prod()) / max(width, height, 1)
        if layer is self.layers[0]:  # the background should not need much reflecting to fill the frame
            scale = max(scale, *(0.9 * sides / region.shape[::-1]))
        linear = cv2.getRotationMatrix2D((0, 0), frame * layer.rotation, scale)[:, :2] * [
            -1 if layer.mirrored else 1,
            1,
        ]
        centre = (np.array(layer.centre) + frame * np.array(layer.shift)) * sides
        return np.column_stack([linear, centre - linear @ [left + width / 2, top + height / 2]])


def composite_clips(
    data: ClipDataset, classes: Sequence[str], *, count: int, frames: int, shape: tuple[int, int]
) -> list[CompositeClip]:
    """Clips of two or three of those classes each. A clip depends only on the data and its number."""
    shown = [(clip, name) for name in classes for clip in data.clips_by_class[name]]
    clips = []
    for number in range(count if shown else 0):
        random = Random(f"composite {number}")
        cutouts: list[Cutout] = []
        for _ in range(random.choice((2, 2, 3))):
            taken = {cutout.name for cutout in cutouts}
            if left := [pair for pair in shown if pair[1] not in taken]:
                clip, name = random.choice(left)
                cutouts.append(Cutout(clip, random.choice(clip.class_frames[name]), name))
        clips.append(CompositeClip(f"composite {number}", _random_layers(cutouts, random), frames, shape))
    return clips


def _random_layers(cutouts: Sequence[Cutout], random: Random) -> list[Layer]:
    """The objects stand on a circle round the picture's centre."""
    start = random.uniform(0, 2 * np.pi)
    layers = []
    for number, cutout in enumerate(cutouts):
        angle, radius = start + 2 * np.pi * number / len(cutouts), SPACING * random.uniform(0.6, 1.2)
        layers.append(
            Layer(
                cutout,
                size=random.uniform(*(PASTED_SIZES if number else NATIVE_SIZES)),
                centre=(0.5 + radius * np.cos(angle), 0.5 + radius * np.sin(angle)),
                mirrored=random.random() < 0.5,
                shift=(random.uniform(-MAX_SHIFT, MAX_SHIFT), random.uniform(-MAX_SHIFT, MAX_SHIFT)),
                rotation=random.uniform(-MAX_ROTATION, MAX_ROTATION),
            )
        )
    return layers


@lru_cache(256)
def _read_cutout(cutout: Cutout) -> tuple[Picture, Labels]:
    """The picture, and the region as 0 and 255."""
    example = cutout.clip.example(cutout.frame, [cutout.name])
    _, parts, statistics, _ = cv2.connectedComponentsWithStats((example.labels == 1).view(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]
    return example.image, (parts == 1 + (areas.argmax() if len(areas) else 0)) * np.uint8(255)
