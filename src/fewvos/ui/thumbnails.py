"""Small pictures with their objects drawn on, in the classes' colours."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from fewvos.formats.spans import to_pixels
from fewvos.media.drawing import class_colour, overlay
from fewvos.media.images import read_picture
from fewvos.records import MAX_CLASSES, VOID, Picture
from fewvos.ui.drawing import DrawnObject
from fewvos.ui.frames import THUMBNAIL_SIDE, as_jpeg, shrunk


def colour_of(class_id: int) -> tuple[int, int, int]:
    """By its id, so that a class keeps its colour when another is removed."""
    return class_colour(_colour_label(class_id))


def _colour_label(class_id: int) -> int:
    return (class_id - 1) % MAX_CLASSES + 1


@lru_cache(maxsize=64)
def small_picture(file: Path, version: str) -> Picture:
    """An example's thumbnail is asked for anew after every stroke."""
    return shrunk(read_picture(file), THUMBNAIL_SIDE)


def with_objects(
    picture: Picture, objects: Iterable[DrawnObject], size: tuple[int, int], side: int = THUMBNAIL_SIDE
) -> bytes:
    """A JPEG. `size` is that of the objects' masks. What is not a member of a class is grey."""
    small, labels = shrunk(picture, side), np.zeros(size, np.uint8)
    for each in sorted(objects, key=lambda each: each.kind == "member"):
        labels.ravel()[to_pixels(each.spans)] = _colour_label(each.class_id) if each.kind == "member" else VOID
    sized = cv2.resize(labels, small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return as_jpeg(overlay(small, np.asarray(sized, np.uint8)), side)
