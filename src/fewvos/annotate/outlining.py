"""Interactive segmentation: points and boxes into masks, with SAM 2's prompt decoder."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewvos.backbones.small_regions import Point, remove_small_regions
from fewvos.metrics import region_similarity
from fewvos.records import Mask, Picture

if TYPE_CHECKING:
    from fewvos.backbones.sam import Sam, SamEmbedding

Logits = NDArray[np.float32]
Value = TypeVar("Value")

_CACHED_EMBEDDINGS = 8  # enough to step a few frames and back
MAX_CLICKS = 100  # on one object
_CACHED_STEPS = MAX_CLICKS + 1  # so that a further click, or one undone, costs one step
_DUPLICATE_IOU = 0.9  # above this, two of SAM's candidates count as one
_MIN_WHOLE_STABILITY = 0.75  # a mask that is less stable is a scatter of like things, not one object
_MAX_WHOLE_AREA = 0.6  # of the picture: a larger mask is the scene around the object


class Outliner:
    """SAM with the embeddings of the last few pictures, since only a picture's first click is slow."""

    def __init__(self, device: str | None = None, precision: str | None = None, weights: str | None = None) -> None:
        self._model_options = device, precision, weights
        self._embeddings: OrderedDict[Hashable, SamEmbedding] = OrderedDict()
        self._candidates: OrderedDict[Hashable, list[Logits]] = OrderedDict()
        self._lock = threading.Lock()
        self._latest_key: Hashable = None

    def load(self) -> None:
        """Load SAM now, rather than at the first click."""
        with self._lock:
            self._sam()

    def _sam(self) -> "Sam":
        from fewvos.backbones.runtime import Runtime  # PyTorch loads after the page is up
        from fewvos.backbones.sam import load_sam

        device, precision, weights = self._model_options
        return load_sam(Runtime.choose(device, precision), weights)

    def _embedding(self, key: Hashable, picture: Callable[[], Picture]) -> "SamEmbedding":
        if key not in self._embeddings:
            self._embeddings[key] = self._sam().embed(picture())
        return _lru_get(self._embeddings, key, _CACHED_EMBEDDINGS)

    def prepare(self, key: Hashable, picture: Callable[[], Picture]) -> None:
        """Embed a picture ahead of its first click, unless another has been asked for by the time SAM is free."""
        self._latest_key = key
        with self._lock:
            if self._latest_key == key:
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
        """Segment one object. The box and then each point are a step, which refines the mask of the step before.

        Args:
            key: Identifies the picture in the cache of embeddings.
            picture: Decodes the picture; called only if it is not cached.
            points: Each (x, y, is_foreground), in the picture's pixels.
            box: (x0, y0, x1, y1).
            choices: For each step, which of SAM's candidate masks to take, modulo their number. The default is 0.
            part: For a lone click, put the smallest plausible candidate first rather than the largest.

        Returns:
            The mask [H, W], and the number of distinct candidates of the last step.
        """
        self._latest_key = key
        with self._lock:
            embedding = self._embedding(key, picture)
            logits = None
            history: Hashable = key, tuple(box or ()), part
            for step, used in enumerate(range(0 if box else 1, len(points) + 1)):
                history = (history, tuple(points[:used]))
                if history not in self._candidates:
                    candidates = self._sam().candidates(embedding, points=points[:used], box=box, earlier=logits)
                    lone_click = used == 1 and not box
                    self._candidates[history] = _without_duplicates(
                        _sort_by_area(candidates, part) if lone_click else candidates
                    )
                masks = _lru_get(self._candidates, history, _CACHED_STEPS)
                choice = choices[step] % len(masks) if step < len(choices) else 0
                logits, history = masks[choice], (history, choice)
        assert logits is not None, "there is neither a box nor a point"
        return remove_small_regions(embedding.mask(logits), points), len(masks)


def _lru_get(cache: OrderedDict[Hashable, Value], key: Hashable, capacity: int) -> Value:
    """Look up a key, mark it as the most recently used, and evict the least recently used beyond `capacity`."""
    cache.move_to_end(key)
    if len(cache) > capacity:
        cache.popitem(last=False)
    return cache[key]


def _without_duplicates(candidates: Logits) -> list[Logits]:
    distinct = [candidates[0]]
    for logits in candidates[1:]:
        if logits.max() > 0 and all(region_similarity(logits > 0, each > 0) < _DUPLICATE_IOU for each in distinct):
            distinct.append(logits)
    return distinct


def _sort_by_area(candidates: Logits, smallest_first: bool) -> Logits:
    """Order the masks [N, h, w] of a lone click. SAM rates a shirt above its wearer, but users mean the whole."""
    from fewvos.backbones.sam import stability

    areas = (candidates > 0).mean(axis=(1, 2))
    plausible = (stability(candidates) >= _MIN_WHOLE_STABILITY) & (areas > 0) & (areas < _MAX_WHOLE_AREA)
    plausible[0] = True  # the best rated
    return candidates[np.lexsort((areas if smallest_first else -areas, ~plausible))]
