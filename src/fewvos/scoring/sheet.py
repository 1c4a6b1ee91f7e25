"""A sheet of frames, each with its result, its truth and their difference."""

from collections.abc import Sequence

import cv2
import numpy as np

from fewvos.media.drawing import draw_key, overlay
from fewvos.media.labels import values_in
from fewvos.media.lettering import draw_text
from fewvos.records import VOID, Picture
from fewvos.scoring.comparison import Comparison, ScoredFrame

_WIDTH, _HEIGHT, _CAPTION, _GAP, _TEXT = 480, 360, 28, 8, 15
_PAPER, _INK = (32, 32, 36), (235, 235, 235)
_WRONG, _MISSED = (255, 140, 0), (70, 160, 255)  # apart for colour-blind readers too


def comparison_sheet(frames: Sequence[tuple[Comparison, ScoredFrame]]) -> Picture:
    return np.vstack([_row(comparison, frame) for comparison, frame in frames])


def _row(comparison: Comparison, frame: ScoredFrame) -> Picture:
    results = comparison.results
    labels, truth = results.labels(frame.row), comparison.true_labels(frame.truth.read())
    scale = min(_WIDTH / labels.shape[1], _HEIGHT / labels.shape[0])
    height, width = (max(round(side * scale), 1) for side in labels.shape)
    if (picture := comparison.picture(frame.row, frame.truth)) is None:
        picture = np.full((1, 1, 3), 96, np.uint8)
    picture = np.asarray(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    labels, truth = (
        np.asarray(cv2.resize(each, (width, height), interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
        for each in (labels, truth)
    )
    result, true, difference = overlay(picture, labels), overlay(picture, truth), picture // 2
    for panel, shown in ((result, labels), (true, truth)):
        draw_key(panel, {n: results.manifest.classes[n - 1] for n in values_in(shown) if n not in (0, VOID)})
    differs = (labels != truth) & (truth != VOID)
    difference[differs & (labels != 0)], difference[differs & (labels == 0)] = _WRONG, _MISSED
    panels = {
        f"J {100 * frame.j:.0f}   frame {frame.row.stem} of {results.name}": result,
        "Truth": true,
        "Orange: marked wrongly. Blue: missed.": difference,
    }
    row = np.full((_CAPTION + height + _GAP, 3 * (_WIDTH + _GAP) + _GAP, 3), _PAPER, np.uint8)
    for place, (caption, panel) in enumerate(panels.items()):
        cell = row[:, _GAP + place * (_WIDTH + _GAP) :][:, :_WIDTH]
        cell[_CAPTION : _CAPTION + height, :width] = panel
        draw_text(cell, caption, 0, 4, _TEXT, ink=_INK, paper=_PAPER)
    return row
