"""Run-length encoding of masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def runs_of(pixels: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The lengths of the runs in a line of pixels, zeros first."""
    changes = (pixels[1:] != pixels[:-1]).nonzero()[0] + 1
    edges = np.concatenate(([0, 0] if pixels[0] else [0], changes, [len(pixels)]))
    return edges[1:] - edges[:-1]


def encode(
    mask: NDArray[np.bool_], *, left: int = 0, top: int = 0, size: tuple[int, int] | None = None
) -> dict[str, Any]:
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
