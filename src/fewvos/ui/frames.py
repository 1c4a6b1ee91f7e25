"""Frames for the page. The server decodes them all, so that any video shows and frame numbers are exact."""

import threading
from collections import OrderedDict
from contextlib import nullcontext, suppress
from functools import lru_cache

import cv2
import numpy as np

from fewvos.errors import FewvosError
from fewvos.media.video import open_video
from fewvos.records import Picture
from fewvos.ui.library import VideoEntry

_KEPT_BYTES = 96_000_000  # of each open video: 15 frames at 1080p
_MIN_KEPT = 4  # the page asks for three frames at once, and they may arrive in any order
_STEP = 12  # a jump no longer than this is someone stepping or playing, who will want the frames between too
_JPEG_QUALITY = 88
THUMBNAIL_SIDE = 192


class _Reader:
    def __init__(self, video: VideoEntry) -> None:
        self._video = open_video(video.source.path)
        with suppress(FewvosError):  # a damaged video shows up to the damage, and then says what is wrong
            video.frames = self._video.count_frames()
        self.keys = self._video.key_frames()
        self._room = max(_MIN_KEPT, _KEPT_BYTES // (3 * video.width * video.height))
        self._kept: OrderedDict[int, Picture] = OrderedDict()
        self._decoded = self._asked = -1
        self._lock = threading.Lock()

    def picture(self, index: int) -> Picture:
        with self._lock:
            if index not in self._kept:
                for number in range(self._first_to_decode(index), index + 1):
                    with suppress(FewvosError) if number < index else nullcontext():  # a bad frame on the way
                        self._keep(number)
            self._asked = index
            return self._kept[index]

    def _keep(self, number: int) -> None:
        self._kept[number] = self._video.frame_at(number).image
        self._kept.move_to_end(number)
        self._decoded = number
        if len(self._kept) > self._room:
            self._kept.popitem(last=False)

    def _first_to_decode(self, index: int) -> int:
        if 0 < index - self._decoded <= _STEP:
            return max(self._decoded + 1, index - _MIN_KEPT + 1)
        if index == self._asked - 1:  # each step back would otherwise decode from the key frame again
            return max(0, index - min(_STEP, self._room) + 1)
        return index


_opening = threading.Lock()
_reader = lru_cache(maxsize=2)(_Reader)


def _opened(video: VideoEntry) -> _Reader:
    with _opening:
        return _reader(video)


def frame_of(video: VideoEntry, index: int) -> Picture:
    return _opened(video).picture(index)


def key_frames(video: VideoEntry) -> list[int]:
    """The frames that are quickest to show."""
    return _opened(video).keys


def shrunk(picture: Picture, side: int) -> Picture:
    if (scale := side / max(picture.shape[:2])) >= 1:
        return picture
    size = [max(1, round(length * scale)) for length in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def as_jpeg(picture: Picture, side: int) -> bytes:
    """The picture with its longer side at most `side`."""
    blue_first = cv2.cvtColor(shrunk(picture, side), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


@lru_cache(maxsize=256)
def small_frame(video: VideoEntry, index: int) -> Picture:
    """It has a decoder of its own, which leaves the one that is playing where it is."""
    return shrunk(open_video(video.source.path).frame_at(index).image, THUMBNAIL_SIDE)


@lru_cache(maxsize=64)
def filmstrip(video: VideoEntry, stills: int) -> bytes:
    """Small frames side by side, one from the middle of each part of the video. A damaged part stays black."""
    source = open_video(video.source.path)
    black = np.zeros_like(small_frame(video, 0))
    strip, keys, part = [black] * stills, source.key_frames(), video.frames / stills
    with suppress(FewvosError):
        for still in range(stills):
            middle = int((still + 0.5) * part)
            key = min(keys, key=lambda key: abs(key - middle), default=middle)
            image = source.frame_at(key if abs(key - middle) < part / 4 else middle).image
            strip[still] = np.asarray(cv2.resize(image, black.shape[1::-1], interpolation=cv2.INTER_AREA), np.uint8)
    return as_jpeg(np.hstack(strip), stills * THUMBNAIL_SIDE)
