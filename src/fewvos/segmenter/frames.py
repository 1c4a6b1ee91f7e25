"""Frames from a video, decoded ahead on a thread, or from whatever the caller iterates over."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from fewvos.errors import FewvosError
from fewvos.media.source import ASSUMED_RATE, Video
from fewvos.records import Frame

_AHEAD_BYTES = 96 << 20  # four frames at 4K
_AHEAD_FRAMES = 32  # about a chunk, which is decoded while the one before it is predicted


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
