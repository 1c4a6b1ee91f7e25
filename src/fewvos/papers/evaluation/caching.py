"""Caches of decoded frames, encoded frames and fits, which the tasks of an evaluation share."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from fewvos.methods.protocol import Method
from fewvos.papers.cache import BoundedCache
from fewvos.papers.datasets.clips import LabelledClip
from fewvos.papers.datasets.tasks import Task
from fewvos.papers.evaluation.benchmark import Benchmark
from fewvos.records import Estimate, Frame, Labels, Picture
from fewvos.segmenter.examples import for_method, taught_classes

# Past these, the frames of a long video are decoded and encoded again for each task, so that memory stays bounded.
CACHED_FRAME_BYTES = 1_000_000_000
CACHED_ENCODINGS = 200  # the largest, PFENet's, take 12 MB each


class FrameCache:
    """One clip's pictures and true labels, as the benchmark scores them."""

    def __init__(self, benchmark: Benchmark, clip: LabelledClip, keep: bool) -> None:
        self._benchmark, self._clip = benchmark, clip
        self._cache: BoundedCache[Picture] = BoundedCache(CACHED_FRAME_BYTES if keep else 0)
        self._shapes: dict[int, tuple[int, ...]] = {}

    def picture(self, frame: int) -> Picture:
        def read() -> Picture:
            picture = self._clip.picture(frame)
            self._shapes[frame] = picture.shape
            return self._benchmark.scored_picture(picture)

        return self._cache.get(frame, read, attrgetter("nbytes"))

    def labels(self, frame: int, classes: tuple[str, ...]) -> Labels:
        def read() -> Labels:
            labels = self._clip.labels(frame, classes)
            self._clip.check_size(frame, self._shapes.get(frame, labels.shape), labels)
            return self._benchmark.scored_labels(labels)

        return self._cache.get((frame, classes), read, attrgetter("nbytes"))


class CachedEncoder:
    """Wraps a method while it streams, and takes encoded frames from a cache that it shares with other methods."""

    def __init__(self, method: Method[Any], frames: tuple[int, ...], cache: BoundedCache[Any]) -> None:
        self.chunking, self._method, self._frames, self._cache = method.chunking, method, frames, cache

    def encode(self, frame: Frame) -> Any:
        return self._cache.get(self._frames[frame.index], lambda: self._method.encode(frame), lambda _: 1)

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
            known, state = self._states[name] if self._uses[name] else self._states.pop(name)
            method.restore(state)
            return known
        examples = self._benchmark.examples(task)
        if known := taught_classes(examples):
            method.fit(for_method(examples, known))
            if self._uses[name]:
                self._states[name] = known, method.state()
        return known
