"""One folder's work: its videos, examples, results and jobs, and what ties them together."""

import threading
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import get_args

from filelock import FileLock, Timeout

from fewvos.annotate.outlining import Outliner
from fewvos.errors import FewvosError
from fewvos.formats import MaskValues
from fewvos.formats.documents import clean_name
from fewvos.methods.protocol import Preset
from fewvos.results.reader import VideoResults
from fewvos.segmenter.options import Options
from fewvos.ui import tasks
from fewvos.ui.amendments import Amendments
from fewvos.ui.example_store import ExampleStore
from fewvos.ui.exporting import export_task
from fewvos.ui.jobs import Jobs
from fewvos.ui.library import Library, VideoEntry
from fewvos.ui.paths import ProjectPaths
from fewvos.ui.predictions import Predictions
from fewvos.ui.proposals import Proposals
from fewvos.ui.provenance import Provenance
from fewvos.ui.schemas import ExportChoice, RunChoice
from fewvos.ui.settings import AccuracyRecord, SettingsFile

_QUIET_SECONDS = 1.5  # after the last stroke, before it goes into the results too: that would slow the next click
_RECENT_EDITS = 10_000


class Workspace:
    def __init__(
        self,
        folder: Path,
        *,
        save_in: Path | None = None,
        options: Options | None = None,
        mask_values: MaskValues | None = None,
    ) -> None:
        self.paths = paths = ProjectPaths(folder.resolve(), (save_in or folder).resolve())
        self._options = options = options or {}
        self._mask_values = mask_values
        self._claim = _claimed(paths)
        self.settings = SettingsFile(paths.private / "page.json")
        self.store = ExampleStore(paths, mask_values)
        self.library = Library(paths)
        self.provenance = Provenance(self.store, self.settings)
        self.predictions = Predictions(paths, self.store, self.provenance)
        self.amendments = Amendments(self.store, self.provenance, self.predictions)
        self.proposals = Proposals(paths, self.store)
        self.jobs = Jobs(after_job=self.amend_all)
        weights = options.get("weights")
        self.outliner = Outliner(options.get("device"), options.get("precision"), str(weights) if weights else None)
        self.recent_edits: deque[str] = deque(maxlen=_RECENT_EDITS)  # their ids
        self._timer: threading.Timer | None = None
        if preset := options.get("preset"):
            self.choose_preset(preset)

    def close(self) -> None:
        self.jobs.close()
        if self._timer:
            self._timer.cancel()
            self.amend_all()
        self._claim.release()

    @property
    def preset(self) -> Preset:
        """The one that was chosen, or else the one that results from the command line have."""
        if chosen := self.settings.values.preset:
            return chosen
        found = (each.manifest.preset for each in self.predictions.finished(self.library.videos))
        return next((preset for name in found for preset in get_args(Preset) if preset == name), "balanced")

    def choose_preset(self, preset: Preset) -> None:
        with self.settings.changing() as settings:
            settings.preset = preset

    def results(self, video: VideoEntry) -> list[VideoResults]:
        """What to show for a video, the newest first: during a run, new masks take over frame by frame."""
        job = self.jobs.running
        growing = self.predictions.growing(video) if job and job.current is video else None
        return [each for each in (growing, self.predictions.stored(video)) if each]

    def start_run(self, choice: RunChoice) -> int:
        if choice.preset:
            self.choose_preset(choice.preset)
        spec, videos = self._fit_spec(), [self.library.video(name) for name in dict.fromkeys(choice.videos)]
        thresholds: dict[int, float] = {}  # those of earlier results stay, be they from a slider or `fewvos threshold`
        for results in self.predictions.finished([*videos, *self.library.videos]):
            thresholds = self.predictions.thresholds(results) | thresholds
        task = tasks.RunTask(spec, [video.source for video in videos], thresholds)
        return self.jobs.start("run", task, videos=videos, on_result=self.provenance.record)

    def start_estimate(self) -> int:
        def keep(record: AccuracyRecord) -> None:
            with self.settings.changing() as settings:
                settings.accuracy.append(record)

        return self.jobs.start("estimate", tasks.EstimateTask(self._fit_spec()), on_result=keep)

    def start_search(self, names: list[str]) -> int:
        if not (videos := self.library.readable()):
            raise FewvosError("There is no video to look through. Add one first.")
        task = tasks.FindTask(self.paths, self._options, list(dict.fromkeys(map(clean_name, names))), videos)
        return self.jobs.start("find", task, on_result=self.proposals.replace)

    def start_thresholds(self, thresholds: dict[int, float]) -> int:
        self.amend_all()  # now, or it might hold the results when the job needs them
        wanted = {}
        for results in self.predictions.finished(self.library.readable()):
            names = self.predictions.class_names(results)
            if own := {names[class_id]: value for class_id, value in thresholds.items() if class_id in names}:
                wanted[results.folder] = own
        return self.jobs.start("threshold", tasks.ThresholdTask(wanted))

    def start_export(self, choice: ExportChoice) -> int:
        self.library.scan()
        finished = self.predictions.finished(self.library.readable())
        task = export_task(self.paths, choice, [results.name for results in finished])
        if not self.jobs.running:
            self.store.refresh()
            for results in finished:
                self.amendments.apply(results)
        return self.jobs.start("export", task, on_result=partial(self._remember_export, task.out.name))

    def amend_soon(self) -> None:
        """The examples have changed."""
        if self._timer:
            self._timer.cancel()
        self._timer = timer = threading.Timer(_QUIET_SECONDS, self.amend_all)
        timer.daemon = True
        timer.start()

    def amend_all(self) -> None:
        if (job := self.jobs.running) and job.kind in ("export", "threshold"):
            return  # the results must not change under that job, whose end calls this again
        for results in self.predictions.finished(self.library.readable()):
            with suppress(FewvosError, OSError):  # a run holds them; an export tries again, and reports
                self.amendments.apply(results)

    def _fit_spec(self) -> tasks.FitSpec:
        self.store.refresh()
        if not any(example.drawing.shown for example in self.store.examples.values()):
            raise FewvosError("There is nothing to learn from yet. Name a class and click on it in a frame.")
        return tasks.FitSpec(self.paths, self._options | {"preset": self.preset}, self._mask_values)

    def _remember_export(self, name: str) -> None:
        with self.settings.changing() as settings:
            settings.last_export = name


def _claimed(paths: ProjectPaths) -> FileLock:
    claim = FileLock(paths.private / "server.lock", thread_local=False)
    try:
        paths.private.mkdir(parents=True, exist_ok=True)
        claim.acquire(timeout=0)
    except Timeout:
        raise FewvosError(f"Another `fewvos ui` has {paths.work} open. Use its page, or stop it first.") from None
    except OSError as error:
        raise FewvosError(
            f"Nothing can be saved in {paths.work} ({error.strerror}). Pass --save-in with another folder."
        ) from error
    return claim
