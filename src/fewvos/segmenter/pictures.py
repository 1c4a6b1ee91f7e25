"""Where `Prediction.image` comes from, without a window of full-size frames in memory."""

import tempfile
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from fewvos.media.video import Video, open_video
from fewvos.records import Frame, Picture

_HELD_BYTES = 128 << 20  # of an iterable's frames that wait for their predictions: five at 4K
_SKIPPED_FRAMES = 32  # up to so many are decoded and dropped, rather than seeking


class VideoPictures:
    """Decodes a video's frames again when they are asked for. Asked in order, it goes through the video once."""

    def __init__(self, video: Video, every: int = 1) -> None:
        self._video, self._every = video, every
        self._frames: Iterator[Frame] = iter(())
        self._ahead = range(0)  # the frames that are soon reached by decoding on
        self._lock = threading.Lock()

    def reader(self, index: int) -> Callable[[], Picture]:
        return partial(self._read, index)

    def close(self) -> None:
        """Let go of the open file. A later frame that is asked for opens it again."""
        with self._lock:
            self._frames, self._ahead = iter(()), range(0)

    def __reduce__(self) -> tuple[Any, ...]:
        """So that a prediction can be copied, or sent to another process."""
        return _reopened, (self._video.path.absolute(), self._every)

    def _read(self, index: int) -> Picture:
        with self._lock:
            if index not in self._ahead:
                self._frames = self._video.frames(index, None, self._every)
            frame = next((frame for frame in self._frames if frame.index >= index), None)
            if frame is None or frame.index != index:
                self._ahead = range(0)
                return self._video.frame_at(index).image  # which says what has become of it
            self._ahead = range(index + 1, index + 1 + _SKIPPED_FRAMES * self._every)
            return frame.image


class WaitingPictures:
    """An iterable's frames, which cannot be read again. Beyond a budget they wait in nameless temporary files."""

    def __init__(self) -> None:
        self._waiting: dict[int, Picture | IO[bytes]] = {}
        self._held_bytes = 0

    def holding(self, frames: Iterable[Frame], wanted: range) -> Generator[Frame, None, None]:
        for frame in frames:
            if frame.index in wanted:
                self._waiting[frame.index] = self._held(frame.image)
            yield frame

    def reader(self, index: int) -> Callable[[], Picture]:
        """The picture now belongs to its prediction."""
        picture = self._waiting.pop(index)
        if isinstance(picture, np.ndarray):
            self._held_bytes -= picture.nbytes
            return picture.copy  # the method may still be looking at this one
        with picture as file:
            file.seek(0)
            return np.load(file).view

    def close(self) -> None:
        for picture in self._waiting.values():
            if not isinstance(picture, np.ndarray):
                picture.close()

    def _held(self, picture: Picture) -> Picture | IO[bytes]:
        if not self._waiting or self._held_bytes + picture.nbytes <= _HELD_BYTES:
            self._held_bytes += picture.nbytes
            return picture
        file = tempfile.TemporaryFile()  # noqa: SIM115 (`reader` or `close` closes it)
        np.save(file, picture)
        return file


def _reopened(path: Path, every: int) -> VideoPictures:
    return VideoPictures(open_video(path), every)
