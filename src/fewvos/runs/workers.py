"""Who makes the frames of a run, and the thread that writes them."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol

from fewvos.results.prediction import Prediction
from fewvos.results.rows import StoredFrame, pack
from fewvos.runs.video_run import Progress, VideoRun
from fewvos.segmenter import Segmenter

FrameResult = Prediction | StoredFrame
Frames = Generator[FrameResult, None, None]

_QUEUED_BYTES = 64 << 20  # of masks and candidates that wait to be written: four frames at 4K
_QUEUED_FRAMES = 64


class Workers(Protocol):
    @property
    def runtime(self) -> str:
        """The device and precision that the frames are segmented at."""

    def frames(
        self, runs: Iterator[VideoRun], cancel: threading.Event
    ) -> Generator[tuple[VideoRun, Frames], None, None]:
        """Each run in turn, with the frames that it lacks, in order. The writer links their objects."""


class ThisProcess:
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self.runtime = segmenter.runtime.name

    def frames(
        self, runs: Iterator[VideoRun], cancel: threading.Event
    ) -> Generator[tuple[VideoRun, Frames], None, None]:
        return ((run, self._predictions(run)) for run in runs)

    def _predictions(self, run: VideoRun) -> Frames:
        if run.stop is None or run.start < run.stop:
            settings = run.settings
            yield from self._segmenter.segment(
                run.video,
                start=run.start,
                stop=run.stop,
                every=settings.every,
                threshold=settings.threshold,
                track=False,
            )


@contextmanager
def background_writer(
    run: VideoRun, on_progress: Callable[[Progress], object]
) -> Iterator[Callable[[FrameResult], None]]:
    """Yield a function that hands a frame to a thread. All that were handed over are written by the block's end."""
    depth = min(max(_QUEUED_BYTES // (2 * run.video.width * run.video.height), 1), _QUEUED_FRAMES)
    waiting: deque[Future[None]] = deque()

    def write(frame: FrameResult, previous: Future[None] | None) -> None:
        if previous:
            previous.result()  # nothing may follow a frame that failed, or the rows would have a gap
        run.add(pack(frame) if isinstance(frame, Prediction) else frame)
        on_progress(run.progress)

    def hand_over(frame: FrameResult) -> None:
        waiting.append(writer.submit(write, frame, waiting[-1] if waiting else None))
        while waiting and (len(waiting) > depth or waiting[0].done()):
            waiting.popleft().result()

    on_progress(run.progress)
    with ThreadPoolExecutor(1, "fewvos-write") as writer:
        yield hand_over
    if waiting:
        waiting[-1].result()
