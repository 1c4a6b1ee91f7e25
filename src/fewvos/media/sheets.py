"""Sheets: grids of captioned pictures, for checking examples and results by eye."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewvos.files import replacing, set_aside
from fewvos.media.drawing import draw_key, overlay
from fewvos.media.images import write_picture
from fewvos.media.labels import values_in
from fewvos.media.lettering import draw_text
from fewvos.media.resizing import resized, resized_mask, scaled_shape
from fewvos.records import VOID, ExampleSet, Labels, Picture

DOUBTFUL_SCORE = 0.4  # J. Under this, more of the mask is missed or added than is found.
_WIDTH, _HEIGHT, _CAPTION_HEIGHT, _GAP, _TEXT_SIZE = 400, 300, 28, 8, 15
_PAPER, _INK, _WARNING = (32, 32, 36), (235, 235, 235), (255, 170, 60)
_CHECKSUM_BYTES = 32


class Cell(NamedTuple):
    picture: Picture  # of `cell_shape`
    caption: str
    is_warning: bool = False


def cell_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """The (height, width) at which a picture fits a cell."""
    return scaled_shape(shape, min(_HEIGHT / shape[0], _WIDTH / shape[1]))


def labelled_picture(picture: Picture, labels: Labels, classes: Sequence[str]) -> Picture:
    """At a cell's size, with its classes tinted and named."""
    shape = cell_shape(labels.shape)
    result = overlay(resized(picture, *shape), resized_mask(labels, *shape))
    draw_key(result, {label: classes[label - 1] for label in values_in(labels) if label not in (0, VOID)})
    return result


def grid(cells: Sequence[Cell], columns: int) -> Picture:
    height = max(len(cell.picture) for cell in cells)
    across, down = _WIDTH + _GAP, height + _CAPTION_HEIGHT + _GAP
    sheet = np.full((math.ceil(len(cells) / columns) * down + _GAP, columns * across + _GAP, 3), _PAPER, np.uint8)
    for number, (picture, caption, is_warning) in enumerate(cells):
        area = sheet[_GAP + number // columns * down :, _GAP + number % columns * across :][:, :_WIDTH]
        area[height - len(picture) : height, : picture.shape[1]] = picture
        draw_text(area, caption, 0, height + 2, _TEXT_SIZE, ink=_WARNING if is_warning else _INK, paper=_PAPER)
    return sheet


def contact_sheet(examples: ExampleSet, scores: Sequence[float | None] | None = None) -> Picture:
    """Each example with its mask and its classes; under it, its name and its score (J, 0..1) if there is one."""
    count, cells = len(examples.examples), []
    for example, score in zip(examples.examples, scores or [None] * count, strict=True):
        remarks = {
            f"J {100 * (score or 0):.0f}": score is not None,
            "correction": example.video is not None,
            "negative": set(values_in(example.labels)) <= {0, VOID},
        }
        caption = "   ".join([*(remark for remark, holds in remarks.items() if holds), example.name])
        picture = labelled_picture(example.image, example.labels, examples.classes)
        cells.append(Cell(picture, caption, score is not None and score < DOUBTFUL_SCORE))
    return grid(cells, count if count <= 3 else math.ceil(math.sqrt(count)))


def save_sheet(path: Path, sheet: Picture) -> None:
    """Replace only an untouched sheet, which is known by a checksum after the picture's end. Viewers ignore that."""
    with replacing(path) as draft:
        write_picture(draft, sheet, tagged=True)
        draft.write_bytes(_with_checksum(draft.read_bytes()))
        if path.exists() and (old := path.read_bytes()) != _with_checksum(old[:-_CHECKSUM_BYTES]):
            set_aside(path)


def _with_checksum(content: bytes) -> bytes:
    return content + hashlib.sha256(content).digest()
