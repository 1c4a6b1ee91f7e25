"""A segmenter's frames: decoded ahead on a thread, and found again for `Prediction.image` in bounded memory."""

import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from fewvos.errors import FewvosError
from fewvos.media.source import ASSUMED_RATE
from fewvos.media.video import Video, open_video
from fewvos.records import Frame, Picture

_AHEAD_BYTES = 96 << 20  # four frames at 4K
_AHEAD_FRAMES = 32  # about a chunk, which is decoded while the one before it is predicted

_HELD_BYTES = 128 << 20  # of an iterable's frames that wait for their predictions: five at 4K
_SKIPPED_FRAMES = 32  # up to so many are decoded and dropped, rather than seeking


def decoded_ahead(video: Video, start: int, stop: int | None, every: int) -> Generator[Frame, None, None]:
    depth = min(max(_AHEAD_BYTES // (3 * video.width * video.height), 1), _AHEAD_FRAMES)
    frames = video.frames(start, stop, every)
    decoder = ThreadPoolExecutor(1, "fewvos-decode")
    try:
        coming = deque(decoder.submit(next, frames, None) for _ in range(depth))
        while (frame := coming.popleft().result()) is not None:
            coming.append(decoder.submit(next, frames, None))
            yield frame
    finally:
        decoder.shutdown(cancel_futures=True)


def as_frames(items: Iterable[Any]) -> Generator[Frame, None, None]:
    """Pulled on the caller's thread, and copied: a camera may belong to one thread, and may reuse its buffer."""
    for index, item in enumerate(_iterated(items)):
        frame = item if isinstance(item, Frame) else Frame(index, float(index / ASSUMED_RATE), item)
        image = np.array(frame.image, order="C")
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise FewvosError(
                f"Frame {frame.index} is {image.dtype} of shape {image.shape}; give uint8 RGB [height, width, 3]."
            )
        yield replace(frame, image=image)


def _iterated(items: Iterable[Any]) -> Iterator[Any]:
    if isinstance(items, np.ndarray) and items.ndim == 3:
        raise FewvosError("One array is one frame, and a video is an iterable of them; pass [picture].")
    return iter(items)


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
