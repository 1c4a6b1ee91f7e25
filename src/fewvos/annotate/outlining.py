"""Clicks and boxes into masks, with SAM."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewvos.backbones.small_regions import Point, remove_small_regions
from fewvos.metrics import Mask, region_similarity
from fewvos.records import Picture

if TYPE_CHECKING:
    from fewvos.backbones.sam import Sam, SamEmbedding

Logits = NDArray[np.float32]
Value = TypeVar("Value")

_KEPT_EMBEDDINGS = 8  # enough to step a few frames and back
MAX_CLICKS = 100  # on one object
_KEPT_STEPS = MAX_CLICKS + 1  # so that a further click, or one undone, costs one step
_SAME_SHAPE = 0.9  # J above which two of SAM's masks look alike
_MIN_WHOLE_STABILITY = 0.75  # a mask that is less stable is a scatter of like things, not one object
_MAX_WHOLE_SHARE = 0.6  # of the picture: a larger mask is the scene around the object


class Outliner:
    """SAM with the embeddings of the last few pictures, since only a picture's first click is slow."""

    def __init__(self, device: str | None = None, precision: str | None = None, weights: str | None = None) -> None:
        self._choice = device, precision, weights
        self._embeddings: OrderedDict[Hashable, SamEmbedding] = OrderedDict()
        self._candidates: OrderedDict[Hashable, list[Logits]] = OrderedDict()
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
        *,
        box: Sequence[float] | None = None,
        choices: Sequence[int] = (),
        part: bool = False,
    ) -> tuple[Mask, int]:
        """The object in this box (x0, y0, x1, y1) and at these points of the picture that `key` stands for.

        The box and each point are a step, which refines the step before. A step may mean a part or the whole:
        `choices` counts round SAM's masks of each, and the number of masks of the last comes back too.
        The first for a lone click is the largest plausible one, or with `part` the smallest.
        """
        self._wanted = key
        with self._lock:
            embedding = self._embedding(key, picture)
            logits = None
            history: Hashable = key, tuple(box or ()), part
            for step, used in enumerate(range(0 if box else 1, len(points) + 1)):
                history = (history, tuple(points[:used]))
                if history not in self._candidates:
                    candidates = self._sam().candidates(embedding, points=points[:used], box=box, earlier=logits)
                    lone_click = used == 1 and not box
                    self._candidates[history] = _distinct(_by_size(candidates, part) if lone_click else candidates)
                masks = _latest(self._candidates, history, _KEPT_STEPS)
                choice = choices[step] % len(masks) if step < len(choices) else 0
                logits, history = masks[choice], (history, choice)
        assert logits is not None, "there is neither a box nor a point"
        return remove_small_regions(embedding.mask(logits), points), len(masks)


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


def _by_size(candidates: Logits, smallest_first: bool) -> Logits:
    """Order the masks [N, h, w] of a lone click. SAM rates a shirt above its wearer, but users mean the whole."""
    from fewvos.backbones.sam import stability

    areas = (candidates > 0).mean(axis=(1, 2))
    plausible = (stability(candidates) >= _MIN_WHOLE_STABILITY) & (areas > 0) & (areas < _MAX_WHOLE_SHARE)
    plausible[0] = True  # the best rated
    return candidates[np.lexsort((areas if smallest_first else -areas, ~plausible))]
