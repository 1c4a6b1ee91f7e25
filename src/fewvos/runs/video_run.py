"""One video's share of a run: its results, held open, and the frames that they still lack."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.video import Video, open_video
from fewvos.results.manifest import Manifest
from fewvos.results.rows import StoredFrame
from fewvos.results.writer import ResultsWriter
from fewvos.runs.naming import Source
from fewvos.runs.outcomes import Outcome, Progress, Status
from fewvos.segmenter.fit import Fit

FrameOrTime = int | timedelta  # a frame's number, or a time from the video's first frame


@dataclass(frozen=True)
class RunSettings:
    """What all videos of a run have in common."""

    out: Path
    fitted: Fit
    runtime: str  # where the frames are segmented
    lookahead: int
    start: FrameOrTime
    stop: FrameOrTime | None
    every: int
    threshold: float
    overwrite: bool


class VideoRun:
    """Holds the lock on the video's results until `end`."""

    def __init__(self, source: Source, settings: RunSettings) -> None:
        self.source, self.settings = source, settings
        self.video = video = open_video(source.path)
        start = frame_number(video, settings.start)
        self.stop = None if settings.stop is None else frame_number(video, settings.stop)
        folder = settings.out / source.name
        relative_source = ""
        with suppress(ValueError):  # on another drive
            relative_source = os.path.relpath(source.path, folder)
        wanted = Manifest(
            source=source.path,
            relative_source=relative_source,
            identity=video.identity,
            width=video.width,
            height=video.height,
            rate=video.rate,
            classes=settings.fitted.classes,
            fingerprint=settings.fitted.fingerprint(settings.runtime),
            method=settings.fitted.choice.method,
            preset=settings.fitted.choice.preset,
            runtime=settings.runtime,
            threshold=float(settings.threshold),
            start=start,
            stop=self.stop,
            every=settings.every,
        )
        end = min((end for end in (video.estimated_frames, self.stop) if end is not None), default=None)
        self.expected_end = end
        self._total = None if end is None else len(range(start + -start % settings.every, end, settings.every))
        self._writer = ResultsWriter(folder, wanted, overwrite=settings.overwrite, lookahead=settings.lookahead)
        self._earlier_frames, self.was_complete = self._writer.frames, self._writer.complete
        self.start = self._writer.next_index + -self._writer.next_index % settings.every  # the first frame to be made

    @property
    def progress(self) -> Progress:
        frames = self._writer.frames
        return Progress(self.source.path, self.source.name, frames, self._total and max(self._total, frames))

    def add(self, frame: StoredFrame) -> None:
        self._writer.add(frame)

    def finish(self) -> None:
        if not self._writer.frames:
            raise FewvosError(f"{self.source.path} has no frame in that range; check --start, --end and --every.")
        self._writer.finish()

    def end(self, error: str | None = None) -> Outcome:
        writer = self._writer
        writer.close(error)
        status: Status = "failed" if error else "done" if writer.complete else "stopped"
        return Outcome(
            source=self.source.path,
            name=self.source.name,
            folder=writer.folder,
            status="skipped" if self.was_complete else status,
            frames=writer.frames,
            new_frames=writer.frames - self._earlier_frames,
            found=writer.found,
            error=error,
            unreadable=dict(self.video.unreadable),
            note=self.video.metadata.note,
            timed=self.video.metadata.timed,
        )


def frame_number(video: Video, bound: FrameOrTime) -> int:
    return video.index_at(bound.total_seconds()) if isinstance(bound, timedelta) else bound
