"""What a video file, a stack and a folder of frames have in common."""

import hashlib
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Protocol, TypeVar

from fewvos.errors import FewvosError
from fewvos.records import Frame

Item = TypeVar("Item")
Result = TypeVar("Result")

ASSUMED_RATE = Fraction(25)  # for footage that states none; this is what FFmpeg assumes too
_SAMPLES, _SAMPLE_BYTES = 16, 16_384
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Metadata:
    """What a source says about itself."""

    timed: bool = False  # if not, its rate and its frames' seconds are only assumed
    captured: datetime | None = None  # when the first frame was taken; with a time zone only if the file has one
    pixel_size: tuple[float, float] | None = None  # (x, y), in micrometres
    pixel_aspect: Fraction = Fraction(1)  # an upright pixel's width over its height, as a player shows it
    note: str = ""  # how channels and slices became one picture


class Video(Protocol):
    """Upright RGB frames, numbered from 0. It may be shared between threads."""

    path: Path
    width: int
    height: int
    rate: Fraction
    metadata: Metadata
    estimated_frames: int | None  # from the header, which may be wrong
    unreadable: dict[int, str]  # the frames that `frames` has left out so far, and why

    @property
    def identity(self) -> str:
        """A quick hash of samples of the content, which survives moving and renaming."""

    @property
    def checksum(self) -> str:
        """Changes when a single frame is replaced. Empty where that would change `identity` too."""

    def frames(self, start: int = 0, stop: int | None = None, every: int = 1) -> Iterator[Frame]:
        """The readable frames of `range(start, stop, every)`, exactly as decoding from the first one gives them."""

    def frame_at(self, index: int) -> Frame: ...

    def count_frames(self) -> int:
        """The true number of frames. The first call reads through a video file."""

    def seek_points(self) -> list[int]:
        """The frames that decode without any before them. Empty if that is not known, or if all do."""

    def index_at(self, seconds: float) -> int:
        """The first frame at or after this time; the number of frames if there is none."""


def check_steps(start: int, every: int) -> None:
    if start < 0 or every < 1:
        raise FewvosError(f"Start at frame 0 or later, and take every 1 or more; not {start} and {every}.")


def no_such_frame(path: Path, index: int) -> FewvosError:
    return FewvosError(f"{path} has no frame {index}. Choose one within the video; the first is 0.")


def cut_short(path: Path, frames: int) -> FewvosError:
    return FewvosError(f"{path} is cut short after {frames} frames. Copy it again from its source.")


def spread(items: Sequence[Item]) -> Sequence[Item]:
    """A few items from all over a sequence."""
    return items[:: math.ceil(len(items) / _SAMPLES) or 1]


def readable(read: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Read the items of a sample. One that cannot be read is reported when its own turn comes."""
    for item in items:
        with suppress(FewvosError):
            yield read(item)


def content_hash(files: Iterable[Path], extra: bytes = b"") -> str:
    """Hash each file's length and pieces spread over it, so that a long video costs no more than a short one."""
    digest = hashlib.sha256(extra)
    for file in files:
        size = file.stat().st_size
        digest.update(size.to_bytes(8, "big"))
        with file.open("rb") as stream:
            for offset in sorted({max(size - _SAMPLE_BYTES, 0) * k // (_SAMPLES - 1) for k in range(_SAMPLES)}):
                stream.seek(offset)
                digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def file_checksum(file: Path, *, compressed: bool = False) -> str:
    """The CRC of a file. Any edit changes the length or the end of a compressed picture, so the rest is not read."""
    size, crc = file.stat().st_size, 0
    with file.open("rb") as stream:
        stream.seek(max(size - _SAMPLE_BYTES, 0) if compressed else 0)
        while block := stream.read(_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return f"{size:x}-{crc:08x}"
