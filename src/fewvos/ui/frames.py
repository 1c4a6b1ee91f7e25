"""Decoded frames, with an LRU cache and read-ahead. The server decodes, so any video shows and numbers are exact."""

import threading
from collections import OrderedDict
from contextlib import nullcontext, suppress
from functools import lru_cache

from fewvos.errors import FewvosError
from fewvos.media.video import open_video
from fewvos.records import Picture
from fewvos.ui.catalog import VideoEntry

_CACHE_BYTES = 96_000_000  # for each open video: 15 frames at 1080p
_MIN_CACHED_FRAMES = 4  # the page asks for three frames at once, and they may arrive in any order
_MAX_SEQUENTIAL_JUMP = 12  # a jump up to this long is stepping or playback, which needs the frames between too


class _FrameCache:
    def __init__(self, video: VideoEntry) -> None:
        self._video = open_video(video.source.path)
        with suppress(FewvosError):  # a damaged video shows up to the damage, where the error is reported
            video.frames = self._video.count_frames()
        self.seek_points = self._video.seek_points()
        self._capacity = max(_MIN_CACHED_FRAMES, _CACHE_BYTES // (3 * video.width * video.height))
        self._frames: OrderedDict[int, Picture] = OrderedDict()
        self._last_decoded = self._last_requested = -1
        self._lock = threading.Lock()

    def get(self, index: int) -> Picture:
        with self._lock:
            if index not in self._frames:
                for number in range(self._first_to_decode(index), index + 1):
                    with suppress(FewvosError) if number < index else nullcontext():  # a bad frame on the way
                        self._decode(number)
            self._last_requested = index
            return self._frames[index]

    def _decode(self, index: int) -> None:
        self._frames[index] = self._video.frame_at(index).image
        self._frames.move_to_end(index)
        self._last_decoded = index
        if len(self._frames) > self._capacity:
            self._frames.popitem(last=False)

    def _first_to_decode(self, index: int) -> int:
        if 0 < index - self._last_decoded <= _MAX_SEQUENTIAL_JUMP:
            return max(self._last_decoded + 1, index - _MIN_CACHED_FRAMES + 1)
        if index == self._last_requested - 1:  # or each step back would decode from the seek point again
            return max(0, index - min(_MAX_SEQUENTIAL_JUMP, self._capacity) + 1)
        return index


_open_lock = threading.Lock()
_open_cache = lru_cache(maxsize=2)(_FrameCache)


def _cache_of(video: VideoEntry) -> _FrameCache:
    with _open_lock:
        return _open_cache(video)


def read_frame(video: VideoEntry, index: int) -> Picture:
    return _cache_of(video).get(index)


def seek_points(video: VideoEntry) -> list[int]:
    """The codec's key frames, which decode without any other frame."""
    return _cache_of(video).seek_points
