"""A folder of frames, one photograph or a stack of pages, as a video."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.images import opened, read_picture, upright_size
from fewvos.media.source import check_steps, content_hash, no_such_frame
from fewvos.records import Frame

ASSUMED_RATE = Fraction(25)  # pictures carry no clock; this is what FFmpeg assumes too
_SAMPLED_FILES = 16


def spread(files: Sequence[Path]) -> Sequence[Path]:
    """A few files from all over a folder."""
    return files[:: math.ceil(len(files) / _SAMPLED_FILES)]


class Stills:
    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        self.path, self.rate, self._files = path, ASSUMED_RATE, files
        with opened(files[0]) as first:
            self.width, self.height = upright_size(first)
            # A phone's JPEG may hold a depth map or a preview as a second page.
            pages = getattr(first, "n_frames", 1) if files[0] == path and first.format != "MPO" else 1
        self._paged = pages > 1
        self._count = max(pages, len(files))
        self.estimated_frames: int | None = self._count
        stems: dict[str, Path] = {}
        for file in files:
            if (other := stems.setdefault(file.stem.casefold(), file)) != file:
                raise FewvosError(f"{other} and {file.name} would get the same mask. Rename or remove one of them.")

    @cached_property
    def identity(self) -> str:
        try:
            sizes = b"".join(file.stat().st_size.to_bytes(8, "big") for file in self._files)
            return content_hash(spread(self._files), sizes)
        except OSError as error:
            raise FewvosError(f"{error.filename} cannot be read ({error.strerror}). Mend or remove it.") from error

    def frames(self, start: int = 0, stop: int | None = None, every: int = 1) -> Iterator[Frame]:
        check_steps(start, every)
        return map(self.frame_at, range(start, self._count if stop is None else min(stop, self._count), every))

    def frame_at(self, index: int) -> Frame:
        if not 0 <= index < self._count:
            raise no_such_frame(self.path, index)
        file = self._files[0 if self._paged else index]
        image = read_picture(file, page=index if self._paged else 0)
        if image.shape[:2] != (self.height, self.width):
            raise FewvosError(
                f"{file} is {image.shape[1]}x{image.shape[0]}, but the first frame is {self.width}x{self.height}. "
                "Make the frames one size, or name the pictures one by one as photographs."
            )
        return Frame(index, float(index / self.rate), image, None if self._paged else file.stem)

    def count_frames(self) -> int:
        return self._count

    def key_frames(self) -> list[int]:
        return []

    def index_at(self, seconds: float) -> int:
        return min(max(math.ceil(seconds * self.rate - 1e-6), 0), self._count)
