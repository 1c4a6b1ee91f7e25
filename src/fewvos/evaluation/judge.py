"""Running methods on tasks, a video at a time, so that they can share its encoded frames."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from fewvos.backbones.runtime import Runtime
from fewvos.datasets.tasks import Task
from fewvos.errors import FewvosError
from fewvos.evaluation.benchmark import Benchmark
from fewvos.evaluation.ledger import Scores
from fewvos.evaluation.report import grouped
from fewvos.evaluation.scoring import Scorer
from fewvos.evaluation.sharing import Fits, SharedEncoder, SharedFrames
from fewvos.media.labels import renumbering
from fewvos.methods import create_method, method_class
from fewvos.methods.protocol import Choice, Method
from fewvos.methods.streaming import stream
from fewvos.records import DEFAULT_THRESHOLD, Frame, Labels
from fewvos.results.presence import absent_labels, without

FOLD = "{fold}"  # in the path of a method's weights
NOMINAL_RATE = 24  # frames a second; data sets of pictures do not give theirs


@dataclass(frozen=True)
class Job:
    label: str  # of the method
    task: Task
    key: str  # in the ledger


class Judge:
    def __init__(self, benchmark: Benchmark, choices: Mapping[str, Choice], runtime: Runtime, window: int) -> None:
        self.benchmark, self.choices, self.runtime, self.window = benchmark, choices, runtime, window
        self._loaded: dict[str, tuple[Choice, Method[Any]]] = {}
        for group in {task.group for task in benchmark.tasks}:
            for label in choices:
                if (weights := self._choice(label, group).weights) and not Path(weights).exists():
                    raise FewvosError(f"{weights} does not exist. Train it, or choose other folds with --folds.")

    @property
    def has_weights_by_fold(self) -> bool:
        return any(FOLD in (choice.weights or "") for choice in self.choices.values())

    def method(self, label: str, group: str) -> Method[Any]:
        """Only one fold's weights are held at a time."""
        choice = self._choice(label, group)
        if label not in self._loaded or self._loaded[label][0] != choice:
            self._loaded[label] = choice, create_method(choice, self.runtime)
        return self._loaded[label][1]

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Scores]]:
        """The jobs must be of one fold if the weights differ by fold."""
        methods = {label: self.method(label, jobs[0].task.group) for label in {job.label for job in jobs}}
        fits = Fits(self.benchmark, Counter(Fits.name(methods[job.label], job.task) for job in jobs))
        in_order = sorted(jobs, key=lambda job: job.task.classes)  # so that a fit's uses lie close together
        for query, on_video in grouped(in_order, lambda job: job.task.query).items():
            frames = SharedFrames(self.benchmark, self.benchmark.clips[query], keep=len(on_video) > 1)
            for sharing in grouped(on_video, lambda job: methods[job.label].encoder_key).values():
                encoded: dict[Hashable, Any] | None = {} if len(sharing) > 1 else None
                for job in sharing:
                    task, method = job.task, methods[job.label]
                    if taught := fits.prepare(method, task):
                        predictions = _predictions(SharedEncoder(method, task.frames, encoded), frames, task, taught)
                    else:
                        predictions = (np.zeros_like(frames.labels(frame, task.classes)) for frame in task.frames)
                    yield job, self._score(predictions, frames, task)

    def _choice(self, label: str, group: str) -> Choice:
        """The papers give their networks the canvas that is scored, and solve a whole video as one problem."""
        choice, benchmark = self.choices[label], self.benchmark
        protocol: dict[str, Any] = {"size": benchmark.size, "chunk": 0 if benchmark.is_published else None}
        defaults = None if choice.method == Choice().method else method_class(choice.method).defaults
        settings = {name: value for name, value in protocol.items() if value is not None and hasattr(defaults, name)}
        weights = choice.weights and choice.weights.replace(FOLD, group)
        return replace(choice, weights=weights, settings={**settings, **choice.settings})

    def _score(self, predictions: Iterable[Labels], frames: SharedFrames, task: Task) -> Scores:
        scorers = {
            name: Scorer(label, alone=len(task.classes) == 1, present=task.present, window=self.window)
            for label, name in enumerate(task.classes, 1)
        }
        for predicted, frame in zip(predictions, task.frames, strict=True):
            truth = frames.labels(frame, task.classes)
            for scorer in scorers.values():
                scorer.add(predicted, truth)
        return {name: scorer.sums for name, scorer in scorers.items()}


def _predictions(method: SharedEncoder, frames: SharedFrames, task: Task, taught: Sequence[str]) -> Iterator[Labels]:
    numbers = renumbering(taught, task.classes)
    video = (Frame(place, place / NOMINAL_RATE, frames.picture(frame)) for place, frame in enumerate(task.frames))
    for _, estimate in stream(cast(Method[Any], method), video):
        labels = without(estimate.labels, absent_labels(estimate.presence, DEFAULT_THRESHOLD))
        yield labels if taught == task.classes else numbers[labels]
