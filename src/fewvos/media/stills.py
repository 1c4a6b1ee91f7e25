"""A folder of frames, one photograph, a TIFF stack or an animated picture, as a video."""

import hashlib
import math
import os
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from fewvos.errors import FewvosError
from fewvos.media.contrast import RawImage, Scale, as_picture, common_scale
from fewvos.media.images import capture_time, count_pages, explaining_damage, is_tiff, open_tiff, picture_size, read_raw
from fewvos.media.source import (
    ASSUMED_RATE,
    Metadata,
    check_steps,
    content_hash,
    cut_short,
    file_checksum,
    no_such_frame,
    readable,
    spread,
)
from fewvos.records import Frame, Picture

_FIXED_LENGTH = frozenset({".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".pbm", ".jp2"})  # whatever the picture shows


class _Stills(ABC):
    """Frames that are read one at a time, in any order."""

    def __init__(self, path: Path, files: Sequence[Path], count: int) -> None:
        self.path, self.rate, self.metadata = path, ASSUMED_RATE, Metadata()
        self.estimated_frames: int | None = count
        self.unreadable: dict[int, str] = {}
        self._files, self._count = files, count

    @abstractmethod
    def _read(self, index: int) -> Frame: ...

    @cached_property
    def identity(self) -> str:
        sizes = b"".join(_size(file).to_bytes(8, "big") for file in self._files)
        return content_hash([file for file in spread(self._files) if os.access(file, os.R_OK)], sizes)

    @cached_property
    def checksum(self) -> str:
        return file_checksum(self.path)

    def frames(self, start: int = 0, stop: int | None = None, every: int = 1) -> Iterator[Frame]:
        check_steps(start, every)
        for index in range(start, self._count if stop is None else min(stop, self._count), every):
            try:
                frame = self._read(index)
            except FewvosError as error:
                if self._count == 1:
                    raise
                self.unreadable[index] = str(error)
            else:
                yield frame

    def frame_at(self, index: int) -> Frame:
        if not 0 <= index < self._count:
            raise no_such_frame(self.path, index)
        return self._read(index)

    def count_frames(self) -> int:
        return self._count

    def seek_points(self) -> list[int]:
        return []

    def index_at(self, seconds: float) -> int:
        return min(max(math.ceil(seconds * self.rate - 1e-6), 0), self._count)

    def _frame(self, index: int, image: Picture, stem: str | None = None) -> Frame:
        return Frame(index, float(index / self.rate), image, stem)


class Pictures(_Stills):
    """One file for each frame."""

    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        super().__init__(path, files, len(files))
        if namesakes := find_namesakes(files):
            raise FewvosError(
                "{} and {.name} would get the same mask. Rename or remove one of them.".format(*namesakes)
            )
        sizes = Counter(readable(picture_size, spread(files)))
        self.width, self.height = sizes.most_common(1)[0][0] if sizes else picture_size(files[0])
        self.metadata = Metadata(captured=capture_time(files[0]))
        if is_tiff(files[0]):
            with suppress(FewvosError), closing(open_tiff(files[0])) as tiff:
                self.rate, self.metadata = tiff.rate or ASSUMED_RATE, tiff.metadata
        self._scales: dict[tuple[str, int], Scale | None] = {}

    @cached_property
    def checksum(self) -> str:
        digest = hashlib.sha256()
        for file in self._files:
            digest.update(b"" if file == self.path else os.fsencode(file.stem))  # masks are named after the frames
            with suppress(OSError):  # reported when the frame is read
                digest.update(file_checksum(file, compressed=file.suffix.lower() not in _FIXED_LENGTH).encode())
        return digest.hexdigest()[:32]

    def _read(self, index: int) -> Frame:
        file = self._files[index]
        if (pages := count_pages(file)) > 1:
            raise FewvosError(f"{file} is not one frame but {pages}. Name it as a video of its own.")
        raw = read_raw(file)
        if (size := raw.values.shape[1::-1]) != (self.width, self.height):
            raise FewvosError(
                f"{file} is {size[0]}x{size[1]}, but the other frames are {self.width}x{self.height}. "
                "Make the frames one size, or name the pictures one by one as photographs."
            )
        image = as_picture(raw, self._scale(raw) if raw.is_deep else None)
        return replace(self._frame(index, image, file.stem), captured=capture_time(file))

    def _scale(self, raw: RawImage) -> Scale | None:
        """One for all frames of a kind, as in a stack."""
        if (kind := _kind(raw)) not in self._scales:
            sample = readable(read_raw, spread(self._files))
            self._scales[kind] = common_scale(each for each in sample if _kind(each) == kind)
        return self._scales[kind]


class Stack(_Stills):
    def __init__(self, path: Path) -> None:
        self._tiff = tiff = open_tiff(path)
        super().__init__(path, [path], tiff.frames)
        self.width, self.height, self.metadata = tiff.width, tiff.height, tiff.metadata
        self.rate = tiff.rate or ASSUMED_RATE

    def frames(self, start: int = 0, stop: int | None = None, every: int = 1) -> Iterator[Frame]:
        yield from super().frames(start, stop, every)
        if self._tiff.is_cut_short and (stop is None or stop > self._count):
            raise cut_short(self.path, self._count)

    def _read(self, index: int) -> Frame:
        return self._frame(index, self._tiff.picture(index), self.path.stem if self._count == 1 else None)


class Animation(_Stills):
    """An animated PNG, WebP or AVIF. It stays open, since each frame is drawn over the one before."""

    def __init__(self, path: Path, count: int) -> None:
        super().__init__(path, [path], count)
        self._image, self._lock = Image.open(path), threading.Lock()
        self.width, self.height = self._image.size

    def _read(self, index: int) -> Frame:
        with self._lock, explaining_damage(f"Frame {index} of {self.path}"):
            self._image.seek(index)
            return self._frame(index, np.array(self._image.convert("RGBA").convert("RGB")))


def find_namesakes(files: Sequence[Path]) -> tuple[Path, Path] | None:
    """Two files of one stem, if there are any."""
    stems: dict[str, Path] = {}
    return next(
        ((other, file) for file in files if (other := stems.setdefault(file.stem.casefold(), file)) != file), None
    )


def _kind(raw: RawImage) -> tuple[str, int]:
    return raw.values.dtype.name, raw.values.shape[2] * (1 if raw.colours is None else -1)


def _size(file: Path) -> int:
    with suppress(OSError):  # reported when the frame is read
        return file.stat().st_size
    return 0
