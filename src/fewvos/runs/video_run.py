"""One video's share of a run: its results, held open, and the frames that they still lack."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Literal

from fewvos.errors import FewvosError
from fewvos.media.source import readable
from fewvos.media.video import Video, open_video
from fewvos.records import Threshold
from fewvos.results.manifest import Manifest
from fewvos.results.rows import StoredFrame
from fewvos.results.writer import ResultsWriter
from fewvos.runs.naming import Source
from fewvos.segmenter.fit import Fit

Status = Literal["done", "skipped", "failed", "stopped"]

FrameOrTime = int | timedelta  # a frame's number, or a time from the video's first frame


@dataclass(frozen=True)
class Progress:
    source: Path
    name: str
    frames: int  # written so far, those of earlier runs included
    total: int | None  # by the video's header, which may be wrong


@dataclass(frozen=True)
class Outcome:
    """`skipped` was complete already. `stopped` was cancelled or never begun; the same run carries it on."""

    source: Path
    name: str
    folder: Path
    status: Status
    frames: int = 0
    new_frames: int = 0  # made by this run
    found: dict[str, int] = field(default_factory=dict)  # the frames in which each class has a mask
    error: str | None = None
    unreadable: dict[int, str] = field(default_factory=dict)  # the frames that have no mask, each with the reason
    note: str = ""  # how channels and slices became one picture
    timed: bool | None = None  # whether its frames' seconds are real; None if it was not opened

    @property
    def complete(self) -> bool:
        return self.status in ("done", "skipped")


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
    threshold: Threshold
    overwrite: bool


class VideoRun:
    """Holds the lock on the video's results until `end`."""

    def __init__(self, source: Source, settings: RunSettings) -> None:
        self.source, self.settings = source, settings
        self.video = video = open_video(source.path)
        start = frame_number(video, settings.start)
        self.stop = None if settings.stop is None else frame_number(video, settings.stop)
        folder = settings.out / source.name
        wanted = _manifest(video, source.path, folder, settings, start, self.stop)
        end = min((end for end in (video.estimated_frames, self.stop) if end is not None), default=None)
        self.expected_end = end
        self._total = None if end is None else len(range(start + -start % settings.every, end, settings.every))
        self._writer = ResultsWriter(
            folder, wanted, overwrite=settings.overwrite, lookahead=settings.lookahead, is_readable=self._is_readable
        )
        self._earlier_frames, self.was_complete = self._writer.frames, self._writer.complete
        self.start = self._writer.next_index + -self._writer.next_index % settings.every  # the first frame to be made

    @property
    def progress(self) -> Progress:
        frames = self._writer.frames
        return Progress(self.source.path, self.source.name, frames, self._total and max(self._total, frames))

    def add(self, frame: StoredFrame) -> None:
        self._note_unreadable(frame.row.index)
        self._writer.add(frame)

    def finish(self) -> None:
        self._note_unreadable(max(self.video.unreadable, default=0) + 1)
        if not self._writer.frames:
            if self._writer.unreadable:
                raise FewvosError(f"No frame of {self.source.path} can be read.")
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
            unreadable=writer.unreadable,
            note=self.video.metadata.note,
            timed=self.video.metadata.timed,
        )

    def _note_unreadable(self, before: int) -> None:
        """The frames between the last row and `before`. The decoder is further on, and also reads the margins."""
        every, first = self.settings.every, self._writer.next_index
        skipped = range(first + -first % every, before if self.stop is None else min(before, self.stop), every)
        if reasons := {index: self.video.unreadable[index] for index in skipped if index in self.video.unreadable}:
            self._writer.pass_over(reasons)

    def _is_readable(self, index: int) -> bool:
        return any(readable(self.video.frame_at, [index]))


def _manifest(video: Video, path: Path, folder: Path, settings: RunSettings, start: int, stop: int | None) -> Manifest:
    fitted, metadata, relative_source = settings.fitted, video.metadata, ""
    with suppress(ValueError):  # on another drive
        relative_source = os.path.relpath(path, folder)
    return Manifest(
        source=path,
        relative_source=relative_source,
        identity=video.identity,
        checksum=video.checksum,
        width=video.width,
        height=video.height,
        rate=video.rate,
        timed=metadata.timed,
        captured=metadata.captured.isoformat() if metadata.captured else None,
        pixel_size=metadata.pixel_size,
        pixel_aspect=metadata.pixel_aspect,
        classes=fitted.classes,
        examples=fitted.digest,
        example_signatures=fitted.signatures,
        fingerprint=fitted.fingerprint(settings.runtime),
        method=fitted.choice.method,
        preset=fitted.choice.preset,
        runtime=settings.runtime,
        threshold=settings.threshold,
        start=start,
        stop=stop,
        every=settings.every,
    )


def frame_number(video: Video, bound: FrameOrTime) -> int:
    return video.index_at(bound.total_seconds()) if isinstance(bound, timedelta) else bound
