"""Segmenting many videos into a results folder. The same call again carries on from wherever it stopped."""

import errno
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.methods.streaming import check_range
from fewvos.records import DEFAULT_THRESHOLD, Threshold
from fewvos.results.folder import BusyError
from fewvos.results.left_out import LeftOut, has_manifest, record_left_out
from fewvos.results.presence import check_threshold
from fewvos.runs.naming import Source, find_inputs, require_videos
from fewvos.runs.video_run import FrameOrTime, Outcome, Progress, RunSettings, VideoRun
from fewvos.runs.workers import ThisProcess, Workers, background_writer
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
    start: FrameOrTime = 0,
    stop: FrameOrTime | None = None,
    every: int = 1,
    threshold: Threshold = DEFAULT_THRESHOLD,
    workers: Workers | None = None,
    on_progress: Callable[[Progress], object] = lambda _: None,
    on_outcome: Callable[[Outcome], object] = lambda _: None,
    on_wait: Callable[[list[Source]], object] = lambda _: None,
    cancel: threading.Event | None = None,
    passed_over: Iterable[LeftOut] = (),
) -> list[Outcome]:
    """Write each video's results under `out`, and return an outcome for each. One bad video does not stop the rest.

    Args:
        segmenter: What to find.
        videos: Files or folders to search, or the `Source`s that `find_inputs` gave.
        out: The results folder. What a search passes over, and what cannot be opened, is on record there.
        overwrite: Replace results that came from other examples, settings or footage.
        start: The first frame, by number or by time.
        stop: The first frame that is left out.
        every: Take only the frames whose numbers are multiples of this.
        threshold: The score from which an object counts as found: one number, or one for each class.
        workers: Who segments the frames; by default this process.
        on_progress: Called after each frame, from the thread that writes.
        on_outcome: Called as each video ends.
        on_wait: Called with the videos that another run is writing. They are left until last, and waited for.
        cancel: Stops the run. The same call carries it on.
        passed_over: What else the search for the given `Source`s met.

    Returns:
        An outcome for each video, in the order given.

    Raises:
        FewvosError: If there is no video, or an option is out of range. A video that fails raises nothing.
    """
    check_bounds(start, stop, every)
    check_threshold(threshold, segmenter.classes)
    given = [videos] if isinstance(videos, str | os.PathLike) else list(videos)
    sources = [each for each in given if isinstance(each, Source)]
    left_out = list(passed_over)
    if paths := [each for each in given if not isinstance(each, Source)]:
        inputs = find_inputs(paths, out)
        sources += require_videos(inputs)
        left_out += inputs.passed_over
    workers = workers or ThisProcess(segmenter)
    settings = RunSettings(
        Path(out), segmenter.fitted, workers.runtime, segmenter.lookahead, start, stop, every, threshold, overwrite
    )
    batch = _Batch(settings, sources, workers, on_progress, on_outcome, cancel or threading.Event())
    if len(sources) > 1:  # so that the videos that a killed run never reached are on record
        batch.record_left_out(left_out)
    try:
        if busy := batch.take(sources):
            on_wait(busy)
        while busy and not batch.cancel.wait(_POLL_SECONDS):
            busy = batch.take(busy)
    finally:
        batch.record_left_out(left_out)
    return list(batch.outcomes.values())


def check_bounds(start: FrameOrTime, stop: FrameOrTime | None, every: int) -> None:
    """A time can be compared with a frame number only once a video is open."""
    if isinstance(start, timedelta):
        if start < timedelta(0) or (isinstance(stop, timedelta) and stop <= start):
            raise FewvosError(f"Nothing lies from {start} to {stop}; start at 0 or later, and end after that.")
        start = 0
    check_range(start, None if isinstance(stop, timedelta) else stop, every)


class _Batch:
    def __init__(
        self,
        settings: RunSettings,
        sources: Iterable[Source],
        workers: Workers,
        on_progress: Callable[[Progress], object],
        on_outcome: Callable[[Outcome], object],
        cancel: threading.Event,
    ) -> None:
        self.outcomes = {each: Outcome(each.path, each.name, settings.out / each.name, "stopped") for each in sources}
        self.cancel = cancel
        self._settings, self._workers, self._on_progress, self._on_outcome = settings, workers, on_progress, on_outcome
        self._open: dict[VideoRun, None] = {}  # a cluster opens videos ahead of the one that is being written
        self._disk_is_full = False

    def take(self, sources: Iterable[Source]) -> list[Source]:
        """Work through the videos that are free, and return those that another run holds."""
        busy: list[Source] = []
        with ExitStack() as stack:
            stack.callback(self._end_open_runs)
            work = stack.enter_context(closing(self._workers.frames(self._open_videos(sources, busy), self.cancel)))
            for run, frames in work:
                try:
                    with closing(frames), background_writer(run, self._on_progress) as write:
                        for frame in frames:
                            write(frame)
                            if self.cancel.is_set():
                                break
                    if self._halted:
                        break
                    run.finish()
                    self._end(run)
                except Exception as error:
                    self._end(run, self._explained(error, run.source))
                    if self._halted:
                        break
        return [] if self._halted else busy

    def record_left_out(self, passed_over: Iterable[LeftOut]) -> None:
        """Keep, for the tables that are exported later, which inputs have no results and why."""
        lacking = [
            LeftOut(each.source, each.name, "failed" if each.error else "not begun", each.error or "")
            for each in self.outcomes.values()
            if not has_manifest(each.folder)
        ]
        with suppress(OSError):  # each video reports a full or read-only disk itself
            record_left_out(self._settings.out, [*lacking, *passed_over], settled=[each.path for each in self.outcomes])

    @property
    def _halted(self) -> bool:
        return self._disk_is_full or self.cancel.is_set()

    def _open_videos(self, sources: Iterable[Source], busy: list[Source]) -> Iterator[VideoRun]:
        for source in sources:
            if self._halted:
                return
            try:
                run = VideoRun(source, self._settings)
            except BusyError:
                busy.append(source)
            except Exception as error:
                folder, message = self._settings.out / source.name, self._explained(error, source)
                self._report(source, Outcome(source.path, source.name, folder, "failed", error=message))
            else:
                self._open[run] = None
                if run.was_complete:
                    self._end(run)
                else:
                    yield run

    def _explained(self, error: Exception, source: Source) -> str:
        if isinstance(error, FewvosError):
            return str(error)
        if isinstance(error, OSError):
            self._disk_is_full |= error.errno in _NO_ROOM
            place = error.filename or self._settings.out / source.name
            cure = "Make room" if error.errno in _NO_ROOM else "Mend that"
            return f"{place}: {error.strerror or error}. {cure}, and the same command carries on."
        logging.getLogger("fewvos").error("A fault in fewvos, on %s", source.path, exc_info=error)
        return f"{source.path} met a fault in fewvos ({error!r}); please report it."

    def _end(self, run: VideoRun, error: str | None = None) -> None:
        self._open.pop(run, None)
        self._report(run.source, run.end(error))

    def _end_open_runs(self) -> None:
        for run in list(self._open):
            self._end(run)

    def _report(self, source: Source, outcome: Outcome) -> None:
        self.outcomes[source] = outcome
        self._on_outcome(outcome)
