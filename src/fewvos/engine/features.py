"""The frozen backbones' features of a picture, on tiles where it is large."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.dinov2 import PATCH, Dinov2
from fewvos.backbones.sam import Sam
from fewvos.backbones.siglip import load_image_tower, load_text_tower
from fewvos.media.resizing import grid_for, resized
from fewvos.records import Box, Picture

STRIDE = 16  # pixels that one DINOv2 patch stands for in the specialist, as in Hiera's third stage
CELL = 32  # Hiera takes whole cells
TILE_CELLS = 20  # along a side, without the overlap; attention costs the square of a tile's area

_loading = threading.Lock()


@dataclass(frozen=True)
class Backbones:
    dinov2: Dinov2
    sam: Sam
    folder: str | None = None  # that holds the weights. SigLIP 2 is large, so it is loaded only when it is called.

    def embed_picture(self, picture: Picture) -> Tensor:
        with _loading:
            tower = load_image_tower(self.dinov2.runtime, self.folder)
        return tower(picture)

    def embed_text(self, phrases: Sequence[str]) -> Tensor:
        return load_text_tower(self.dinov2.runtime, self.folder)(phrases)


def patch_features(dinov2: Dinov2, picture: Picture, patches: int) -> Tensor:
    """Unit vectors [rows, columns, D] on the CPU, for about that many patches."""
    return F.normalize(dinov2.tokens(picture, grid_for(picture.shape[0], picture.shape[1], patches)), dim=-1).cpu()


def at_area(picture: Picture, pixels: float) -> Picture:
    """Resize to about that many pixels, in whole cells, and at least three of them a side."""
    rows, columns = grid_for(picture.shape[0], picture.shape[1], round(pixels / CELL**2))
    return resized(picture, max(rows, 3) * CELL, max(columns, 3) * CELL)


def semantic_features(dinov2: Dinov2, picture: Picture) -> Tensor:
    """DINOv2's patches [H/16, W/16, D] on the CPU, for a picture of whole cells."""

    def encode(tile: Box) -> Tensor:
        rows, columns = (side // STRIDE * PATCH for side in tile.shape)
        return dinov2(torch.from_numpy(resized(picture[tile.slices], rows, columns))[None])[0].cpu()

    return tiled(encode, picture.shape[:2], STRIDE)


def detail_features(sam: Sam, picture: Picture) -> list[Tensor]:
    """Hiera's features at strides 8 and 4, and the pixels, each [rows, columns, D], for one tile."""
    pixels = torch.from_numpy(np.ascontiguousarray(picture))
    fine, middle = sam.encoder.early_stages(pixels[None])
    return [middle[0], fine[0], pixels]


def tiled(function: Callable[[Box], Tensor], shape: tuple[int, ...], stride: int = 1) -> Tensor:
    """Apply a function to tiles that overlap by a cell on each side, and join its results [rows, columns, D]."""

    def spans(side: int) -> list[tuple[int, int]]:
        cells = side // CELL
        limit = TILE_CELLS if shape[0] * shape[1] > (TILE_CELLS * CELL) ** 2 else 3 * TILE_CELLS // 2
        return list(pairwise(CELL * round(edge) for edge in np.linspace(0, cells, math.ceil(cells / limit) + 1)))

    joined = None
    for (top, bottom), (left, right) in product(spans(shape[0]), spans(shape[1])):
        tile = Box(max(left - CELL, 0), max(top - CELL, 0), min(right + CELL, shape[1]), min(bottom + CELL, shape[0]))
        result = function(tile)
        if joined is None:
            joined = result.new_empty(shape[0] // stride, shape[1] // stride, result.shape[2])
        core = Box(*(np.array([left, top, right, bottom]) // stride))
        within = Box(*(np.array(core) - np.array([tile.left, tile.top] * 2) // stride))
        joined[core.slices] = result[within.slices]
    assert joined is not None
    return joined
