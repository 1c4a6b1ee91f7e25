"""What a video file and a folder of frames have in common."""

import hashlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Protocol

from fewvos.errors import FewvosError
from fewvos.records import Frame

_SAMPLES, _SAMPLE_BYTES = 16, 16_384


class Video(Protocol):
    """Upright RGB frames, numbered from 0. It may be shared between threads."""

    path: Path
    width: int
    height: int
    rate: Fraction
    estimated_frames: int | None  # from the header, which may be wrong

    @property
    def identity(self) -> str:
        """A quick hash of the content, which survives moving and renaming."""

    def frames(self, start: int = 0, stop: int | None = None, every: int = 1) -> Iterator[Frame]:
        """The frames `range(start, stop, every)`, exactly as decoding from the first one gives them."""

    def frame_at(self, index: int) -> Frame: ...

    def count_frames(self) -> int:
        """The true number of frames. The first call reads through a video file."""

    def key_frames(self) -> list[int]:
        """The frames that decode without any before them. Empty if that is not known, or if all do."""

    def index_at(self, seconds: float) -> int:
        """The first frame at or after this time; the number of frames if there is none."""


def check_steps(start: int, every: int) -> None:
    if start < 0 or every < 1:
        raise FewvosError(f"Start at frame 0 or later, and take every 1 or more; not {start} and {every}.")


def no_such_frame(path: Path, index: int) -> FewvosError:
    return FewvosError(f"{path} has no frame {index}. Choose one within the video; the first is 0.")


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
