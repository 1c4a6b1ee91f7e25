"""One folder's work: its videos, drawings, results and jobs, and what ties them together."""

import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fewvos.annotate.outlining import Outliner
from fewvos.errors import FewvosError
from fewvos.records import DEFAULT_THRESHOLD
from fewvos.results.reader import VideoResults
from fewvos.segmenter.options import Options
from fewvos.ui.drawings import Drawings
from fewvos.ui.exporting import export_order
from fewvos.ui.jobs import Jobs
from fewvos.ui.library import Clip, Library
from fewvos.ui.messages import ExportChoice, RunChoice
from fewvos.ui.places import Places
from fewvos.ui.predictions import Predictions
from fewvos.ui.worker import RunOrder

_QUIET_SECONDS = 1.5  # after the last stroke, before it goes into the results too: that would slow the next click


class Workspace:
    def __init__(self, folder: Path, save_in: Path | None = None, options: Options | None = None) -> None:
        self.places = places = Places(folder.resolve(), (save_in or folder).resolve())
        self.options = options = options or {}
        self._claim = _claimed(places)
        self.drawings = Drawings(places)
        self.library = Library(places)
        self.predictions = Predictions(places, self.drawings)
        self.jobs = Jobs(after_job=self.stamp_all)
        weights = options.get("weights")
        self.outliner = Outliner(options.get("device"), options.get("precision"), str(weights) if weights else None)
        self._changed: dict[str, set[int]] = defaultdict(set)  # frames, by their video's identity
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def close(self) -> None:
        self.jobs.close()
        self.stamp_changed()
        self._claim.release()

    def results(self, clip: Clip) -> list[VideoResults]:
        """What to show for a video, the newest first: during a run, new masks take over frame by frame."""
        job = self.jobs.running
        growing = self.predictions.growing(clip) if job and job.current is clip else None
        return [each for each in (growing, self.predictions.standing(clip)) if each]

    def start_run(self, choice: RunChoice) -> int:
        self.drawings.refresh()
        if not any(drawing.shows for drawing in self.drawings.all.values()):
            raise FewvosError("There is nothing to learn from yet. Name a class and click on it in a frame.")
        clips = [self.library.clip(name) for name in dict.fromkeys(choice.videos)]
        threshold = self.predictions.threshold(clips)
        order = RunOrder(
            self.places,
            [clip.source for clip in clips],
            self.options | {"preset": choice.preset},
            DEFAULT_THRESHOLD if threshold is None else threshold,
        )
        version = self.drawings.version
        return self.jobs.start(
            order,
            kind="run",
            stage="Learning from the examples…",
            clips={clip.source.name: clip for clip in clips},
            on_fit=lambda fingerprint: self.predictions.note_fit(fingerprint, version),
        )

    def start_export(self, choice: ExportChoice) -> int:
        order = export_order(self.places, choice)
        if not self.jobs.running:
            self.stamp_changed()
            for clip in self._openable():
                self.predictions.stamp_corrections(clip)
        return self.jobs.start(order, kind="export", stage="Exporting…")

    def note_change(self, identity: str, frame: int) -> None:
        """A correction was drawn, changed or removed."""
        with self._lock:
            self._changed[identity].add(frame)
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_QUIET_SECONDS, self.stamp_changed)
            self._timer.daemon = True
            self._timer.start()

    def stamp_changed(self) -> None:
        with self._lock:
            changed, self._changed = self._changed, defaultdict(set)
        for clip in self.library.clips:
            if clip.identity in changed:
                with suppress(FewvosError, OSError):  # a run holds them; an export tries again, and reports
                    self.predictions.stamp_corrections(clip, changed[clip.identity])

    def stamp_all(self) -> None:
        """For what was drawn during a run, or just before the server was killed."""
        for clip in self._openable():
            with suppress(FewvosError, OSError):
                self.predictions.stamp_corrections(clip)

    def _openable(self) -> list[Clip]:
        clips = []
        for clip in self.library.clips:
            with suppress(FewvosError):
                clips.append(self.library.clip(clip.name))
        return clips


def _claimed(places: Places) -> FileLock:
    claim = FileLock(places.private / "server.lock", thread_local=False)
    try:
        places.private.mkdir(parents=True, exist_ok=True)
        claim.acquire(timeout=0)
    except Timeout:
        raise FewvosError(f"Another `fewvos ui` has {places.work} open. Use its page, or stop it first.") from None
    except OSError as error:
        raise FewvosError(
            f"Nothing can be saved in {places.work} ({error.strerror}). Pass --save-in with another folder."
        ) from error
    return claim
