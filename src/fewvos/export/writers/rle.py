"""Run-length encoding of masks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from fewvos.records import Instance


def runs_of(pixels: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The lengths of the runs in a line of pixels, zeros first."""
    changes = (pixels[1:] != pixels[:-1]).nonzero()[0] + 1
    edges = np.concatenate(([0, 0] if pixels[0] else [0], changes, [len(pixels)]))
    return edges[1:] - edges[:-1]


def encode(objects: Sequence[Instance], height: int, width: int) -> list[str]:
    """COCO's compressed counts for each object of a picture."""
    runs = [{"counts": _column_runs(each, height, width), "size": [height, width]} for each in objects]
    return [packed["counts"].decode() for packed in coco.frPyObjects(runs, height, width)] if runs else []


def _column_runs(instance: Instance, height: int, width: int) -> list[int]:
    """Down the columns of the whole picture, zeros first, without drawing it."""
    box, (down, across) = instance.box, instance.box.shape
    padded = np.zeros(across * (down + 1) + 1, bool)  # a zero before each column, and one after the last
    padded[1:].reshape(across, down + 1)[:, :down] = instance.box_mask.T
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    edges += edges // (down + 1) * (height - down - 1)
    if down == height:  # a run may go on from the foot of one column to the head of the next
        edges, times = np.unique(edges, return_counts=True)
        edges = edges[times == 1]
    origin = box.left * height + box.top
    rest = height * width - origin - int(edges[-1])
    runs = [origin + int(edges[0]), *(edges[1:] - edges[:-1]).tolist()]
    return [*runs, rest] if rest else runs
