"""Clicks and boxes into masks, and those masks into a picture's labels."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.records import Labels, Picture

if TYPE_CHECKING:
    from fewvos.networks.sam import Sam, SamEmbedding

Mask = NDArray[np.bool_]  # [H, W]
Point = tuple[float, float, bool]  # x, y, and whether it is on the object
Effect = Literal["add", "replace", "remove"]

_KEPT_EMBEDDINGS = 8  # enough to step a few frames and back
_SPECK_SHARE = 0.01  # of the object: SAM leaves islands and pinholes this small, which nobody means
_SAME_OBJECT_SHARE = 0.5  # a part that an outline covers this much of is the same object


class Outliner:
    """SAM with the embeddings of the last few pictures, since only a picture's first click is slow."""

    def __init__(self, device: str | None = None, precision: str | None = None, weights: str | None = None) -> None:
        self._choice = device, precision, weights
        self._embeddings: OrderedDict[Hashable, SamEmbedding] = OrderedDict()
        self._lock = threading.Lock()
        self._wanted: Hashable = None

    def load(self) -> None:
        """Load SAM now, rather than at the first click."""
        with self._lock:
            self._sam()

    def _sam(self) -> "Sam":
        from fewvos.networks.runtime import Runtime  # PyTorch loads after the page is up
        from fewvos.networks.sam import load_sam

        device, precision, weights = self._choice
        return load_sam(Runtime.choose(device, precision), weights)

    def _embedding(self, key: Hashable, picture: Callable[[], Picture]) -> "SamEmbedding":
        if key not in self._embeddings:
            self._embeddings[key] = self._sam().embed(picture())
            if len(self._embeddings) > _KEPT_EMBEDDINGS:
                self._embeddings.popitem(last=False)
        self._embeddings.move_to_end(key)
        return self._embeddings[key]

    def prepare(self, key: Hashable, picture: Callable[[], Picture]) -> None:
        """Embed a picture ahead of its first click, unless another has been asked for by the time SAM is free."""
        self._wanted = key
        with self._lock:
            if self._wanted == key:
                self._embedding(key, picture)

    def outline(
        self, key: Hashable, picture: Callable[[], Picture], points: Sequence[Point], box: Sequence[float] | None = None
    ) -> Mask:
        """The object at these points and in this box (x0, y0, x1, y1) of the picture that `key` stands for."""
        self._wanted = key
        with self._lock:
            mask = self._sam().outline(self._embedding(key, picture), points=points, box=box)
        return without_specks(mask, points)


def _parts(mask: Mask) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Number the connected parts from 1, and give each number's area."""
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return np.asarray(parts, np.int32), np.asarray(statistics[:, cv2.CC_STAT_AREA], np.int32)


def _pixel(point: Point, shape: tuple[int, ...]) -> tuple[int, int]:
    return min(max(int(point[1]), 0), shape[0] - 1), min(max(int(point[0]), 0), shape[1] - 1)


def without_specks(mask: Mask, points: Sequence[Point] = ()) -> Mask:
    """Drop tiny islands and fill tiny holes, but for those that were clicked on."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return mask
    least = _SPECK_SHARE * np.count_nonzero(mask)
    window = np.s_[top : top + height, left : left + width]
    cleaned = mask.copy()
    for inside in (True, False):
        parts, areas = _parts(np.pad(cleaned[window], 1) == inside)
        specks = areas < least
        specks[[0, parts[0, 0]]] = False  # the other kind of pixel, and the object's surroundings
        for x, y, positive in points:
            if positive == inside:
                specks[parts[_pixel((x - left + 1, y - top + 1, positive), parts.shape)]] = False
        if specks.any():
            cleaned[window][specks[parts[1:-1, 1:-1]]] = not inside
    return cleaned


def with_object(labels: Labels, mask: Mask, label: int, effect: Effect, points: Sequence[Point] = ()) -> Labels:
    """Add an outlined object to the labels, let it replace a rougher outline of itself, or remove it."""
    result = labels.copy()
    if effect != "add" and (own := labels == label).any():
        parts, areas = _parts(own)
        covered = np.bincount(parts[mask], minlength=len(areas))
        same = covered >= _SAME_OBJECT_SHARE * areas
        if effect == "remove":
            # SAM may see no object in a stray patch, so a click that would change nothing takes the whole patch.
            same[[parts[_pixel(point, parts.shape)] for point in points]] |= not covered[1:].any()
        result[own & same[parts]] = 0
    if effect == "remove":
        result[mask & (labels == label)] = 0
    else:
        result[mask] = label
    return result
