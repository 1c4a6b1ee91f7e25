"""COCO's ways to write a mask: runs as a list, runs as a compressed string, and polygons."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewvos.formats.dataset import Mask

_FARTHEST = 10  # picture sizes. Rasterising takes memory in proportion to a polygon's length.


def runs_of(pixels: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The lengths of the runs in a line of pixels, zeros first."""
    changes = (pixels[1:] != pixels[:-1]).nonzero()[0] + 1
    edges = np.concatenate(([0, 0] if pixels[0] else [0], changes, [len(pixels)]))
    return edges[1:] - edges[:-1]


def pixels_of(runs: ArrayLike, count: int) -> NDArray[np.bool_]:
    lengths = np.asarray(runs, np.int64)
    if ((lengths < 0) | (lengths > count)).any() or lengths.sum() != count:
        raise ValueError(f"a mask's runs cover {lengths.sum()} pixels, not {count}")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def encode(mask: Mask, *, left: int = 0, top: int = 0, size: tuple[int, int] | None = None) -> dict[str, Any]:
    """Compressed RLE of a mask, or of a crop that lies at (left, top) in a picture whose (height, width) is `size`."""
    from pycocotools import mask as coco

    height, width = size or mask.shape
    # Runs end where a pixel differs from the one above. Sorting those few is quicker than turning the mask over.
    changes = np.empty((len(mask) + 1, mask.shape[1]), bool)
    changes[0], changes[-1] = mask[0], mask[-1]
    np.not_equal(mask[1:], mask[:-1], out=changes[1:-1])
    rows, columns = np.divmod(changes.ravel().nonzero()[0], mask.shape[1])
    edges = np.sort(columns * height + rows) + (left * height + top)
    if len(mask) == height:  # a run may go on from the foot of one column to the head of the next
        edges, times = np.unique(edges, return_counts=True)
        edges = edges[times == 1]
    edges = np.concatenate(([0], edges[edges < height * width], [height * width]))
    runs = (edges[1:] - edges[:-1]).tolist()
    packed = coco.frPyObjects({"counts": runs, "size": [height, width]}, height, width)
    return {"size": [height, width], "counts": packed["counts"].decode()}


def decode(segmentation: Any, height: int, width: int) -> Mask:
    """Polygons, which are united, or either RLE. Raises ValueError if it does not fit the picture."""
    if isinstance(segmentation, dict):
        if list(segmentation["size"]) != [height, width]:
            raise ValueError(f"a mask's size is {segmentation['size']}, its picture's {[height, width]}")
        counts = segmentation["counts"]
        runs = _unpacked(counts) if isinstance(counts, str | bytes) else counts
        return np.ascontiguousarray(pixels_of(runs, height * width).reshape(width, height).T)
    from pycocotools import mask as coco

    flat = segmentation and not isinstance(segmentation[0], Sequence | np.ndarray)
    rings = [checked_points(ring, height, width) for ring in ([segmentation] if flat else segmentation)]
    polygons = [ring.ravel().tolist() for ring in rings if len(ring) >= 3]
    if not polygons:
        return np.zeros((height, width), bool)
    return decode(coco.merge(coco.frPyObjects(polygons, height, width)), height, width)


def checked_points(points: ArrayLike, height: int, width: int) -> NDArray[np.float64]:
    """[N, 2], from pairs or from x and y in turn."""
    pairs = np.asarray(points, np.float64).reshape(-1, 2)
    if not (np.abs(pairs) <= _FARTHEST * max(height, width)).all():
        raise ValueError(f"a shape has a point that is no number, or far outside the {width}x{height} picture")
    return pairs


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
