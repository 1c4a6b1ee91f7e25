"""TIFF files through tifffile: plain pages, and the hyperstacks of ImageJ, OME and their like."""

import io
import logging
import math
import struct
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC

from fewvos.errors import FewvosError, cause_of
from fewvos.media.contrast import RawImage, Scale, as_picture, common_scale
from fewvos.media.source import Metadata, readable, spread
from fewvos.media.tiff_metadata import capture_time, channel_colours, declared_sizes, frame_rate, pixel_size
from fewvos.records import Picture

_CHANNELS = "CES"  # tifffile's letters for channel, wavelength and sample
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)
_PILLOW_MODES: dict[int, str] = {PHOTOMETRIC.YCBCR: "YCbCr", PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.CIELAB: "LAB"}
# By the Orientation tag: whether to swap the axes, then the direction of rows and of columns.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}
_SAVE_AGAIN = "Open it in Fiji, and save one position at a time with File > Save As > Tiff."

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what matters of its warnings becomes an error here


class Tiff:
    """A file's time points. Without a time axis, its slices or pages stand for them. It may be shared by threads."""

    def __init__(self, source: Path | bytes, name: object) -> None:
        self._name, self._lock = name, threading.Lock()
        with self._explaining(name):
            # Each file of an OME set describes all of them, and must not bring in the others' frames.
            self.file = tifffile.TiffFile(source if isinstance(source, Path) else io.BytesIO(source), _multifile=False)
            self.close = weakref.finalize(self, self.file.close)
            main = max(self.file.series, key=lambda series: (series.keyframe.size, series.size))
            # Pages that a script appended one by one are a series each.
            self._series = [each for each in self.file.series if (each.shape, each.axes) == (main.shape, main.axes)]
            self.page = main.keyframe
            axes = [(axis, size) for axis, size in zip(main.axes, main.shape, strict=True) if size > 1 or axis in "YX"]
            self._axes, self._shape = "".join(axis for axis, _ in axes), tuple(size for _, size in axes)
            self._sizes = dict(axes)
            self._time_axis = self._choose_time_axis()
            self.frames = len(self._series) * self._sizes.get(self._time_axis, 1)
            self.is_cut_short = self._lacks_pages()
            self._turn = _TURNS.get(self.page.tags.valueof("Orientation"), (0, 1, 1))
            self.width, self.height = (self._sizes[axis] for axis in ("YX" if self._turn[0] else "XY"))
            self._is_colour = self.page.photometric in _COLOUR
            has_alpha = any(self.page.extrasamples)
            self._channels = math.prod(self._sizes.get(axis, 1) for axis in _CHANNELS) - has_alpha
            separate = self._channels > 1 and not self._is_colour
            self._colours = channel_colours(self.file, self._channels) if separate else None

    @cached_property
    def rate(self) -> Fraction | None:
        return frame_rate(self.file)

    @property
    def metadata(self) -> Metadata:
        size = pixel_size(self.file)
        upright_size = (size[1], size[0]) if size and self._turn[0] else size
        return Metadata(bool(self.rate), capture_time(self.file), upright_size, note=self._note)

    @property
    def _note(self) -> str:
        """What was done to make one picture of each time point."""
        others, slices = len(self.file.series) - len(self._series), self._sizes.get("Z", 1)
        notes = {
            f"{self._channels} channels are blended into one colour picture": self._colours is not None,
            f"{slices} z-slices are projected by their maximum": slices > 1 and self._time_axis != "Z",
            f"{others} smaller pictures in the file are left out": others > 0,
        }
        return "; ".join(note for note, holds in notes.items() if holds)

    def picture(self, index: int) -> Picture:
        """A frame at the scale that all frames share."""
        if not 0 <= index < self.frames:
            raise FewvosError(f"{self._name} has no frame {index}. Choose one within the stack; the first is 0.")
        raw = self.read(index)
        return as_picture(raw, self._scale if raw.is_deep and self.frames > 1 else None)

    @cached_property
    def _scale(self) -> Scale | None:
        return common_scale(readable(self.read, spread(range(self.frames))))

    def read(self, index: int) -> RawImage:
        part, time = divmod(index, self.frames // len(self._series))
        slices = range(1 if self._time_axis == "Z" else self._sizes.get("Z", 1))
        with self._lock, self._explaining(f"Frame {index} of {self._name}" if self.frames > 1 else self._name):
            planes = (self._take(self._series[part], {"Z": z, self._time_axis: time}) for z in slices)
            values = self._as_shown(reduce(np.maximum, planes))
        transposed, rows, columns = self._turn
        return RawImage((values.swapaxes(0, 1) if transposed else values)[::rows, ::columns], self._colours)

    def _choose_time_axis(self) -> str:
        free = [axis for axis in self._axes if axis not in "YX" + _CHANNELS]
        if "T" in free and "Z" in free:
            free.remove("Z")
        if len(free) > 1:
            raise FewvosError(
                f"{self._name} has the shape {self._shape} with the axes {self._axes}, so it is not clear which is "
                "time. Save one position at a time, with the axes named T, C and Z, as Fiji does."
            )
        if len(self._series) > 1 and free and self._series[0].kind != "shaped":
            raise FewvosError(f"{self._name} holds {len(self._series)} separate stacks. {_SAVE_AGAIN}")
        return free[0] if free else ""

    def _lacks_pages(self) -> bool:
        """tifffile reads what it finds of a broken file as plain pages, which would take channels for time."""
        declared = declared_sizes(self.file)
        if self._series[0].kind not in ("generic", "uniform"):
            return False
        if declared["C"] > self.page.samplesperpixel or min(declared["Z"], declared["T"]) > 1:
            if self.frames > 1 or self.file.is_imagej:
                raise FewvosError(f"{self._name} is cut short, or is one part of a set of files. {_SAVE_AGAIN}")
            return False
        handle, layout = self.file.filehandle, self.file.tiff
        handle.seek(self.file.pages.next_page_offset or 0)
        (next_page,) = struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))
        return next_page != 0 or (self.file.is_imagej and self.frames < declared["Z"] * declared["T"])

    def _take(self, series: tifffile.TiffPageSeries, where: dict[str, int]) -> NDArray[Any]:
        """The values [H, W, C] at one place on each other axis. Only the pages that hold them are read."""
        index = tuple(where.get(axis, slice(None)) for axis in self._axes)
        paged = next(n for n in range(len(index) + 1) if math.prod(self._shape[n:]) == self.page.size)
        numbers = np.arange(math.prod(self._shape[:paged])).reshape(self._shape[:paged])[(*index[:paged], ...)]
        pages = [self._read_page(series, int(n)).reshape(self._shape[paged:])[index[paged:]] for n in numbers.flat]
        values = np.stack(pages).reshape(numbers.shape + pages[0].shape)
        axes = [axis for axis in self._axes if axis not in where]
        values = np.moveaxis(values, (axes.index("Y"), axes.index("X")), (0, 1))
        return values.reshape(*values.shape[:2], -1)

    def _read_page(self, series: tifffile.TiffPageSeries, number: int) -> NDArray[Any]:
        if series.dataoffset is not None:  # ImageJ gives a stack of over 4 GB a header for its first page only
            self.file.filehandle.seek(series.dataoffset + number * self.page.nbytes)
            return self.file.filehandle.read_array(self.file.byteorder + series.dtype.char, self.page.size)
        if (page := series[number]) is None:
            raise ValueError("it was never written")
        return page.asarray(maxworkers=1)

    def _as_shown(self, values: NDArray[Any]) -> NDArray[Any]:
        """Grey, RGB or separate channels, without alpha."""
        photometric = self.page.photometric
        if photometric == PHOTOMETRIC.PALETTE and self._colours is None and self.page.colormap is not None:
            colours = self.page.colormap.T
            return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[values[..., 0].astype(np.intp)]
        if values.dtype == bool:
            values = values * np.uint8(255)
        if photometric == PHOTOMETRIC.MINISWHITE:
            values = ~values if values.dtype.kind in "iu" else -values
        if not self._is_colour:
            return values[..., : self._channels]
        is_decoded = photometric == PHOTOMETRIC.YCBCR and "JPEG" in COMPRESSION(self.page.compression).name
        if (mode := _PILLOW_MODES.get(photometric)) and not is_decoded:
            data = (values >> 8 * (values.itemsize - 1)).astype(np.uint8)[..., : Image.getmodebands(mode)].tobytes()
            return np.asarray(Image.frombytes(mode, values.shape[1::-1], data).convert("RGB"))
        return values.reshape(*values.shape[:2], -1, self.page.samplesperpixel)[..., :3].max(axis=2)

    @staticmethod
    @contextmanager
    def _explaining(name: object) -> Iterator[None]:
        try:
            yield
        except FewvosError:
            raise
        except Exception as error:  # tifffile and its codecs raise errors of many types on a damaged file
            raise FewvosError(f"{name} cannot be read ({cause_of(error)}). Replace it with a whole copy.") from error
