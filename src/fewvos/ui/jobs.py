"""The server's side of background work: it starts tasks in the worker process and tracks their progress."""

import multiprocessing
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Literal

from fewvos.errors import FewvosError
from fewvos.runs import Outcome, Progress
from fewvos.ui.catalog import VideoEntry
from fewvos.ui.paths import json_safe
from fewvos.ui.tasks import Task
from fewvos.ui.worker import CANCEL, main

Kind = Literal["run", "export", "estimate", "find", "threshold"]
State = Literal["running", "done", "cancelled", "failed"]

_CANCEL_TIMEOUT_SECONDS = 2  # before the worker is killed, and has to load its networks again
_MIN_TIMED_SECONDS = 1  # a rate over less time is noise


@dataclass
class Job:
    """The state of one task, as the page polls it. Messages from the worker call the `on_` methods."""

    number: int
    kind: Kind
    videos: dict[str, VideoEntry]  # by the names of their results
    on_result: Callable[..., object]
    stage: str | None = "Starting…"  # what it is doing while there are no frames to count
    fraction: float | None = None  # of that stage
    notes: list[str] = field(default_factory=list)
    state: State = "running"
    message: str = ""
    cancelled: bool = False
    current: VideoEntry | None = None
    failures: dict[str, str] = field(default_factory=dict)
    _frames: dict[str, int] = field(default_factory=dict)
    _new_frames: int = 0  # segmented since `_start_time`, and not resumed from an earlier run
    _start_time: float = 0
    _seconds: float = 0  # until the latest frame: they come a chunk at a time, and the rate must not sag in between

    def on_stage(self, stage: str, fraction: float | None) -> None:
        self.stage, self.fraction = stage, fraction
        self._new_frames, self._start_time = 0, time.monotonic()

    def on_note(self, note: str) -> None:
        if note not in self.notes:
            self.notes = [*self.notes, note]

    def on_progress(self, progress: Progress) -> None:
        # A video's first report comes before any work, and holds the frames that an earlier run left.
        if new_frames := progress.frames - self._frames.get(progress.name, progress.frames):
            self._new_frames, self._seconds = self._new_frames + new_frames, time.monotonic() - self._start_time
        self._frames[progress.name] = progress.frames
        self.current, self.stage = self.videos[progress.name], None

    def on_outcome(self, outcome: Outcome) -> None:
        video = self.videos[outcome.name]
        self._frames[outcome.name] = outcome.frames if outcome.status == "stopped" else video.frames
        self.current = None
        if outcome.error:
            self.failures[video.name] = json_safe(outcome.error)

    def on_end(self, state: State, message: str) -> None:
        self.current, self.message, self.state = None, message, state

    def describe(self) -> dict[str, Any]:
        seconds, video = self._seconds, self.current
        timed = self.state == "running" and self._new_frames and seconds > _MIN_TIMED_SECONDS
        return {
            "number": self.number,
            "kind": self.kind,
            "state": self.state,
            "stage": "Stopping…" if self.cancelled else self.stage,
            "fraction": self.fraction,
            "message": self.message,
            "notes": self.notes,
            "failures": dict(self.failures),
            "video": video and video.name,
            "video_fraction": video and self._frames[video.source.name] / max(video.frames, 1),
            "done": sum(list(self._frames.values())),
            "total": max(1, sum(each.frames for each in self.videos.values())),
            "rate": self._new_frames / seconds if timed else None,
        }


def spawn_worker() -> tuple[BaseProcess, Connection]:
    context = multiprocessing.get_context("spawn")  # forking a process with threads can deadlock
    parent_end, child_end = context.Pipe()
    process = context.Process(target=main, args=[child_end], daemon=True)
    process.start()
    child_end.close()
    return process, parent_end


class JobRunner:
    """Starts the worker process on demand, and gives it one task at a time."""

    def __init__(self, after_job: Callable[[], object]) -> None:
        self.latest: Job | None = None
        self._after_job = after_job
        self._lock = threading.RLock()
        self._worker: tuple[BaseProcess, Connection] | None = None

    @property
    def running(self) -> Job | None:
        return self.latest if self.latest and self.latest.state == "running" else None

    def warm_up(self) -> tuple[BaseProcess, Connection]:
        """Start the worker, so that PyTorch is imported by the time it is needed."""
        with self._lock:
            if not self._worker:
                self._worker = spawn_worker()
                threading.Thread(target=self._receive_messages, args=self._worker, daemon=True).start()
            return self._worker

    def start(
        self,
        kind: Kind,
        task: Task,
        *,
        videos: Sequence[VideoEntry] = (),
        on_result: Callable[..., object] = lambda: None,
    ) -> int:
        with self._lock:
            if self.running:
                raise FewvosError("Other work is still going. Wait for it, or cancel it.")
            _, connection = self.warm_up()
            number = time.time_ns() // 1000  # numbers go on rising after a restart
            self.latest = Job(number, kind, {video.source.name: video for video in videos}, on_result)
            connection.send(task)
            return self.latest.number

    def cancel(self) -> None:
        with self._lock:
            if (job := self.running) and self._worker:
                job.cancelled = True
                self._worker[1].send(CANCEL)
                timer = threading.Timer(_CANCEL_TIMEOUT_SECONDS, lambda: self.close() if self.running is job else None)
                timer.daemon = True
                timer.start()

    def close(self) -> None:
        if worker := self._worker:
            worker[0].kill()

    def _receive_messages(self, process: BaseProcess, connection: Connection) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                method, *values = connection.recv()
                with suppress(FewvosError, OSError):  # a full disk is the worker's to report
                    getattr(self.latest, method)(*values)
                if method == "on_end":
                    self._after_job()
        process.join()
        with self._lock:
            self._worker = None
            if job := self.running:
                message = "The work stopped unexpectedly, perhaps for lack of memory. Start it again to carry on."
                job.on_end("cancelled" if job.cancelled else "failed", message)
        self._after_job()
