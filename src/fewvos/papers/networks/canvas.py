"""The fixed input sizes of the papers' networks, and how a picture is laid on one."""

import math
import re
from dataclasses import dataclass

import cv2
import numpy as np

from fewvos.backbones.dinov2 import PATCH
from fewvos.errors import FewvosError
from fewvos.media.resizing import grid_for, resized
from fewvos.records import VOID, Labels, Picture

LETTERBOX = "241x425"  # both papers, on YouTube-VIS
PASCAL_SQUARE = "417"  # TTI, on PASCAL and MiniVSPW
STRIDE = 8
SIDES = range(17, 2050, STRIDE)  # 8n+1, so that the corner pixels have a feature of their own


@dataclass(frozen=True)
class Canvas:
    """A letterbox centres the picture, and its bars are background. Otherwise padding is bottom right, and void."""

    height: int
    width: int
    letterbox: bool = True

    @classmethod
    def parse(cls, size: str) -> "Canvas":
        """Read "241x425", a letterbox of that height and width, or "417", a padded square."""
        match = re.fullmatch(r"(\d{1,4})(?:\s*[x×X]\s*(\d{1,4}))?", size.strip())
        if not match or any(int(side) not in SIDES for side in match.groups() if side):
            raise FewvosError(
                f"The size {size!r} is not HEIGHTxWIDTH or SIDE, with sides of 8n+1 from {SIDES[0]} to {SIDES[-1]}; "
                f"try {LETTERBOX}."
            )
        return cls(int(match[1]), int(match[2] or match[1]), letterbox=bool(match[2]))

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def in_patches(self, height: int, width: int) -> "PatchCanvas":
        """A canvas of about this one's area, in whole patches of DINOv2, with the shape of a picture of that size."""
        rows, columns = grid_for(height, width, round(self.height * self.width / PATCH**2))
        return PatchCanvas(rows * PATCH, columns * PATCH)

    def box(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns that a picture of that size covers."""
        if height * self.width > width * self.height:
            rows, columns = self.height, width * self.height // height
        else:
            rows, columns = height * self.width // width, self.width
        if not self.letterbox:
            return slice(0, max(rows - rows % STRIDE, 1)), slice(0, max(columns - columns % STRIDE, 1))
        rows, columns = max(rows, 1), max(columns, 1)
        top, left = (self.height - rows) // 2, (self.width - columns) // 2
        return slice(top, top + rows), slice(left, left + columns)

    def picture(self, picture: Picture) -> Picture:
        canvas = np.zeros((*self.shape, 3), np.uint8)
        part = canvas[self.box(*picture.shape[:2])]
        part[:] = resized(picture, *part.shape[:2])
        return canvas

    def labels(self, labels: Labels) -> Labels:
        canvas = np.full(self.shape, 0 if self.letterbox else VOID, np.uint8)
        part = canvas[self.box(*labels.shape)]
        part[:] = cv2.resize(labels, part.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return canvas


class PatchCanvas(Canvas):
    """A picture of nearly its shape is stretched to fill it, since a thin bar would spoil a row of patches."""

    def box(self, height: int, width: int) -> tuple[slice, slice]:
        if abs(math.log(height * self.width / (width * self.height))) < 0.15:
            return slice(0, self.height), slice(0, self.width)
        return super().box(height, width)
