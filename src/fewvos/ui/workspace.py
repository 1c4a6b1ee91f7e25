"""One open project: it owns the videos, examples, results and jobs, and starts the tasks."""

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
from fewvos.ui.catalog import VideoCatalog, VideoEntry
from fewvos.ui.corrections import CorrectionWriter
from fewvos.ui.example_store import ExampleStore
from fewvos.ui.exports import export_task
from fewvos.ui.jobs import JobRunner
from fewvos.ui.page_state import AccuracyRecord, PageStateFile
from fewvos.ui.paths import ProjectPaths
from fewvos.ui.predictions import Predictions
from fewvos.ui.proposals import Proposals
from fewvos.ui.provenance import Provenance
from fewvos.ui.schemas import ExportRequest, RunRequest

_DEBOUNCE_SECONDS = 1.5  # before an edit is written into the results, which would slow the next click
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
        self._folder_lock = _lock_folder(paths)
        self.state = PageStateFile(paths.private / "page.json")
        self.store = ExampleStore(paths, mask_values)
        self.catalog = VideoCatalog(paths)
        self.provenance = Provenance(self.store, self.state)
        self.predictions = Predictions(paths, self.store, self.provenance)
        self.corrections = CorrectionWriter(self.store, self.provenance, self.predictions)
        self.proposals = Proposals(paths, self.store)
        self.jobs = JobRunner(after_job=self.write_corrections)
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
            self.write_corrections()
        self._folder_lock.release()

    @property
    def preset(self) -> Preset:
        """The preset chosen on the page, or else that of existing results."""
        if chosen := self.state.values.preset:
            return chosen
        found = (each.manifest.preset for each in self.predictions.finished(self.catalog.videos))
        return next((preset for name in found for preset in get_args(Preset) if preset == name), "balanced")

    def choose_preset(self, preset: Preset) -> None:
        with self.state.changing() as state:
            state.preset = preset

    def results(self, video: VideoEntry) -> list[VideoResults]:
        """What to show for a video, the newest first: during a run, new masks take over frame by frame."""
        job = self.jobs.running
        in_progress = self.predictions.in_progress(video) if job and job.current is video else None
        return [each for each in (in_progress, self.predictions.stored(video)) if each]

    def start_run(self, request: RunRequest) -> int:
        if request.preset:
            self.choose_preset(request.preset)
        spec, videos = self._fit_spec(), [self.catalog.video(name) for name in dict.fromkeys(request.videos)]
        thresholds: dict[int, float] = {}  # kept from earlier results, whether a slider or `fewvos threshold` set them
        for results in self.predictions.finished([*videos, *self.catalog.videos]):
            thresholds = self.predictions.thresholds(results) | thresholds
        task = tasks.RunTask(spec, [video.source for video in videos], thresholds)
        return self.jobs.start("run", task, videos=videos, on_result=self.provenance.record)

    def start_estimate(self) -> int:
        def keep(record: AccuracyRecord) -> None:
            with self.state.changing() as state:
                state.accuracy.append(record)

        return self.jobs.start("estimate", tasks.EstimateTask(self._fit_spec()), on_result=keep)

    def start_search(self, names: list[str]) -> int:
        if not (videos := self.catalog.readable()):
            raise FewvosError("There is no video to look through. Add one first.")
        task = tasks.FindTask(self.paths, self._options, list(dict.fromkeys(map(clean_name, names))), videos)
        return self.jobs.start("find", task, on_result=self.proposals.replace)

    def start_thresholds(self, thresholds: dict[int, float]) -> int:
        self.write_corrections()  # now, or it might hold the results when the job needs them
        by_folder = {}
        for results in self.predictions.finished(self.catalog.readable()):
            names = self.predictions.class_names(results)
            if own := {names[class_id]: value for class_id, value in thresholds.items() if class_id in names}:
                by_folder[results.folder] = own
        return self.jobs.start("threshold", tasks.ThresholdTask(by_folder))

    def start_export(self, request: ExportRequest) -> int:
        self.catalog.scan()
        finished = self.predictions.finished(self.catalog.readable())
        task = export_task(self.paths, request, [results.name for results in finished])
        if not self.jobs.running:
            self.store.refresh()
            for results in finished:
                self.corrections.apply(results)
        return self.jobs.start("export", task, on_result=partial(self._remember_export, task.out.name))

    def schedule_corrections(self) -> None:
        """Write the corrections once the edits pause."""
        if self._timer:
            self._timer.cancel()
        self._timer = timer = threading.Timer(_DEBOUNCE_SECONDS, self.write_corrections)
        timer.daemon = True
        timer.start()

    def write_corrections(self) -> None:
        """Bring all finished results in line with the drawings on their frames."""
        if (job := self.jobs.running) and job.kind in ("export", "threshold"):
            return  # the results must not change under that job, whose end calls this again
        for results in self.predictions.finished(self.catalog.readable()):
            with suppress(FewvosError, OSError):  # a run holds them; an export tries again, and reports
                self.corrections.apply(results)

    def _fit_spec(self) -> tasks.FitSpec:
        self.store.refresh()
        if not any(example.drawing.present for example in self.store.examples.values()):
            raise FewvosError("There is nothing to learn from yet. Name a class and click on it in a frame.")
        return tasks.FitSpec(self.paths, self._options | {"preset": self.preset}, self._mask_values)

    def _remember_export(self, name: str) -> None:
        with self.state.changing() as state:
            state.last_export = name


def _lock_folder(paths: ProjectPaths) -> FileLock:
    lock = FileLock(paths.private / "server.lock", thread_local=False)
    try:
        paths.private.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise FewvosError(f"Another `fewvos ui` has {paths.work} open. Use its page, or stop it first.") from None
    except OSError as error:
        raise FewvosError(
            f"Nothing can be saved in {paths.work} ({error.strerror}). Pass --save-in with another folder."
        ) from error
    return lock
