"""The shapes that annotation tools draw, and how a picture's shapes become its label map and object map."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from fewvos.formats import rle
from fewvos.formats.dataset import CROWD, IGNORED, Crop, RelativeBox, Shape
from fewvos.records import MAX_OBJECTS, VOID, Labels, Mask, ObjectMap

Size = tuple[float, float]  # the width and height of the picture, in the shape's own units
Points = NDArray[np.float64]  # [N, 2]: x and y
_ELLIPSE_CORNERS = 180


def polygon(name: str, points: ArrayLike, size: Size, *, with_outline: bool = False) -> Shape:
    """It covers the pixels whose centres are inside; LabelMe and YOLO add those that the outline passes through."""
    return _rings(name, [points], size, _fill_with_outline if with_outline else rle.decode_columns)


def united(name: str, rings: Sequence[ArrayLike], size: Size) -> Shape:
    """The pixels inside any of the rings."""
    return _rings(name, rings, size, rle.decode_columns)


def with_holes(name: str, rings: Sequence[ArrayLike], size: Size) -> Shape:
    """The pixels inside an odd number of the rings."""
    return _rings(name, rings, size, _fill_even_odd)


def filled_with_outline(points: ArrayLike, height: int, width: int) -> Mask:
    canvas = Image.new("L", (width, height))
    ImageDraw.Draw(canvas).polygon(np.ravel(points).tolist(), fill=1, outline=1)
    return np.asarray(canvas) > 0


def ellipse(name: str, centre: ArrayLike, radii: ArrayLike, size: Size, degrees: float = 0) -> Shape:
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
    outline = np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.asarray(radii) + np.asarray(centre)
    return polygon(name, turned(outline, centre, degrees), size)


def box(name: str, points: ArrayLike, size: Size) -> Shape:
    """The upright box around these points."""
    corners = _pairs(points, size) / size
    left, top, right, bottom = np.clip([*corners.min(axis=0), *corners.max(axis=0)], 0, 1).tolist()
    share = (right - left) * (bottom - top)
    return Shape(name, box=(left, top, right, bottom), share=share) if share else Shape(name)


def corners_of(left: float, top: float, right: float, bottom: float) -> Points:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float64)


def turned(points: Points, pivot: ArrayLike, degrees: float) -> Points:
    """Clockwise, as seen on the screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - np.asarray(pivot)) @ np.array([[cos, sin], [-sin, cos]]) + np.asarray(pivot)


def paint(
    shapes: Sequence[Shape],
    numbers: Mapping[str, int],
    height: int,
    width: int,
    *,
    outline_boxes: Callable[[NDArray[np.float32]], NDArray[np.bool_]] | None = None,
    tracks: dict[Hashable, int] | None = None,
) -> tuple[Labels, ObjectMap]:
    """Draw the shapes in order. One of a class that is not in `numbers` is background, and hides what is under it.

    Objects are numbered as they come. `tracks` holds the numbers given in other frames, and gains the new ones.
    """
    boxes = [shape.box for shape in shapes if shape.box and shape.name in numbers]
    corners = np.array(boxes, np.float32).reshape(-1, 4) * np.array([width, height] * 2, np.float32)
    outlined = iter(outline_boxes(corners) if boxes and outline_boxes else ())
    object_numbers = {} if tracks is None else tracks
    labels, objects = np.zeros((height, width), np.uint8), np.zeros((height, width), np.uint16)
    for place, shape in enumerate(shapes):
        label = VOID if shape.name == IGNORED else numbers.get(shape.name, 0)
        if shape.draw:
            crop = shape.draw(height, width)
        elif shape.box and label:
            mask = next(outlined, None) if label != VOID else None
            crop = Crop(mask) if mask is not None and mask.any() else _filled_box(shape.box, height, width)
        else:
            continue
        number = 0
        if label not in (0, VOID) and shape.instance != CROWD:
            key = place if shape.instance is None else (label, shape.instance)
            if (number := object_numbers.setdefault(key, len(object_numbers) + 1)) > MAX_OBJECTS:
                raise ValueError(f"it has over {MAX_OBJECTS:,} objects in one picture or video")
        window, inside = _clipped(crop, height, width)
        labels[window][inside], objects[window][inside] = label, number
    return labels, objects


def _rings(name: str, rings: Sequence[ArrayLike], size: Size, fill: Callable[[list[Points], int, int], Crop]) -> Shape:
    closed = [corners for ring in rings if len(corners := _pairs(ring, size)) >= 3]
    if not closed:
        return Shape(name)

    def draw(height: int, width: int) -> Crop:
        return fill([ring * (width / size[0], height / size[1]) for ring in closed], height, width)

    return Shape(name, draw, share=float(np.ptp(np.concatenate(closed), axis=0).prod() / (size[0] * size[1])))


def _fill_with_outline(rings: list[Points], height: int, width: int) -> Crop:
    ring, last = rle.checked_points(rings[0], height, width), (width - 1, height - 1)
    left, top = np.clip(ring.min(axis=0) - 1, 0, last).astype(int).tolist()
    right, bottom = (np.clip(ring.max(axis=0) + 1, 0, last).astype(int) + 1).tolist()
    return Crop(filled_with_outline(ring - (left, top), bottom - top, right - left), left, top)


def _fill_even_odd(rings: list[Points], height: int, width: int) -> Crop:
    around = rle.decode_columns(rings, height, width)
    mask = np.zeros_like(around.mask)
    for ring in rings:
        columns, left, _ = rle.decode_columns([ring], height, width)
        mask[:, left - around.left : left - around.left + columns.shape[1]] ^= columns
    return Crop(mask, around.left)


def _pairs(points: ArrayLike, size: Size) -> Points:
    pairs = np.asarray(points, np.float64).reshape(-1, 2)
    if min(size) <= 0:
        raise ValueError(f"a picture's size is given as {size[0]}x{size[1]}")
    if not np.isfinite(pairs).all():
        raise ValueError("a shape has a point that is no number")
    return pairs


def _filled_box(shares: RelativeBox, height: int, width: int) -> Crop:
    left, top, right, bottom = (round(share * side) for share, side in zip(shares, [width, height] * 2, strict=True))
    return Crop(np.ones((max(bottom - top, 1), max(right - left, 1)), bool), left, top)


def _clipped(crop: Crop, height: int, width: int) -> tuple[tuple[slice, slice], Mask]:
    """The part of the picture that a crop lies on, and the part of the crop that lies there."""
    mask, left, top = crop
    inside = mask[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    top, left = max(top, 0), max(left, 0)
    return (slice(top, top + inside.shape[0]), slice(left, left + inside.shape[1])), inside
