"""COCO's ways to write a mask: runs as a list, runs as a compressed string, and polygons."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewvos.formats.dataset import Crop
from fewvos.records import Mask

MAX_OUTLINE_PIXELS = 5_000_000  # rasterising takes about 50 bytes for each pixel of a polygon's length
_MAX_COORDINATE = 10  # picture sizes


def pixels_of(runs: ArrayLike, count: int) -> NDArray[np.bool_]:
    """A line of `count` pixels from the lengths of its runs, zeros first."""
    lengths = _checked_runs(runs, count)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def runs_of(pixels: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The lengths of the runs in a line of pixels, zeros first."""
    changes = (pixels[1:] != pixels[:-1]).nonzero()[0] + 1
    edges = np.concatenate(([0, 0] if pixels[0] else [0], changes, [len(pixels)]))
    return edges[1:] - edges[:-1]


def encode(mask: Mask) -> dict[str, Any]:
    """As compressed RLE."""
    from pycocotools import mask as coco

    return {"size": list(mask.shape), "counts": coco.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()}


def decode(segmentation: Any, height: int, width: int) -> Mask:
    """Polygons, which are united, or either RLE. Raises ValueError if it does not fit the picture."""
    columns, left, _ = decode_columns(segmentation, height, width)
    return np.pad(columns, ((0, 0), (left, width - left - columns.shape[1])))


def decode_columns(segmentation: Any, height: int, width: int) -> Crop:
    """Only the columns that the mask touches, since a picture may hold thousands of cells."""
    if not isinstance(segmentation, dict):
        segmentation = _rasterised(rings_of(segmentation), height, width)
    if list(segmentation["size"]) != [height, width]:
        raise ValueError(f"a mask's size is {segmentation['size']}, its picture's {[height, width]}")
    counts = segmentation["counts"]
    runs = _checked_runs(_unpacked(counts) if isinstance(counts, str | bytes) else counts, height * width).copy()
    left = int(runs[0] // height)
    runs[0] -= left * height
    if len(runs) % 2:
        runs[-1] %= height
    return Crop(pixels_of(runs, runs.sum()).reshape(-1, height).T, left)


def rings_of(polygons: Sequence[Any]) -> Sequence[Any]:
    """Some tools write a lone polygon without the list around it."""
    return [polygons] if len(polygons) and not isinstance(polygons[0], Sequence | np.ndarray) else polygons


def checked_points(points: ArrayLike, height: int, width: int) -> NDArray[np.float64]:
    """[N, 2], from pairs or from x and y in turn."""
    pairs = np.asarray(points, np.float64).reshape(-1, 2)
    if not (np.abs(pairs) <= _MAX_COORDINATE * max(height, width)).all():
        raise ValueError(f"a shape has a point that is no number, or far outside the {width}x{height} picture")
    if (length := np.abs(pairs - np.roll(pairs, 1, axis=0)).max(axis=1).sum()) > MAX_OUTLINE_PIXELS:
        raise ValueError(f"a shape's outline is {length:,.0f} pixels long, over the limit of {MAX_OUTLINE_PIXELS:,}")
    return pairs


def _rasterised(rings: Sequence[Any], height: int, width: int) -> dict[str, Any]:
    from pycocotools import mask as coco

    checked = (checked_points(ring, height, width) for ring in rings)
    if polygons := [ring.ravel().tolist() for ring in checked if len(ring) >= 3]:
        return dict(coco.merge(coco.frPyObjects(polygons, height, width)))
    return {"size": [height, width], "counts": [height * width]}


def _checked_runs(runs: ArrayLike, count: int) -> NDArray[np.int64]:
    lengths = np.asarray(runs, np.int64)
    if ((lengths < 0) | (lengths > count)).any() or lengths.sum() != count:
        raise ValueError(f"a mask's runs cover {lengths.sum()} pixels, not {count}")
    return lengths


def _unpacked(text: str | bytes) -> list[int]:
    """Each run is signed, in groups of 5 bits; from the fourth on, it is the difference from the run two before.

    pycocotools does this too, but trusts the runs to fill the picture.
    """
    runs: list[int] = []
    value = shift = 0
    for code in text.encode() if isinstance(text, str) else text:
        group = code - 48
        value |= (group & 31) << shift
        shift += 5
        if shift > 60:
            raise ValueError("a mask's compressed runs are garbled")
        if not group & 32:
            value -= (group & 16) << (shift - 4)
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs
