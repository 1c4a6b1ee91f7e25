"""A contact sheet of the examples as they were understood."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from fewvos.media.drawing import draw_key, overlay
from fewvos.media.labels import values_in
from fewvos.media.lettering import draw_text
from fewvos.records import VOID, Example, ExampleSet, Picture

DOUBTFUL_SCORE = 0.4  # J. Under this, more of the mask is missed or added than is found.

_WIDTH, _HEIGHT, _CAPTION, _GAP = 400, 300, 28, 8
_PAPER, _INK, _WARNING = (32, 32, 36), (235, 235, 235), (255, 170, 60)


def contact_sheet(examples: ExampleSet, scores: Sequence[float | None] | None = None) -> Picture:
    """Each example with its mask and its classes; under it, its name and its score (J, 0..1) if there is one."""
    count = len(examples.examples)
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    across, down = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    sheet = np.full((math.ceil(count / columns) * down + _GAP, columns * across + _GAP, 3), _PAPER, np.uint8)
    for place, (example, score) in enumerate(zip(examples.examples, scores or [None] * count, strict=True)):
        top, left = _GAP + place // columns * down, _GAP + place % columns * across
        sheet[top : top + _HEIGHT + _CAPTION, left : left + _WIDTH] = _cell(example, examples.classes, score)
    return sheet


def _cell(example: Example, classes: Sequence[str], score: float | None) -> Picture:
    height, width = example.image.shape[:2]
    scale = min(_WIDTH / width, _HEIGHT / height)
    width, height = max(round(width * scale), 1), max(round(height * scale), 1)
    image = np.asarray(cv2.resize(example.image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    labels = np.asarray(cv2.resize(example.labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    cell = np.full((_HEIGHT + _CAPTION, _WIDTH, 3), _PAPER, np.uint8)
    top = _HEIGHT - height
    cell[top:_HEIGHT, :width] = overlay(image, labels)
    shown = {label: classes[label - 1] for label in values_in(example.labels) if label not in (0, VOID)}
    draw_key(cell[top:_HEIGHT], shown)
    remarks = ["correction"] * (example.video is not None) + ["negative"] * (not shown)
    caption = "   ".join([*([] if score is None else [f"J {100 * score:.0f}"]), *remarks, example.name])
    is_doubtful = score is not None and score < DOUBTFUL_SCORE
    draw_text(cell, caption, 0, _HEIGHT + 2, 15, ink=_WARNING if is_doubtful else _INK, paper=_PAPER)
    return cell
