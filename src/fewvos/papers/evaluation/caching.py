"""What the tasks of an evaluation have in common, done once: decoding, encoding and fitting."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from fewvos.methods.protocol import Method
from fewvos.papers.datasets.clips import LabelledClip
from fewvos.papers.datasets.tasks import Task
from fewvos.papers.evaluation.benchmark import Benchmark
from fewvos.records import Estimate, Frame, Labels, Picture
from fewvos.segmenter.examples import for_method, taught_classes

# Past these, the frames of a long video are decoded and encoded again for each task, so that memory stays bounded.
KEPT_BYTES = 1_000_000_000
KEPT_ENCODINGS = 200  # the largest, PFENet's, take 12 MB each


class FrameCache:
    """One clip's pictures and true labels, as the benchmark scores them."""

    def __init__(self, benchmark: Benchmark, clip: LabelledClip, keep: bool) -> None:
        self._benchmark, self._clip = benchmark, clip
        self._room = KEPT_BYTES if keep else 0
        self._kept: dict[Hashable, Any] = {}
        self._shapes: dict[int, tuple[int, ...]] = {}

    def picture(self, frame: int) -> Picture:
        def read() -> Picture:
            picture = self._clip.picture(frame)
            self._shapes[frame] = picture.shape
            return self._benchmark.scored_picture(picture)

        return self._once(frame, read)

    def labels(self, frame: int, classes: tuple[str, ...]) -> Labels:
        def read() -> Labels:
            labels = self._clip.labels(frame, classes)
            self._clip.check_size(frame, self._shapes.get(frame, labels.shape), labels)
            return self._benchmark.scored_labels(labels)

        return self._once((frame, classes), read)

    def _once(self, key: Hashable, read: Callable[[], Picture]) -> Picture:
        if key in self._kept:
            return self._kept[key]
        pixels = read()
        if pixels.nbytes <= self._room:
            self._kept[key], self._room = pixels, self._room - pixels.nbytes
        return pixels


class CachedEncoder:
    """Stands in for a method while it streams, and takes encoded frames from those that came before it."""

    def __init__(self, method: Method[Any], frames: tuple[int, ...], kept: dict[Hashable, Any] | None) -> None:
        self.chunking, self._method, self._frames, self._kept = method.chunking, method, frames, kept

    def encode(self, frame: Frame) -> Any:
        # The engine's encodings depend on their neighbours, so only tasks with the same frames can share them.
        key = (self._frames[frame.index], getattr(self._method, "encodes_alone", False) or self._frames)
        if self._kept is None or (key not in self._kept and len(self._kept) >= KEPT_ENCODINGS):
            return self._method.encode(frame)
        if key not in self._kept:
            self._kept[key] = self._method.encode(frame)
        return self._kept[key]

    def predict(self, window: Sequence[Any], wanted: slice) -> Iterable[Estimate]:
        return self._method.predict(window, wanted)


class FitCache:
    """Fits each support set once, and keeps the result until its last use."""

    def __init__(self, benchmark: Benchmark, uses: Counter[Hashable]) -> None:
        self._benchmark, self._uses = benchmark, uses
        self._states: dict[Hashable, tuple[tuple[str, ...], Any]] = {}

    @staticmethod
    def name(method: Method[Any], task: Task) -> Hashable:
        """Methods with an equal `fit_key`, such as the variants of TTI, can take each other's state."""
        return getattr(method, "fit_key", id(method)), task.classes, task.support, task.examples

    def prepare(self, method: Method[Any], task: Task) -> tuple[str, ...]:
        """Return the classes that the method now knows: those that the examples show at the scored size."""
        name = self.name(method, task)
        self._uses[name] -= 1
        if name in self._states:
            taught, state = self._states[name] if self._uses[name] else self._states.pop(name)
            method.restore(state)
            return taught
        examples = self._benchmark.examples(task)
        if taught := taught_classes(examples):
            method.fit(for_method(examples, taught))
            if self._uses[name]:
                self._states[name] = taught, method.state()
        return taught
