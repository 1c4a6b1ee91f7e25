"""The shapes that annotation tools draw, and how a picture's shapes become its label map."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from fewvos.formats import rle
from fewvos.formats.dataset import IGNORED, Box, BoxesToMasks, Mask, Shape
from fewvos.records import VOID, Labels, Picture

Size = tuple[float, float]  # the width and height of the picture, in the shape's own units
_ELLIPSE_CORNERS = 180


def polygon(name: str, points: ArrayLike, size: Size, *, with_outline: bool = False) -> Shape:
    """It covers the pixels whose centres are inside; LabelMe and YOLO add those that the outline passes through."""
    corners = _pairs(points, size)
    if len(corners) < 3:
        return Shape(name)

    def draw(height: int, width: int) -> Mask:
        scaled = rle.checked_points(corners * (width / size[0], height / size[1]), height, width)
        return filled_with_outline(scaled, height, width) if with_outline else rle.decode([scaled], height, width)

    return Shape(name, draw, share=float(np.ptp(corners, axis=0).prod() / (size[0] * size[1])))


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


def corners_of(left: float, top: float, right: float, bottom: float) -> NDArray[np.float64]:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float64)


def turned(points: NDArray[np.float64], pivot: ArrayLike, degrees: float) -> NDArray[np.float64]:
    """Clockwise, as seen on the screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - np.asarray(pivot)) @ np.array([[cos, sin], [-sin, cos]]) + np.asarray(pivot)


def placed(crop: Mask, left: int, top: int, height: int, width: int) -> Mask:
    """A crop in a picture of this size, less what lies outside it."""
    mask = np.zeros((height, width), bool)
    inside = crop[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    top, left = max(top, 0), max(left, 0)
    mask[top : top + inside.shape[0], left : left + inside.shape[1]] = inside
    return mask


def paint(
    picture: Picture, shapes: Sequence[Shape], numbers: Mapping[str, int], boxes_to_masks: BoxesToMasks | None
) -> Labels:
    """Draw the shapes in order. One of a class that is not in `numbers` is background, and hides what is under it."""
    height, width = picture.shape[:2]
    boxes = [shape.box for shape in shapes if shape.box and shape.name in numbers]
    outlined = iter(
        boxes_to_masks(picture, np.array(boxes, np.float32) * np.array([width, height] * 2, np.float32))
        if boxes and boxes_to_masks
        else ()
    )
    labels = np.zeros((height, width), np.uint8)
    for shape in shapes:
        label = VOID if shape.name == IGNORED else numbers.get(shape.name, 0)
        if shape.draw:
            labels[shape.draw(height, width)] = label
        elif shape.box and label:
            mask = next(outlined, None) if label != VOID else None
            labels[mask if mask is not None and mask.any() else _window(shape.box, height, width)] = label
    return labels


def _pairs(points: ArrayLike, size: Size) -> NDArray[np.float64]:
    pairs = np.asarray(points, np.float64).reshape(-1, 2)
    if min(size) <= 0:
        raise ValueError(f"a picture's size is given as {size[0]}x{size[1]}")
    if not np.isfinite(pairs).all():
        raise ValueError("a shape has a point that is no number")
    return pairs


def _window(shares: Box, height: int, width: int) -> tuple[slice, slice]:
    left, top, right, bottom = (round(share * side) for share, side in zip(shares, [width, height] * 2, strict=True))
    return slice(top, max(bottom, top + 1)), slice(left, max(right, left + 1))
