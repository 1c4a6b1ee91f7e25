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
    mask, box = instance.box_mask, instance.box
    # Runs end where a pixel differs from the one above. Sorting those few is quicker than turning the mask over.
    changes = np.empty((len(mask) + 1, mask.shape[1]), bool)
    changes[0], changes[-1] = mask[0], mask[-1]
    np.not_equal(mask[1:], mask[:-1], out=changes[1:-1])
    rows, columns = np.divmod(changes.ravel().nonzero()[0], mask.shape[1])
    edges = columns * height + rows
    edges.sort()
    if len(mask) == height:  # a run may go on from the foot of one column to the head of the next
        edges, times = np.unique(edges, return_counts=True)
        edges = edges[times == 1]
    origin = box.left * height + box.top
    rest = height * width - origin - int(edges[-1])
    runs = [origin + int(edges[0]), *(edges[1:] - edges[:-1]).tolist()]
    return [*runs, rest] if rest else runs
