"""One object alone on grey, as the networks that embed whole pictures are shown it.

A plain crop names the object slightly better, but it also gives the object's name to the ground beside it.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.media.resizing import resized
from fewvos.records import Box, Picture

SIDE = 224  # whole patches for both DINOv2 and SigLIP
GREY = 128
MARGIN = 0.1  # around the object, as a share of its size
HALO = 11  # pixels of the cut-out that are kept around the mask, which may have missed a thin part


def cut_out(picture: Picture, mask: NDArray[np.bool_], box: Box | None = None) -> Picture:
    """A picture [SIDE, SIDE, 3] of what a mask covers. The mask, of any size, spans `box` or else the whole picture."""
    height, width = picture.shape[:2]
    box = box or Box(0, 0, width, height)
    x, y, columns, rows = cv2.boundingRect(mask.astype(np.uint8))
    origin = np.array(box[:2])
    scale = np.array(box.shape[::-1]) / mask.shape[::-1]  # (x, y) pixels of the picture to one of the mask
    size = scale * (columns, rows)
    centre = origin + scale * (x, y) + size / 2

    # A long object's short side grows to the geometric mean of the two, which halves the distortion.
    mean_side = np.sqrt(size.prod())
    half = np.maximum(size, mean_side) / 2 + MARGIN * mean_side + 4
    start, stop = (centre - half).clip(0).astype(int), np.minimum(centre + half, (width, height)).astype(int)
    crop = resized(picture[start[1] : stop[1], start[0] : stop[0]], SIDE, SIDE)

    zoom = SIDE / (stop - start)
    to_crop = np.column_stack([np.diag(scale * zoom), (origin + scale / 2 - start) * zoom - 0.5])
    shown = cv2.warpAffine(mask.astype(np.float32), to_crop, (SIDE, SIDE))
    opacity = cv2.blur(cv2.dilate(shown, np.ones((HALO, HALO))), (HALO, HALO))
    return (GREY + (crop - np.float32(GREY)) * opacity[..., None]).round().astype(np.uint8)
