"""Masks drawn over pictures."""

import colorsys
from collections.abc import Mapping

import cv2
import numpy as np

from fewvos.media.lettering import draw_text
from fewvos.records import VOID, Labels, Picture

_LINES_PER_PICTURE, _SMALLEST_TEXT = 28, 12
_OPACITY = 0.45
_PIXELS_PER_OUTLINE = 300  # an outline is one pixel thick for so many of the picture's shorter side
_GOLDEN_TURN = 0.381966  # hues this far apart never come back to the same place


def class_colour(label: int) -> tuple[int, int, int]:
    """A bright RGB colour. The masks' own palette is too dark to see over video."""
    if label == VOID:
        return (200, 200, 200)
    red, green, blue = colorsys.hsv_to_rgb((0.92 - (label - 1) * _GOLDEN_TURN) % 1, 0.8, 1)
    return (round(255 * red), round(255 * green), round(255 * blue))


_COLOURS = np.array([[class_colour(label) for label in range(256)]], np.uint8)


def overlay(picture: Picture, labels: Labels) -> Picture:
    """A copy of the picture with each class tinted and outlined."""
    result = picture.copy()
    left, top, width, height = cv2.boundingRect(labels)
    if not width:
        return result
    thickness = max(1, round(min(labels.shape) / _PIXELS_PER_OUTLINE))
    window = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    part, canvas = labels[window], result[window]
    colours = cv2.LUT(cv2.cvtColor(part, cv2.COLOR_GRAY2RGB), _COLOURS)
    cv2.copyTo(cv2.addWeighted(canvas, 1 - _OPACITY, colours, _OPACITY, 0), part, canvas)
    edges = cv2.morphologyEx(part, cv2.MORPH_GRADIENT, np.ones((2 * thickness + 1,) * 2, np.uint8))
    cv2.copyTo(colours, cv2.min(edges, part), canvas)
    return result


def draw_key(picture: Picture, names: Mapping[int, str]) -> None:
    """List these labels' names on their colours, in the picture's top left corner."""
    size = max(round(min(picture.shape[:2]) / _LINES_PER_PICTURE), _SMALLEST_TEXT)
    top = margin = size // 4
    for label, name in names.items():
        top += draw_text(picture, name, margin, top, size, ink=(0, 0, 0), paper=class_colour(label)) + margin
