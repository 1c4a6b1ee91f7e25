"""Cutting a video into chunks that are anchored to its frame numbers.

A chunk's masks depend only on its own frames and its margins, so memory is flat, and any part of a video gets
the masks that it would get in a run over the whole.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from fewvos.errors import FewvosError
from fewvos.media.source import check_steps
from fewvos.methods.protocol import Chunking, Method
from fewvos.records import Estimate, Frame

_BURST_GAP = timedelta(seconds=5)  # photographs that were taken farther apart are not frames of one video


@dataclass(frozen=True)
class FrameInfo:
    """A frame without its picture."""

    index: int
    seconds: float
    stem: str | None = None
    captured: datetime | None = None


@dataclass(frozen=True)
class _BufferedFrame:
    info: FrameInfo
    position: int  # among the frames that are taken: index // every
    size: tuple[int, ...]
    encoded: Any

    def continues(self, previous: "_BufferedFrame") -> bool:
        """A change of size, or a pause between photographs, ends one video and begins another."""
        then, now = previous.info.captured, self.info.captured
        paused = then and now and abs(now.replace(tzinfo=None) - then.replace(tzinfo=None)) > _BURST_GAP
        return self.size == previous.size and not paused


def check_range(start: int, stop: int | None, every: int) -> None:
    check_steps(start, every)
    if stop is not None and stop <= start:
        raise FewvosError(f"The end, frame {stop}, is not after the start, frame {start}; the end is left out.")


def frames_needed(chunking: Chunking, start: int, stop: int | None, every: int = 1) -> tuple[int, int | None]:
    """Widen the frames `start` to `stop` to all those that their masks depend on."""
    length = chunking.length
    first_chunk = -(-start // every) // length
    first = max(0, first_chunk * length - _frames_before(chunking)) * every
    if stop is None:
        return first, None
    last_chunk = (stop - 1) // every // length
    return first, ((last_chunk + 1) * length + chunking.after - 1) * every + 1


def _frames_before(chunking: Chunking) -> int:
    """At least one, to tell whether a chunk begins another video."""
    return max(chunking.before, 1)


def stream(
    method: Method[Any], frames: Iterable[Frame], *, start: int = 0, stop: int | None = None, every: int = 1
) -> Iterator[tuple[FrameInfo, Estimate]]:
    """Estimate every `every`-th frame from `start` up to `stop`, each as soon as its chunk and margin are read.

    The method meets the frames that are taken as a video of their own, numbered `index // every`. If reading
    fails, the frames before the fault are estimated first.
    """
    first, end = frames_needed(method.chunking, start, stop, every)
    window = _Window(method, first_position=-(-start // every))
    source = _UntilFault(frames)

    def estimates() -> Iterator[tuple[FrameInfo, Estimate]]:
        for frame in source:
            if frame.index >= first and frame.index % every == 0:
                window.add(frame, frame.index // every)
                yield from window.predict(ended=False)
            if end is not None and frame.index + 1 >= end:
                break
        yield from window.predict(ended=True)

    for info, estimate in estimates():
        if info.index >= start and (stop is None or info.index < stop):
            yield info, estimate
        if stop is not None and info.index + every >= stop:
            return
    if source.fault:
        raise source.fault


class _UntilFault:
    """Frames that end quietly where their source fails, and keep its error."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._frames = frames
        self.fault: FewvosError | None = None

    def __iter__(self) -> Iterator[Frame]:
        try:
            yield from self._frames
        except FewvosError as error:
            self.fault = error


class _Window:
    """The encoded frames that a chunk still to be predicted may need."""

    def __init__(self, method: Method[Any], first_position: int) -> None:
        self._method, self._chunking = method, method.chunking
        self._held: deque[_BufferedFrame] = deque()
        self._pending = first_position - first_position % self._chunking.length  # earlier positions are done

    def add(self, frame: Frame, position: int) -> None:
        if self._held and position <= self._held[-1].position:
            raise FewvosError(f"Frame {frame.index} follows frame {self._held[-1].info.index}; give them in order.")
        encoded = self._method.encode(replace(frame, index=position))
        info = FrameInfo(frame.index, frame.seconds, frame.stem, frame.captured)
        self._held.append(_BufferedFrame(info, position, frame.image.shape, encoded))

    def predict(self, ended: bool) -> Iterator[tuple[FrameInfo, Estimate]]:
        """Predict each chunk whose margin is all there, or, at the video's end, all that are left."""
        length, before, after = self._chunking.length, _frames_before(self._chunking), self._chunking.after
        while self._held and self._held[-1].position >= self._pending:
            opening = next(held.position for held in self._held if held.position >= self._pending)
            chunk = range(opening - opening % length, opening - opening % length + length)
            if not ended and self._held[-1].position < chunk.stop + after - 1:
                return
            nearby = [held for held in self._held if chunk.start - before <= held.position < chunk.stop + after]
            yield from self._predict(chunk, nearby)
            self._pending = chunk.stop
            while len(self._held) > 1 and self._held[0].position < chunk.stop - before:
                self._held.popleft()

    def _predict(self, chunk: range, nearby: list[_BufferedFrame]) -> Iterator[tuple[FrameInfo, Estimate]]:
        """Each video among the nearby frames is predicted alone, so no method has to deal with their borders."""
        borders = [place for place in range(1, len(nearby)) if not nearby[place].continues(nearby[place - 1])]
        for first, end in pairwise([0, *borders, len(nearby)]):
            window = [held for held in nearby[first:end] if held.position >= chunk.start - self._chunking.before]
            if places := [place for place, held in enumerate(window) if held.position in chunk]:
                wanted = slice(places[0], places[-1] + 1)
                estimates = self._method.predict([held.encoded for held in window], wanted)
                for held, estimate in zip(window[wanted], estimates, strict=True):
                    yield held.info, replace(estimate, cut=True) if first and held is nearby[first] else estimate
