"""Who makes the frames of a run, and the thread that writes them."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol

from fewvos.records import Prediction
from fewvos.results.rows import StoredFrame, pack
from fewvos.runs.job import Job
from fewvos.runs.outcomes import Progress
from fewvos.segmenter import Segmenter

Made = Prediction | StoredFrame
Frames = Generator[Made, None, None]

_BEHIND_BYTES = 64 << 20  # of masks and candidates that wait to be written: four frames at 4K
_BEHIND_FRAMES = 64


class Workers(Protocol):
    @property
    def runtime(self) -> str:
        """The device and precision that the frames are segmented at."""

    def frames(self, jobs: Iterator[Job], cancel: threading.Event) -> Generator[tuple[Job, Frames], None, None]:
        """Each job in turn, with the frames that it lacks, in order."""


class ThisProcess:
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self.runtime = segmenter.runtime.name

    def frames(self, jobs: Iterator[Job], cancel: threading.Event) -> Generator[tuple[Job, Frames], None, None]:
        return ((job, self._predictions(job)) for job in jobs)

    def _predictions(self, job: Job) -> Frames:
        if job.stop is None or job.start < job.stop:
            plan = job.plan
            yield from self._segmenter.segment(
                job.video, start=job.start, stop=job.stop, every=plan.every, threshold=plan.threshold
            )


@contextmanager
def written_behind(job: Job, on_progress: Callable[[Progress], object]) -> Iterator[Callable[[Made], None]]:
    """Yield a function that hands a frame to a thread. All that were handed over are written by the block's end."""
    depth = min(max(_BEHIND_BYTES // (2 * job.video.width * job.video.height), 1), _BEHIND_FRAMES)
    waiting: deque[Future[None]] = deque()

    def write(frame: Made, previous: Future[None] | None) -> None:
        if previous:
            previous.result()  # nothing may follow a frame that failed, or the rows would have a gap
        job.add(pack(frame) if isinstance(frame, Prediction) else frame)
        on_progress(job.progress)

    def hand_over(frame: Made) -> None:
        waiting.append(writer.submit(write, frame, waiting[-1] if waiting else None))
        while waiting and (len(waiting) > depth or waiting[0].done()):
            waiting.popleft().result()

    on_progress(job.progress)
    with ThreadPoolExecutor(1, "fewvos-write") as writer:
        yield hand_over
    if waiting:
        waiting[-1].result()
