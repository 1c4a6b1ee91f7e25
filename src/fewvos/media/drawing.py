"""Masks drawn over pictures."""

import colorsys
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from fewvos.media.lettering import Colour, draw_text
from fewvos.media.resizing import resized, scaled_shape
from fewvos.records import VOID, Box, Labels, Picture, TrackedObject

_LINES_PER_PICTURE, _SMALLEST_TEXT, _SMALLEST_NUMBER = 28, 12, 10
_BLACK = (0, 0, 0)
_OPACITY = 0.45
_PIXELS_PER_OUTLINE = 300  # an outline is one pixel thick for so many of the picture's shorter side
_GOLDEN_TURN = 0.381966  # hues this far apart never come back to the same place
_SHADES = ((0.8, 1.0), (0.5, 1.0), (1.0, 0.7))  # saturation and value
_HUE_SHARE = 0.5  # of the hues around a class's own, its objects take so many, so that classes stay apart


def class_colour(label: int) -> Colour:
    """A bright RGB colour. The masks' own palette is too dark to see over video."""
    return (200, 200, 200) if label == VOID else track_colour(label, 1, 1)


@lru_cache(maxsize=4096)
def track_colour(label: int, track: int, class_count: int) -> Colour:
    """Any hue where there is one class, and otherwise one near its class's. The first track has the class's own."""
    turn = ((track - 1) * _GOLDEN_TURN + 0.5) % 1 - 0.5
    hue = 0.92 - (label - 1) * _GOLDEN_TURN - turn * (1 if class_count == 1 else _HUE_SHARE / class_count)
    shade = _SHADES[0 if class_count == 1 else (track - 1) % len(_SHADES)]
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, *shade)
    return (round(255 * red), round(255 * green), round(255 * blue))


_COLOURS = np.array([[class_colour(label) for label in range(256)]], np.uint8)


def overlay(picture: Picture, labels: Labels) -> Picture:
    """A copy of the picture with each class tinted and outlined."""
    result = picture.copy()
    left, top, width, height = cv2.boundingRect(labels)
    if not width:
        return result
    thickness = _outline_thickness(picture)
    window = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    part, canvas = labels[window], result[window]
    colours = cv2.LUT(cv2.cvtColor(part, cv2.COLOR_GRAY2RGB), _COLOURS)
    cv2.copyTo(cv2.addWeighted(canvas, 1 - _OPACITY, colours, _OPACITY, 0), part, canvas)
    edges = cv2.morphologyEx(part, cv2.MORPH_GRADIENT, np.ones((2 * thickness + 1,) * 2, np.uint8))
    cv2.copyTo(colours, cv2.min(edges, part), canvas)
    return result


def draw_objects(picture: Picture, objects: Sequence[TrackedObject], class_count: int, *, tint: bool = True) -> None:
    """Outline and tint each object in its track's colour, in place."""
    kernel = np.ones((2 * _outline_thickness(picture) + 1,) * 2, np.uint8)
    for each in objects:
        window, mask = picture[each.box.slices], each.box_mask.astype(np.uint8, order="C")
        colour = np.empty_like(window)
        cv2.rectangle(colour, (0, 0), each.box.shape[::-1], track_colour(each.label, each.track, class_count), -1)
        if tint:
            cv2.copyTo(cv2.addWeighted(window, 1 - _OPACITY, colour, _OPACITY, 0), mask, window)
        inside = cv2.erode(mask, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        cv2.copyTo(colour, mask - inside, window)


def draw_track_numbers(picture: Picture, objects: Sequence[TrackedObject]) -> None:
    """Write each object's track at the top of its mask, on its class's colour, unless that would hide the object."""
    size = max(_text_size(picture) // 2, _SMALLEST_NUMBER)
    for each in objects:
        if min(each.box.shape) >= 3 * size:
            left = each.box.left + int(each.box_mask[0].argmax())
            left = max(min(left, each.box.right - size * len(str(each.track))), 0)
            draw_text(picture, str(each.track), left, each.box.top, size, ink=_BLACK, paper=class_colour(each.label))


def draw_key(picture: Picture, names: Mapping[int, str]) -> None:
    """List these labels' names on their colours, in the picture's top left corner."""
    size = _text_size(picture)
    top = margin = size // 4
    for label, name in names.items():
        top += draw_text(picture, name, margin, top, size, ink=_BLACK, paper=class_colour(label)) + margin


def scaled_down(
    picture: Picture, objects: Sequence[TrackedObject], scale: float, window: Box | None = None
) -> tuple[Picture, Sequence[TrackedObject]]:
    """A copy of the picture to draw on, or of a `window` that holds all the objects, and where they lie in it."""
    if scale == 1 and not window:
        return picture.copy(), objects
    window = window or Box(0, 0, picture.shape[1], picture.shape[0])
    height, width = scaled_shape(window.shape, scale)
    small = resized(picture[window.slices], height, width)

    def moved(each: TrackedObject) -> TrackedObject:
        left, right = ((x - window.left) * width / window.shape[1] for x in (each.box.left, each.box.right))
        top, bottom = ((y - window.top) * height / window.shape[0] for y in (each.box.top, each.box.bottom))
        box = Box(int(left), int(top), math.ceil(right), math.ceil(bottom))
        # Any pixel that the object touches is kept, so that a thin one does not vanish.
        mask = cv2.resize(each.box_mask * np.uint8(255), box.shape[::-1], interpolation=cv2.INTER_AREA) > 0
        return replace(each, box=box, box_mask=mask)

    return small, [moved(each) for each in objects]


def _outline_thickness(picture: Picture) -> int:
    return max(1, round(min(picture.shape[:2]) / _PIXELS_PER_OUTLINE))


def _text_size(picture: Picture) -> int:
    return max(round(min(picture.shape[:2]) / _LINES_PER_PICTURE), _SMALLEST_TEXT)
