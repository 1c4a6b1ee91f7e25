"""Running methods on tasks, a video at a time, so that they can share its encoded frames."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from fewvos.backbones.runtime import Runtime
from fewvos.errors import FewvosError
from fewvos.formats.documents import grouped
from fewvos.media.labels import renumbering
from fewvos.methods import create_method, method_class
from fewvos.methods.protocol import Choice, Method
from fewvos.methods.streaming import stream
from fewvos.papers.cache import BoundedCache
from fewvos.papers.datasets.tasks import Task
from fewvos.papers.evaluation.benchmark import Benchmark
from fewvos.papers.evaluation.caching import CACHED_ENCODINGS, CachedEncoder, FitCache, FrameCache
from fewvos.papers.evaluation.score_log import Scores
from fewvos.records import Frame, Labels
from fewvos.results.presence import thresholded_labels
from fewvos.scoring.scorer import Scorer

FOLD = "{fold}"  # in the path of a method's weights
NOMINAL_RATE = 24  # frames a second; data sets of pictures do not give theirs


@dataclass(frozen=True)
class Trial:
    label: str  # of the method
    task: Task
    key: str  # in the score log


class Evaluator:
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

    def run(self, trials: Sequence[Trial]) -> Iterator[tuple[Trial, Scores]]:
        """The trials must be of one fold if the weights differ by fold."""
        methods = {label: self.method(label, trials[0].task.group) for label in {trial.label for trial in trials}}
        fits = FitCache(self.benchmark, Counter(FitCache.name(methods[trial.label], trial.task) for trial in trials))
        in_order = sorted(trials, key=lambda trial: trial.task.classes)  # so that a fit's uses lie close together
        for query, on_video in grouped(in_order, lambda trial: trial.task.query).items():
            frames = FrameCache(self.benchmark, self.benchmark.clips[query], keep=len(on_video) > 1)
            for encoder, sharing in grouped(on_video, lambda trial: _shared_encoder(methods[trial.label])).items():
                encoded: BoundedCache[Any] = BoundedCache(CACHED_ENCODINGS if encoder and len(sharing) > 1 else 0)
                for trial in sharing:
                    task, method = trial.task, methods[trial.label]
                    if known := fits.prepare(method, task):
                        predictions = _predictions(CachedEncoder(method, task.frames, encoded), frames, task, known)
                    else:
                        predictions = (np.zeros_like(frames.labels(frame, task.classes)) for frame in task.frames)
                    yield trial, self._score(predictions, frames, task)

    def _choice(self, label: str, group: str) -> Choice:
        """The papers give their networks the canvas that is scored, and solve a whole video as one problem."""
        choice, benchmark = self.choices[label], self.benchmark
        protocol: dict[str, Any] = {"size": benchmark.size, "chunk": 0 if benchmark.is_published else None}
        defaults = None if choice.method == Choice().method else method_class(choice.method).defaults
        settings = {name: value for name, value in protocol.items() if value is not None and hasattr(defaults, name)}
        weights = choice.weights.replace(FOLD, group) if choice.weights else None
        return replace(choice, weights=weights, settings={**settings, **choice.settings})

    def _score(self, predictions: Iterable[Labels], frames: FrameCache, task: Task) -> Scores:
        scorers = {
            name: Scorer(label, alone=len(task.classes) == 1, present=task.present, window=self.window)
            for label, name in enumerate(task.classes, 1)
        }
        for predicted, frame in zip(predictions, task.frames, strict=True):
            # The masks of a video that lacks the class show the classes of other episodes.
            truth = frames.labels(frame, task.classes) if task.present else np.zeros_like(predicted)
            for scorer in scorers.values():
                scorer.add(predicted, truth)
        return {name: scorer.sums for name, scorer in scorers.items()}


def _shared_encoder(method: Method[Any]) -> str | None:
    """Methods with equal keys can share encoded frames. The engine has none, since its encoding depends on the fit."""
    return getattr(method, "encoder_key", None)


def _predictions(method: CachedEncoder, frames: FrameCache, task: Task, known: Sequence[str]) -> Iterator[Labels]:
    numbers = renumbering(known, task.classes)
    video = (Frame(index, index / NOMINAL_RATE, frames.picture(frame)) for index, frame in enumerate(task.frames))
    for _, estimate in stream(cast(Method[Any], method), video):
        labels = thresholded_labels(estimate)
        yield labels if known == task.classes else numbers[labels]
