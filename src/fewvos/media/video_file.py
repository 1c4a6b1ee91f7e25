"""A file that FFmpeg decodes, as a video with exact frame numbers."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from fewvos.errors import FewvosError
from fewvos.media.containers import is_cut_short, open_stream, video_stream
from fewvos.media.images import check_size, stretched
from fewvos.media.source import check_steps, content_hash, no_such_frame
from fewvos.media.stills import ASSUMED_RATE
from fewvos.media.timeline import Timeline, read_timeline
from fewvos.records import Frame, Picture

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
            self.rate = Fraction(stream.average_rate or stream.guessed_rate or ASSUMED_RATE)
            self.estimated_frames = stream.frames or round((container.duration or 0) * self.rate / av.time_base) or None
            self._tick = stream.time_base or 1 / self.rate
            # AVI stores no display times, so with reordered frames the ones that FFmpeg gives are guesses.
            self._guessed_stamps = container.format.name == "avi" and stream.codec_context.has_b_frames
            first = next(self._pictures(container, stream), None)
        if first is None:
            raise FewvosError(f"{path} has no frame that can be decoded. Check that it plays.")
        self._first_stamp = None if self._guessed_stamps else first.pts
        self._stored_size = first.width, first.height
        self._transposed, self._row_step, self._column_step = _orientation(first)
        self.width, self.height = self._stored_size[:: -1 if self._transposed else 1]
        self._lock = threading.Lock()
        self._idle: deque[tuple[InputContainer, av.VideoStream]] = deque(maxlen=1)
        self._reformatter = VideoReformatter()
        self._cursor: tuple[Frame, Generator[_Decoded, None, None]] | None = None

    @cached_property
    def identity(self) -> str:
        return content_hash([self.path])

    def frames(self, start: int = 0, stop: int | None = None, every: int = 1) -> Iterator[Frame]:
        check_steps(start, every)
        wanted = None if stop is None else range(start, stop, every)
        if wanted is not None and not wanted:
            return
        reformatter = VideoReformatter()
        with closing(self._decode(start)) as source:
            for decoded in islice(source, 0, wanted[-1] - start + 1 if wanted else None, every):
                yield Frame(decoded.number, decoded.seconds, self._upright(decoded.picture, reformatter))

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
                    frame = Frame(index, decoded.seconds, self._upright(decoded.picture, self._reformatter))
                    self._cursor = frame, source
                    return frame
        raise no_such_frame(self.path, index)

    def count_frames(self) -> int:
        return len(self._times)

    def key_frames(self) -> list[int]:
        timeline = self._timeline
        return np.flatnonzero(np.isin(timeline.stamps, timeline.keys[:, 0])).tolist() if timeline else []

    def index_at(self, seconds: float) -> int:
        return int(np.searchsorted(self._times, seconds - 1e-6))

    @cached_property
    def _timeline(self) -> Timeline | None:
        if self._first_stamp is None:
            return None
        with video_stream(self.path) as opened:
            opening = [picture.pts for picture in islice(self._pictures(*opened), _CHECKED_FRAMES)]
        return read_timeline(self.path, opening)

    @cached_property
    def _times(self) -> np.ndarray:
        if self._timeline:
            return (self._timeline.stamps - self._timeline.stamps[0]) * float(self._tick)
        return np.array([decoded.seconds for decoded in self._decode_from_first()])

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
        yield from islice(self._decode_from_first(), start, None)

    def _decode_from_first(self) -> Iterator[_Decoded]:
        count, seconds, shift, period = 0, 0.0, 0.0, float(1 / self.rate)
        with video_stream(self.path) as (container, stream):
            stream.thread_type = "AUTO" if self.width * self.height > _THREADED_PIXELS else "NONE"
            try:
                for picture in self._pictures(container, stream):
                    expected = seconds + period if count else 0.0
                    stamped = (
                        expected if picture.pts is None or self._first_stamp is None else self._seconds(picture.pts)
                    )
                    if count and stamped + shift <= seconds:  # the clock was reset, as where recordings are joined
                        shift = expected - stamped
                    seconds = stamped + shift
                    yield _Decoded(count, seconds, picture)
                    count += 1
            except FewvosError:
                self._check_whole(count)
                raise
        self._check_whole(count)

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
            stream.thread_type = "AUTO"
        try:
            yield container, stream
        finally:
            self._idle.append((container, stream))

    def _pictures(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        count = 0
        try:
            for packet in container.demux(stream):
                try:
                    pictures = stream.decode(packet)
                except av.InvalidDataError:
                    if count:
                        raise
                    continue  # a recording may begin between key frames
                count += len(pictures)
                yield from pictures
        except av.FFmpegError as error:
            raise FewvosError(
                f"{self.path} is damaged after {count} frames ({error.strerror}). Copy it again, or re-encode it."
            ) from error

    def _check_whole(self, count: int) -> None:
        if is_cut_short(self.path):
            raise FewvosError(f"{self.path} is cut short after {count} frames. Copy it again from its source.")

    def _seconds(self, stamp: int) -> float:
        return float((stamp - (self._first_stamp or 0)) * self._tick)

    def _upright(self, picture: av.VideoFrame, reformatter: VideoReformatter) -> Picture:
        width, height = self._stored_size  # a stream may change size on the way; its masks must not
        deep_grey = picture.format.name.startswith("gray") and picture.format.components[0].bits > 8
        image: np.ndarray = reformatter.reformat(
            picture, width, height, "gray16le" if deep_grey else "rgb24", threads=1
        ).to_ndarray()
        if deep_grey:
            image = stretched(image)
        if (self._transposed, self._row_step, self._column_step) != (False, 1, 1):
            import cv2  # NumPy takes several times as long over three-byte pixels

            image = cv2.transpose(image) if self._transposed else image
            flip = {(-1, 1): 0, (1, -1): 1, (-1, -1): -1}.get((self._row_step, self._column_step))
            image = image if flip is None else cv2.flip(image, flip)
        return np.ascontiguousarray(image, np.uint8)


def _orientation(picture: av.VideoFrame) -> tuple[bool, int, int]:
    """What the display matrix asks: whether to swap the axes, then the direction (1 or -1) of rows and of columns."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # shown x = a x + c y, shown y = b x + d y
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1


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
