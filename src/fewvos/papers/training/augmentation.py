"""Data augmentation of the published recipes. Its random parameters are drawn once for a group of pictures."""

import math
from collections.abc import Sequence
from random import Random
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.backbones.layers import MEAN
from fewvos.media.resizing import resized
from fewvos.papers.networks.canvas import Canvas
from fewvos.records import VOID, Labels, Picture

Pair: TypeAlias = tuple[Picture, Labels]
MEAN_COLOUR = tuple(255 * value for value in MEAN)


def preprocess(picture: Picture, labels: Labels, style: str, canvas: Canvas) -> Pair:
    """The part that is the same each time. Shrinking first makes the rest cheap."""
    if style == "crop":
        return picture, labels
    if style == "danet" and picture.shape[0] >= picture.shape[1]:
        picture, labels = picture.transpose(1, 0, 2).copy(), labels.T.copy()
    labels = canvas.labels(labels)[canvas.box(*labels.shape)]
    return resized(picture, *labels.shape), labels


def augment(
    pairs: Sequence[Pair], style: str, canvas: Canvas, random: Random, *, mirror: bool, warp_first: bool = False
) -> list[Pair]:
    """Change preprocessed pairs, and lay them on the canvas."""
    if style == "danet":
        pairs = _danet_augmentation(pairs, random, warp_first)
    elif style == "crop":
        pairs = [_random_crop(*pair, canvas, random) for pair in pairs]
    rows = -1 if style == "flips" and random.random() < 0.5 else 1
    flip = (slice(None, None, rows), slice(None, None, -1 if mirror else 1))
    return [(canvas.picture(picture[flip]), canvas.labels(labels[flip])) for picture, labels in pairs]


def _danet_augmentation(pairs: Sequence[Pair], random: Random, warp_first: bool) -> list[Pair]:
    """All pictures but the first are cropped and warped, which gives even a photograph some motion."""
    left, top, right, bottom = (random.uniform(0, 0.1) for _ in range(4))
    affine = _linear_map(random.uniform(0.95, 1.05), random.uniform(-15, 15), shear=random.uniform(-10, 10))
    linear = affine / np.array([1 - left - right, 1 - top - bottom])
    tones = (
        np.clip(np.arange(256) * random.uniform(0.97, 1.03) + random.uniform(-5, 5), 0, 255).round().astype(np.uint8)
    )
    changed = []
    for number, (picture, labels) in enumerate(pairs):
        if number or warp_first:
            height, width = labels.shape
            centre = np.array([(1 + left - right) * width, (1 + top - bottom) * height]) / 2
            picture, labels = _warp(picture, labels, linear, centre, labels.shape, (0, 0, 0), 0)
        changed.append((tones[picture], labels))
    return changed


def _random_crop(picture: Picture, labels: Labels, canvas: Canvas, random: Random) -> Pair:
    """PFENet's: scale, turn, perhaps blur, and cut the canvas out at the picture's own resolution."""
    scale = random.uniform(0.9, 1.1)
    if random.random() < 0.5:
        picture = np.asarray(cv2.GaussianBlur(picture, (5, 5), 0))
    sides = np.array(labels.shape[::-1])
    slack = np.maximum(sides - np.array([canvas.width, canvas.height]) / scale, 0)
    centre = sides / 2 + slack * np.array([random.uniform(-0.5, 0.5) for _ in sides])
    return _warp(picture, labels, _linear_map(scale, random.uniform(-10, 10)), centre, canvas.shape, MEAN_COLOUR, VOID)


def _linear_map(scale: float, degrees: float, shear: float = 0) -> NDArray[np.float64]:
    rotation = np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, scale), np.float64)[:, :2]
    return rotation @ np.array([[1, math.tan(math.radians(shear))], [0, 1]])


def _warp(
    picture: Picture,
    labels: Labels,
    linear: NDArray[np.float64],
    centre: NDArray[np.float64],
    shape: tuple[int, ...],
    outside_colour: tuple[float, ...],
    outside_label: int,
) -> Pair:
    """Apply a 2×2 map about the point `centre` (x, y), which lands in the middle of the result."""
    size = shape[::-1]
    matrix = np.column_stack([linear, np.array(size) / 2 - linear @ centre])
    return (
        np.asarray(cv2.warpAffine(picture, matrix, size, flags=cv2.INTER_LINEAR, borderValue=outside_colour)),
        np.asarray(cv2.warpAffine(labels, matrix, size, flags=cv2.INTER_NEAREST, borderValue=outside_label)),
    )
