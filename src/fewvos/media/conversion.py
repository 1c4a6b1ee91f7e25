"""FFmpeg's decoded frames as upright arrays."""

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from fewvos.media.contrast import RawImage

_TAGGED_COLOURSPACES = frozenset({0, 1, 4, 5, 6, 7, 9})  # FFmpeg's AVCOL_SPC values that its scaler converts from
_HD_WIDTH, _SD_HEIGHT = 1280, 576


class Converter:
    """The first frame decides the size and the rotation: a stream may change size, but its masks must not."""

    def __init__(self, first: av.VideoFrame) -> None:
        self._stored_size = first.width, first.height
        self.transposed, self._row_step, self._column_step = _orientation(first)
        self.size = (first.height, first.width) if self.transposed else self._stored_size

    def raw(self, picture: av.VideoFrame, reformatter: VideoReformatter) -> RawImage:
        """RGB, or 16-bit grey where the frame has more than 8 bits of it."""
        width, height = self._stored_size
        deep_grey = picture.format.name.startswith("gray") and picture.format.components[0].bits > 8
        image: np.ndarray = reformatter.reformat(
            picture, width, height, "gray16le" if deep_grey else "rgb24", _assumed_colourspace(picture), threads=1
        ).to_ndarray()
        if (self.transposed, self._row_step, self._column_step) != (False, 1, 1):
            import cv2  # NumPy takes several times as long over three-byte pixels

            image = cv2.transpose(image) if self.transposed else image
            flip = {(-1, 1): 0, (1, -1): 1, (-1, -1): -1}.get((self._row_step, self._column_step))
            image = image if flip is None else cv2.flip(image, flip)
        return RawImage(np.atleast_3d(image))


def _assumed_colourspace(picture: av.VideoFrame) -> Colorspace | None:
    """Where the tag is missing or makes no sense, players go by the size: BT.709 for high definition."""
    if picture.colorspace in _TAGGED_COLOURSPACES:
        return None
    is_hd = picture.width >= _HD_WIDTH or picture.height > _SD_HEIGHT
    return Colorspace.ITU709 if is_hd and not picture.format.name.startswith("yuvj") else Colorspace.ITU601


def _orientation(picture: av.VideoFrame) -> tuple[bool, int, int]:
    """What the display matrix asks: whether to swap the axes, then the direction (1 or -1) of rows and of columns."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # shown x = a x + c y, shown y = b x + d y
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1
