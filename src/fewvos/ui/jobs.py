"""One run or export at a time, in the worker process, and how far it has got."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Literal

from fewvos.errors import FewvosError
from fewvos.runs import Outcome, Progress
from fewvos.ui.library import Clip
from fewvos.ui.places import as_text
from fewvos.ui.worker import CANCEL, ExportOrder, RunOrder, work

State = Literal["running", "done", "cancelled", "failed"]

_GRACE_SECONDS = 2  # for a cancelled job to stop by itself, which keeps the networks loaded for the next
_LEAST_TIMED_SECONDS = 1  # frames come in bursts, so a rate over less time is noise


@dataclass
class Job:
    number: int
    kind: Literal["run", "export"]
    stage: str | None  # what it is doing while there are no frames to count
    clips: dict[str, Clip] = field(default_factory=dict)  # by the names of their results
    on_fit: Callable[[str], object] = lambda fingerprint: None
    state: State = "running"
    message: str = ""
    cancelled: bool = False
    current: Clip | None = None
    failures: dict[str, str] = field(default_factory=dict)
    _frames: dict[str, int] = field(default_factory=dict)
    _made: int = 0  # by this run, as against kept from an earlier one
    _began: float = 0

    def fitted(self, fingerprint: str) -> None:
        self.on_fit(fingerprint)
        self._began = time.monotonic()

    def progress(self, progress: Progress) -> None:
        self._made += max(0, progress.frames - self._frames.get(progress.name, progress.frames - 1))
        self._frames[progress.name] = progress.frames
        self.current, self.stage = self.clips[progress.name], None

    def counted(self, done: int, total: int) -> None:
        self.stage = f"Exporting… {100 * done // total}%"

    def outcome(self, outcome: Outcome) -> None:
        clip = self.clips[outcome.name]
        self._frames[outcome.name], self.current = clip.frames, None
        if outcome.error:
            self.failures[clip.name] = as_text(outcome.error)

    def ended(self, state: State, message: str) -> None:
        self.current, self.message, self.state = None, message, state

    def describe(self) -> dict[str, Any]:
        seconds, clip = time.monotonic() - self._began, self.current
        timed = self.state == "running" and self._made and seconds > _LEAST_TIMED_SECONDS
        return {
            "number": self.number,
            "kind": self.kind,
            "state": self.state,
            "stage": "Stopping…" if self.cancelled else self.stage,
            "message": self.message,
            "failures": dict(self.failures),
            "video": clip and clip.name,
            "video_share": clip and self._frames[clip.source.name] / max(clip.frames, 1),
            "done": sum(list(self._frames.values())),
            "total": max(1, sum(each.frames for each in self.clips.values())),
            "rate": self._made / seconds if timed else None,
        }


class Jobs:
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
                context = multiprocessing.get_context("spawn")  # forking a process with threads can deadlock
                ours, theirs = context.Pipe()
                process = context.Process(target=work, args=[theirs], daemon=True)
                process.start()
                theirs.close()
                self._worker = process, ours
                threading.Thread(target=self._follow, args=self._worker, daemon=True).start()
            return self._worker

    def start(self, order: RunOrder | ExportOrder, **job: Any) -> int:
        with self._lock:
            if self.running:
                raise FewvosError(f"The {self.running.kind} is still going. Wait for it, or cancel it.")
            _, connection = self.warm_up()
            self.latest = Job(number=time.time_ns() // 1_000_000, **job)  # numbers go on rising after a restart
            connection.send(order)
            return self.latest.number

    def cancel(self) -> None:
        with self._lock:
            if (job := self.running) and self._worker:
                job.cancelled = True
                self._worker[1].send(CANCEL)
                timer = threading.Timer(_GRACE_SECONDS, lambda: self.close() if self.running is job else None)
                timer.daemon = True
                timer.start()

    def close(self) -> None:
        if worker := self._worker:
            worker[0].kill()

    def _follow(self, process: BaseProcess, connection: Connection) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                kind, *values = connection.recv()
                with suppress(OSError):  # a full disk is the worker's to report
                    getattr(self.latest, kind)(*values)
                if kind == "ended":
                    self._after_job()
        process.join()
        with self._lock:
            self._worker = None
            if job := self.running:
                message = "The work stopped without a word, perhaps for lack of memory. Start it again to carry on."
                job.ended("cancelled" if job.cancelled else "failed", message)
        self._after_job()
