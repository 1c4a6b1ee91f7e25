"""The tasks that the worker process runs. Each imports PyTorch lazily, since the server imports this module too."""

import shutil
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from fewvos.errors import FewvosError
from fewvos.formats import MaskValues
from fewvos.formats import folder as plain
from fewvos.records import DEFAULT_THRESHOLD
from fewvos.results.threshold import set_threshold
from fewvos.runs.naming import Source
from fewvos.segmenter.options import Options
from fewvos.ui.catalog import VideoEntry, frame_name
from fewvos.ui.example_folder import ExampleFolder
from fewvos.ui.page_state import AccuracyRecord
from fewvos.ui.paths import ProjectPaths, json_safe

if TYPE_CHECKING:
    from fewvos.segmenter import Segmenter


@dataclass
class JobReporter:
    """The worker's handle on the server's `Job`. `send` takes the name of one of its methods, then the arguments."""

    send: Callable[..., None]
    cancel: threading.Event

    def stage(self, text: str) -> Callable[[float], None]:
        """Begin a stage, and return its progress callback, which raises once the job is cancelled."""
        reported = -1

        def on_progress(fraction: float) -> None:
            nonlocal reported
            if self.cancel.is_set():
                raise FewvosError("It was cancelled.")
            if reported != (percent := int(100 * fraction)):
                reported = percent
                self.send("on_stage", text, fraction)

        self.send("on_stage", text, None)
        return on_progress


class Task(Protocol):
    def run(self, reporter: JobReporter) -> str:
        """Do the work, and return a message for the user, which may be empty."""


@dataclass(frozen=True)
class FitSpec:
    paths: ProjectPaths
    options: Options
    mask_values: MaskValues | None

    def fit(self, reporter: JobReporter) -> tuple["Segmenter", ExampleFolder]:
        """Fit on a snapshot of the examples, and return that too, since the user may go on drawing."""
        from fewvos.segmenter import Segmenter

        on_progress = reporter.stage("Learning from the examples…")
        with self.paths.examples_lock:
            folder = ExampleFolder(self.paths.examples, mask_values=self.mask_values)
            examples = folder.read_example_set()
        return Segmenter.fit(examples, on_progress=on_progress, **self.options), folder


@dataclass(frozen=True)
class RunTask:
    spec: FitSpec
    sources: list[Source]
    thresholds: Mapping[int, float]  # by class id

    def run(self, reporter: JobReporter) -> str:
        from fewvos.runs import segment_videos

        segmenter, folder = self.spec.fit(reporter)
        reporter.send("on_result", segmenter.fitted.digest, folder.version, list(folder.classes))
        reporter.stage("Segmenting…")
        segment_videos(
            segmenter,
            self.sources,
            self.spec.paths.results,
            overwrite=True,
            threshold={name: self.thresholds.get(each, DEFAULT_THRESHOLD) for each, name in folder.classes.items()},
            on_progress=lambda progress: reporter.send("on_progress", progress),
            on_outcome=lambda outcome: reporter.send("on_outcome", outcome),
            cancel=reporter.cancel,
        )
        return "Finished. Play it, or press N for the first frame worth checking."


@dataclass(frozen=True)
class EstimateTask:
    spec: FitSpec

    def run(self, reporter: JobReporter) -> str:
        segmenter, folder = self.spec.fit(reporter)
        accuracy = segmenter.estimate_accuracy(on_progress=reporter.stage("Leaving examples out…"))
        if accuracy.j is None:
            return " ".join(accuracy.describe())
        record = AccuracyRecord(
            examples_version=folder.version,
            preset=segmenter.fitted.choice.preset,
            examples=len(folder.examples),
            j=accuracy.j,
            interval=accuracy.interval,
            sentences=accuracy.describe(),
        )
        reporter.send("on_result", record)
        return ""


@dataclass(frozen=True)
class FindTask:
    paths: ProjectPaths
    options: Options
    names: list[str]
    videos: list[VideoEntry]

    def run(self, reporter: JobReporter) -> str:
        from fewvos.find import find_examples

        on_progress = reporter.stage("Searching the videos…")
        videos = {video.source.path: video for video in self.videos}
        found = find_examples(
            self.names,
            list(videos),
            device=self.options.get("device"),
            precision=self.options.get("precision"),
            weights=Path(weights) if (weights := self.options.get("weights")) else None,
            on_progress=lambda done, total: on_progress(done / max(total, 1)),
        )
        shutil.rmtree(self.paths.new_proposals, ignore_errors=True)
        for proposal in found:
            video, frame = videos[proposal.video], proposal.frame
            example = replace(proposal.example, name=frame_name(video, frame), video=video.identity, frame=frame)
            plain.save_example(self.paths.new_proposals, self.names, example, model_labelled=True)
        if found:
            reporter.send("on_result")
        missing = [name for name in self.names if not any(name in proposal.names for proposal in found)]
        return f"Nothing was found for {', '.join(missing)}. Add the class, and click on one." if missing else ""


@dataclass(frozen=True)
class ThresholdTask:
    thresholds: Mapping[Path, Mapping[str, float]]  # for each video's results, by their names of the classes

    def run(self, reporter: JobReporter) -> str:
        on_progress = reporter.stage("Applying the threshold…")
        for done, (folder, thresholds) in enumerate(self.thresholds.items()):
            on_progress(done / len(self.thresholds))
            set_threshold(folder, thresholds)
        return ""


@dataclass(frozen=True)
class ExportTask:
    results: Path
    out: Path
    options: dict[str, Any]

    def run(self, reporter: JobReporter) -> str:
        from fewvos.export import export

        on_progress = reporter.stage("Exporting…")
        export(self.results, out=self.out, on_progress=lambda done, total: on_progress(done / total), **self.options)
        reporter.send("on_result")
        return f"Written to {json_safe(self.out)}"
