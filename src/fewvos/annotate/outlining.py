"""Clicks and boxes into masks, and those masks into a picture's labels."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewvos.backbones.small_regions import Point, connected_parts, pixel_at, remove_small_regions
from fewvos.metrics import Mask, region_similarity
from fewvos.records import Labels, Picture

if TYPE_CHECKING:
    from fewvos.backbones.sam import Sam, SamEmbedding

Effect = Literal["add", "replace", "remove"]
Logits = NDArray[np.float32]
Value = TypeVar("Value")

_KEPT_EMBEDDINGS = 8  # enough to step a few frames and back
MOST_CLICKS = 100  # on one object
_KEPT_STEPS = MOST_CLICKS + 1  # so that a further click, or one undone, costs one step
_SAME_SHAPE = 0.9  # J above which two of SAM's readings look alike
_SAME_OBJECT_SHARE = 0.5  # a part that an outline covers this much of is the same object


class Outliner:
    """SAM with the embeddings of the last few pictures, since only a picture's first click is slow."""

    def __init__(self, device: str | None = None, precision: str | None = None, weights: str | None = None) -> None:
        self._choice = device, precision, weights
        self._embeddings: OrderedDict[Hashable, SamEmbedding] = OrderedDict()
        self._readings: OrderedDict[Hashable, list[Logits]] = OrderedDict()
        self._lock = threading.Lock()
        self._wanted: Hashable = None

    def load(self) -> None:
        """Load SAM now, rather than at the first click."""
        with self._lock:
            self._sam()

    def _sam(self) -> "Sam":
        from fewvos.backbones.runtime import Runtime  # PyTorch loads after the page is up
        from fewvos.backbones.sam import load_sam

        device, precision, weights = self._choice
        return load_sam(Runtime.choose(device, precision), weights)

    def _embedding(self, key: Hashable, picture: Callable[[], Picture]) -> "SamEmbedding":
        if key not in self._embeddings:
            self._embeddings[key] = self._sam().embed(picture())
        return _latest(self._embeddings, key, _KEPT_EMBEDDINGS)

    def prepare(self, key: Hashable, picture: Callable[[], Picture]) -> None:
        """Embed a picture ahead of its first click, unless another has been asked for by the time SAM is free."""
        self._wanted = key
        with self._lock:
            if self._wanted == key:
                self._embedding(key, picture)

    def outline(
        self,
        key: Hashable,
        picture: Callable[[], Picture],
        points: Sequence[Point],
        box: Sequence[float] | None = None,
        choices: Sequence[int] = (),
    ) -> tuple[Mask, int]:
        """The object in this box (x0, y0, x1, y1) and at these points of the picture that `key` stands for.

        The box and each point are a step, which refines the step before. A step may mean a part or the whole:
        `choices` counts round SAM's readings of each, and the number of readings of the last comes back too.
        """
        self._wanted = key
        with self._lock:
            embedding = self._embedding(key, picture)
            logits = None
            way: Hashable = key, tuple(box or ())
            for step, used in enumerate(range(0 if box else 1, len(points) + 1)):
                way = (way, tuple(points[:used]))
                if way not in self._readings:
                    candidates = self._sam().candidates(embedding, points=points[:used], box=box, earlier=logits)
                    self._readings[way] = _distinct(candidates)
                readings = _latest(self._readings, way, _KEPT_STEPS)
                choice = choices[step] % len(readings) if step < len(choices) else 0
                logits, way = readings[choice], (way, choice)
        assert logits is not None, "there is neither a box nor a point"
        return remove_small_regions(embedding.mask(logits), points), len(readings)


def _latest(kept: OrderedDict[Hashable, Value], key: Hashable, room: int) -> Value:
    """Look up a key, and let go of the one that was used longest ago if there is no room."""
    kept.move_to_end(key)
    if len(kept) > room:
        kept.popitem(last=False)
    return kept[key]


def _distinct(candidates: Logits) -> list[Logits]:
    distinct = [candidates[0]]
    for logits in candidates[1:]:
        if logits.max() > 0 and all(region_similarity(logits > 0, each > 0) < _SAME_SHAPE for each in distinct):
            distinct.append(logits)
    return distinct


def with_object(labels: Labels, mask: Mask, label: int, effect: Effect, points: Sequence[Point] = ()) -> Labels:
    """Add an outlined object to the labels, let it replace a rougher outline of itself, or remove it."""
    result = labels.copy()
    if effect != "add" and (own := labels == label).any():
        parts, areas = connected_parts(own)
        covered = np.bincount(parts[mask], minlength=len(areas))
        same = covered >= _SAME_OBJECT_SHARE * areas
        if effect == "remove":
            # SAM may see no object in a stray patch, so a click that would change nothing takes the whole patch.
            same[[parts[pixel_at(point, parts.shape)] for point in points]] |= not covered[1:].any()
        result[own & same[parts]] = 0
    if effect == "remove":
        result[mask & (labels == label)] = 0
    else:
        result[mask] = label
    return result
