"""Segmenting many videos into a results folder. The same call again carries on from wherever it stopped."""

import errno
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.methods.streaming import check_range
from fewvos.records import DEFAULT_THRESHOLD
from fewvos.results.folder import BusyError
from fewvos.results.presence import check_threshold
from fewvos.runs.job import Job, Moment, Plan
from fewvos.runs.naming import Source, name_videos
from fewvos.runs.outcomes import Outcome, Progress
from fewvos.runs.workers import ThisProcess, Workers, written_behind
from fewvos.segmenter import Segmenter
from fewvos.segmenter.options import Place

_POLL_SECONDS = 1  # between looks at a video that another run holds
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def segment_videos(
    segmenter: Segmenter,
    videos: Place | Iterable[Place] | Iterable[Source],
    out: Place,
    *,
    overwrite: bool = False,
    start: Moment = 0,
    stop: Moment | None = None,
    every: int = 1,
    threshold: float = DEFAULT_THRESHOLD,
    workers: Workers | None = None,
    on_progress: Callable[[Progress], object] = lambda _: None,
    on_outcome: Callable[[Outcome], object] = lambda _: None,
    on_wait: Callable[[list[Source]], object] = lambda _: None,
    cancel: threading.Event | None = None,
) -> list[Outcome]:
    """Write each video's results under `out`, and return an outcome for each. One bad video does not stop the rest.

    `start` and `stop` are frame numbers or times. A video that another run is writing is left until last, and then
    waited for, after a call of `on_wait`. `on_progress` is called from the thread that writes.
    """
    check_moments(start, stop, every)
    check_threshold(threshold)
    given = [videos] if isinstance(videos, str | os.PathLike) else list(videos)
    paths = [each for each in given if not isinstance(each, Source)]
    sources = [each for each in given if isinstance(each, Source)] + (name_videos(paths, out) if paths else [])
    workers = workers or ThisProcess(segmenter)
    plan = Plan(
        Path(out), segmenter.fitted, workers.runtime, segmenter.lookahead, start, stop, every, threshold, overwrite
    )
    run = _Run(plan, workers, on_progress, on_outcome, cancel or threading.Event())
    if busy := run.take(sources):
        on_wait(busy)
    while busy and not run.cancel.wait(_POLL_SECONDS):
        busy = run.take(busy)
    return [
        run.outcomes.get(each) or Outcome(each.path, each.name, plan.out / each.name, "stopped") for each in sources
    ]


def check_moments(start: Moment, stop: Moment | None, every: int) -> None:
    """A time can be compared with a frame number only once a video is open."""
    if isinstance(start, timedelta):
        if start < timedelta(0) or (isinstance(stop, timedelta) and stop <= start):
            raise FewvosError(f"Nothing lies from {start} to {stop}; start at 0 or later, and end after that.")
        start = 0
    check_range(start, None if isinstance(stop, timedelta) else stop, every)


class _Run:
    def __init__(
        self,
        plan: Plan,
        workers: Workers,
        on_progress: Callable[[Progress], object],
        on_outcome: Callable[[Outcome], object],
        cancel: threading.Event,
    ) -> None:
        self.outcomes: dict[Source, Outcome] = {}
        self.cancel = cancel
        self._plan, self._workers, self._on_progress, self._on_outcome = plan, workers, on_progress, on_outcome
        self._open: dict[Job, None] = {}  # a cluster opens videos ahead of the one that is being written
        self._disk_is_full = False

    def take(self, sources: Iterable[Source]) -> list[Source]:
        """Work through the videos that are free, and return those that another run holds."""
        busy: list[Source] = []
        with ExitStack() as stack:
            stack.callback(self._end_open_jobs)
            work = stack.enter_context(closing(self._workers.frames(self._jobs(sources, busy), self.cancel)))
            for job, frames in work:
                try:
                    with closing(frames), written_behind(job, self._on_progress) as write:
                        for frame in frames:
                            write(frame)
                            if self.cancel.is_set():
                                break
                    if self._halted:
                        break
                    job.finish()
                    self._end(job)
                except Exception as error:
                    self._end(job, self._explained(error, job.source))
                    if self._halted:
                        break
        return [] if self._halted else busy

    @property
    def _halted(self) -> bool:
        return self._disk_is_full or self.cancel.is_set()

    def _jobs(self, sources: Iterable[Source], busy: list[Source]) -> Iterator[Job]:
        for source in sources:
            if self._halted:
                return
            try:
                job = Job(source, self._plan)
            except BusyError:
                busy.append(source)
            except Exception as error:
                folder, message = self._plan.out / source.name, self._explained(error, source)
                self._report(source, Outcome(source.path, source.name, folder, "failed", error=message))
            else:
                self._open[job] = None
                if job.was_complete:
                    self._end(job)
                else:
                    yield job

    def _explained(self, error: Exception, source: Source) -> str:
        if isinstance(error, FewvosError):
            return str(error)
        if isinstance(error, OSError):
            self._disk_is_full |= error.errno in _NO_ROOM
            place = error.filename or self._plan.out / source.name
            cure = "Make room" if error.errno in _NO_ROOM else "Mend that"
            return f"{place}: {error.strerror or error}. {cure}, and the same command carries on."
        logging.getLogger("fewvos").error("A fault in fewvos, on %s", source.path, exc_info=error)
        return f"{source.path} met a fault in fewvos ({error!r}); please report it."

    def _end(self, job: Job, error: str | None = None) -> None:
        self._open.pop(job, None)
        self._report(job.source, job.end(error))

    def _end_open_jobs(self) -> None:
        for job in list(self._open):
            self._end(job)

    def _report(self, source: Source, outcome: Outcome) -> None:
        self.outcomes[source] = outcome
        self._on_outcome(outcome)
