"""A file that FFmpeg decodes, as a video with exact frame numbers."""

import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from fewvos.errors import FewvosError
from fewvos.media.containers import as_fraction, capture_time, is_cut_short, open_stream, stated_rate, video_stream
from fewvos.media.contrast import RawImage, Scale, as_picture, common_scale
from fewvos.media.conversion import Converter
from fewvos.media.images import check_size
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
from fewvos.media.timeline import Timeline, read_timeline
from fewvos.records import Frame

_CHECKED_FRAMES = 4
_NEAR = 12  # to decode so many frames costs less than a seek usually does
# Threads add a fifth to the work of decoding. Up to 720p one keeps ahead of any method, which can use the other cores.
_THREADED_PIXELS = 1280 * 720


class _Decoded(NamedTuple):
    number: int
    seconds: float
    picture: av.VideoFrame


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with video_stream(path) as (container, stream):
            check_size(stream.codec_context.width, stream.codec_context.height, path)
            rate = stated_rate(container, stream)
            self.rate = rate or ASSUMED_RATE
            self.estimated_frames = stream.frames or round((container.duration or 0) * self.rate / av.time_base) or None
            self._tick = as_fraction(stream.time_base) or 1 / self.rate
            self._is_uncompressed = stream.codec_context.name == "rawvideo"
            aspect, captured = as_fraction(stream.sample_aspect_ratio) or Fraction(1), capture_time(container, stream)
            # AVI stores no display times, so with reordered frames the ones that FFmpeg gives are guesses.
            self._guessed_stamps = container.format.name == "avi" and stream.codec_context.has_b_frames
            first = next(self._pictures(container, stream), None)
        if first is None:
            raise FewvosError(f"{path} has no frame that can be decoded. Check that it plays.")
        self._first_stamp = None if self._guessed_stamps else first.pts
        self._converter = Converter(first)
        self.width, self.height = self._converter.size
        self.metadata = Metadata(bool(rate), captured, None, 1 / aspect if self._converter.transposed else aspect)
        self.unreadable: dict[int, str] = {}
        self._lock = threading.Lock()
        self._idle: deque[tuple[InputContainer, av.VideoStream]] = deque(maxlen=1)
        self._reformatter = VideoReformatter()
        self._cursor: tuple[Frame, Generator[_Decoded, None, None]] | None = None

    @cached_property
    def identity(self) -> str:
        return content_hash([self.path])

    @cached_property
    def checksum(self) -> str:
        return file_checksum(self.path) if self._is_uncompressed else ""

    def frames(self, start: int = 0, stop: int | None = None, every: int = 1) -> Iterator[Frame]:
        check_steps(start, every)
        wanted, reformatter = range(start, sys.maxsize if stop is None else stop, every), VideoReformatter()
        if not wanted:
            return
        with closing(self._decode(start)) as source:
            for decoded in source:
                while wanted and wanted[0] <= decoded.number:
                    index, wanted = wanted[0], wanted[1:]
                    if index == decoded.number:
                        yield self._frame(decoded, reformatter)
                    else:
                        self.unreadable[index] = self._damage_at(index)
                if not wanted:
                    return

    def frame_at(self, index: int) -> Frame:
        if index < 0:
            raise no_such_frame(self.path, index)
        with self._lock:
            # The decoder stays where it was, since the next frame is the one most often asked for.
            cursor, self._cursor = self._cursor, None
            if cursor and cursor[0].index == index:
                self._cursor = cursor
                return cursor[0]
            if cursor and not self._is_on_the_way(cursor[0].index, index):
                cursor[1].close()
                cursor = None
            source = cursor[1] if cursor else self._decode(index)
            for decoded in source:
                if decoded.number == index:
                    frame = self._frame(decoded, self._reformatter)
                    self._cursor = frame, source
                    return frame
                if decoded.number > index:
                    raise FewvosError(self._damage_at(index))
        raise no_such_frame(self.path, index)

    def count_frames(self) -> int:
        return len(self._times)

    def seek_points(self) -> list[int]:
        timeline = self._timeline
        return np.flatnonzero(np.isin(timeline.stamps, timeline.keys[:, 0])).tolist() if timeline else []

    def index_at(self, seconds: float) -> int:
        return int(np.searchsorted(self._times, seconds - 1e-6))

    @cached_property
    def _timeline(self) -> Timeline | None:
        if self._first_stamp is None:
            return None
        with video_stream(self.path) as opened:
            opening = [each.pts for each in takewhile(bool, islice(self._pictures(*opened), _CHECKED_FRAMES)) if each]
        return read_timeline(self.path, opening)

    @cached_property
    def _times(self) -> np.ndarray:
        if self._timeline:
            return (self._timeline.stamps - self._timeline.stamps[0]) * float(self._tick)
        numbers, seconds = np.array([decoded[:2] for decoded in self._decode_from_first()]).T
        return np.interp(np.arange(numbers[-1] + 1), numbers, seconds)

    def _is_on_the_way(self, here: int, index: int) -> bool:
        if index < here or index - here <= _NEAR or not (timeline := self._timeline):
            return index > here
        return index < len(timeline.stamps) and timeline.key_before(here) == timeline.key_before(index)

    def _decode(self, start: int) -> Generator[_Decoded, None, None]:
        """The frames from `start` to the end."""
        if start > _NEAR and self._timeline:
            for decoded in self._decode_after_seeking(self._timeline, start):
                yield decoded
                start += 1
            if start >= len(self._timeline.stamps):
                self._check_whole(len(self._timeline.stamps))
                return
        # Counting from the first frame is always right, and takes over wherever seeking met a surprise.
        yield from (decoded for decoded in self._decode_from_first() if decoded.number >= start)

    def _decode_from_first(self) -> Iterator[_Decoded]:
        number, seconds, shift, period = -1, 0.0, 0.0, float(1 / self.rate)
        lost, is_damaged = 0, False
        with video_stream(self.path) as (container, stream):
            stream.codec_context.thread_type = "AUTO" if self.width * self.height > _THREADED_PIXELS else "NONE"
            try:
                for picture in self._pictures(container, stream):
                    if picture is None:
                        lost, is_damaged = lost + 1, True
                        continue
                    step = self._number_after_damage(picture, number, lost) - number if is_damaged else 1
                    if step < 1:
                        continue
                    expected = seconds + step * period if number >= 0 else 0.0
                    stamped = (
                        expected if picture.pts is None or self._first_stamp is None else self._seconds(picture.pts)
                    )
                    if number >= 0 and stamped + shift <= seconds:  # the clock was reset, as in joined recordings
                        shift = expected - stamped
                    number, seconds, lost = number + step, stamped + shift, 0
                    yield _Decoded(number, seconds, picture)
            except FewvosError:
                self._check_whole(number + 1)
                raise
        self._check_whole(number + 1)
        if is_damaged and (len(self._timeline.stamps) > number + 1 if self._timeline else lost):
            raise FewvosError(f"{self.path} is damaged after {number + 1} frames. Copy it again, or re-encode it.")

    def _number_after_damage(self, picture: av.VideoFrame, previous: int, lost: int) -> int:
        """Lost frames keep their numbers, so that those after them are numbered as a seek would find them."""
        if self._timeline and picture.pts is not None:
            return int(np.searchsorted(self._timeline.stamps, picture.pts))
        return previous + lost + 1

    def _decode_after_seeking(self, timeline: Timeline, index: int) -> Iterator[_Decoded]:
        """Stops early at a frame that is not the one that the timeline expects."""
        if index >= len(timeline.stamps) or (key := timeline.key_before(index)) < 0:
            return
        target = int(timeline.stamps[index])
        with self._seekable() as (container, stream):
            try:
                packets = _packets_from_key(container, stream, timeline, key)
                for packet in packets:
                    if stream.codec_context.name == "h264":  # a frame that no other is built on can be left out
                        passed = packet.pts is not None and packet.pts < target
                        stream.codec_context.skip_frame = "NONREF" if passed else "DEFAULT"
                    for picture in stream.decode(packet):
                        if picture.pts is not None and picture.pts < target:
                            continue
                        if index >= len(timeline.stamps) or picture.pts != timeline.stamps[index]:
                            return
                        yield _Decoded(index, self._seconds(int(timeline.stamps[index])), picture)
                        index += 1
            except av.FFmpegError:
                return

    @contextmanager
    def _seekable(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        """An open file is handed from one seek to the next: opening takes longer than decoding a key frame."""
        try:
            container, stream = self._idle.pop()
        except IndexError:
            container, stream = open_stream(self.path)
            stream.codec_context.thread_type = "AUTO"
        try:
            yield container, stream
        finally:
            self._idle.append((container, stream))

    def _pictures(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame | None]:
        """None stands for a packet that cannot be decoded."""
        count = 0
        try:
            for packet in container.demux(stream):
                try:
                    pictures = stream.decode(packet)
                except av.FFmpegError:
                    if count:  # a recording may begin between key frames
                        yield None
                    continue
                count += len(pictures)
                yield from pictures
        except av.FFmpegError as error:
            raise FewvosError(
                f"{self.path} is damaged after {count} frames ({error.strerror}). Copy it again, or re-encode it."
            ) from error

    def _check_whole(self, count: int) -> None:
        if is_cut_short(self.path):
            raise cut_short(self.path, count)

    def _damage_at(self, index: int) -> str:
        return f"Frame {index} of {self.path} is damaged. Copy the video again from its source."

    def _seconds(self, stamp: int) -> float:
        return float((stamp - (self._first_stamp or 0)) * self._tick)

    def _frame(self, decoded: _Decoded, reformatter: VideoReformatter) -> Frame:
        raw = self._converter.raw(decoded.picture, reformatter)
        return Frame(decoded.number, decoded.seconds, as_picture(raw, self._scale if raw.is_deep else None))

    @cached_property
    def _scale(self) -> Scale | None:
        """One for all frames of deep grey, so that brightness does not change with what is in view."""

        def read(index: int) -> RawImage:
            with closing(self._decode(index)) as source:
                if (decoded := next(source, None)) is None:
                    raise no_such_frame(self.path, index)
                return self._converter.raw(decoded.picture, VideoReformatter())

        return common_scale(readable(read, spread(range(len(self._timeline.stamps))) if self._timeline else [0]))


def _packets_from_key(
    container: InputContainer, stream: av.VideoStream, timeline: Timeline, key: int
) -> Iterator[av.Packet]:
    """The packets from this key frame on. Containers seek by different clocks, and some land late: then aim earlier."""
    shown, decoded = timeline.keys[key].tolist()
    for aim in (shown, decoded, int(timeline.keys[max(key - 1, 0), 1]) - 1):
        container.seek(aim, stream=stream)
        packets = container.demux(stream)
        for packet in packets:
            if packet.is_keyframe and packet.pts is not None and packet.pts >= shown:
                if packet.pts > shown:
                    break
                yield packet
                yield from packets
                return
