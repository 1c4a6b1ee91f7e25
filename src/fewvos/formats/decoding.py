"""From an entry to its picture, labels and objects."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewvos.errors import FewvosError
from fewvos.formats.dataset import IGNORED, BoxesToMasks, Entry, is_background
from fewvos.formats.documents import reading
from fewvos.formats.shapes import paint
from fewvos.media.images import picture_size, read_picture
from fewvos.records import VOID, Example, Labels, ObjectMap, Picture


class DamagedPictureError(FewvosError):
    """An entry's picture is there, but cannot be decoded."""


class Masks(NamedTuple):
    """One picture's annotation."""

    labels: Labels
    objects: ObjectMap | None  # None where only the classes are known; 0 also on a crowd that was not told apart
    tracked: bool  # whether the format gives each object a number that may follow it through its group
    speaks_for: frozenset[int] | None  # as in `Example`


def decode_entry(entry: Entry, classes: Sequence[str], boxes_to_masks: BoxesToMasks | None = None) -> Example:
    picture = decode_picture(entry)
    with reading(entry.origin):
        outline_boxes = partial(boxes_to_masks, picture) if boxes_to_masks else None
        masks = decode_masks(entry, classes, *picture.shape[:2], outline_boxes=outline_boxes)
    frame = entry.index if entry.video is not None else None
    return Example(picture, masks.labels, entry.name, masks.speaks_for, entry.video, frame, masks.objects, entry.group)


def decode_picture(entry: Entry) -> Picture:
    with reading(entry.origin):
        source = entry.picture()
        where = source if isinstance(source, Path) else f"the picture {entry.name!r}"
        try:
            picture = source if isinstance(source, np.ndarray) else read_picture(source, name=where)
        except FewvosError as error:
            raise DamagedPictureError(str(error)) from error
        height, width = picture.shape[:2]
        if (size := entry.size()) and size != (width, height):
            raise FewvosError(
                f"{entry.origin} is for a picture of {size[0]}x{size[1]}, but {where} is {width}x{height}. "
                "Use the picture that was labelled, or give the mask its size."
            )
    return picture


def size_of(source: Path | bytes | Picture) -> tuple[int, int]:
    """The width and height of what an entry gives as its picture."""
    return (source.shape[1], source.shape[0]) if isinstance(source, np.ndarray) else picture_size(source)


def decode_masks(
    entry: Entry,
    classes: Sequence[str],
    height: int,
    width: int,
    *,
    outline_boxes: Callable[[NDArray[np.float32]], NDArray[np.bool_]] | None = None,
    tracks: dict[Hashable, int] | None = None,
) -> Masks:
    """`tracks` holds the numbers that the tracks of the entry's group have been given so far."""
    numbers = {name: number for number, name in enumerate(classes, start=1)}
    shapes = entry.shapes()
    if not entry.layered:
        wanted = [s for s in shapes if s.name in numbers or s.name == IGNORED or is_background(s.name)]
        shapes = sorted(wanted, key=lambda shape: -shape.share)
    tracked = all(shape.instance is not None for shape in shapes if shape.has_area and shape.name in numbers)
    labels, drawn = paint(
        shapes, numbers, height, width, outline_boxes=outline_boxes, tracks=tracks if tracked else None
    )
    objects = drawn if entry.objects is None else _within_classes(entry.objects(), labels, entry.origin)
    if entry.objects is not None:
        tracked = entry.tracked and objects is not None

    # A class that is only tagged or pointed at is somewhere among the unlabelled pixels.
    unoutlined = {shape.name for shape in shapes} - {shape.name for shape in shapes if shape.has_area}
    spoken = (set(classes) if entry.speaks_for is None else entry.speaks_for & set(classes)) - unoutlined
    everything = len(spoken) == len(classes) and entry.speaks_for is None
    return Masks(labels, objects, tracked, None if everything else frozenset(numbers[name] for name in spoken))


def _within_classes(objects: ObjectMap | None, labels: Labels, origin: Path) -> ObjectMap | None:
    """Only on labelled pixels, and with no number in two classes."""
    if objects is None:
        return None
    if objects.shape != labels.shape:
        raise FewvosError(f"The objects of {origin} are not the size of its mask. Make them one size.")
    inside = (objects != 0) & (labels != 0) & (labels != VOID)
    numbers, classes = objects[inside], labels[inside]
    class_of = np.zeros(int(objects.max()) + 1, np.uint8)
    class_of[numbers] = classes
    if (class_of[numbers] != classes).any():  # each class counts its objects from 1
        numbers = np.unique(classes.astype(np.uint32) << 16 | numbers, return_inverse=True)[1].astype(np.uint16) + 1
    kept = np.zeros_like(objects)
    kept[inside] = numbers
    return kept
