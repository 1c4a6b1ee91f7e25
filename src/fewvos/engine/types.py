"""The records that pass between the engine's stages, and the cache of what each stage made of a frame."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.media.resizing import grid_for, resized
from fewvos.records import Frame, Picture

T = TypeVar("T")
SoftMask: TypeAlias = NDArray[np.float32]  # [h, w] probabilities
# By label. They sum to at most 1, and the rest is background. A negated label holds that class's rejected objects.
SoftMasks: TypeAlias = dict[int, SoftMask]
IdMap: TypeAlias = NDArray[np.uint16]  # [h, w]: 0 is no object

MASK_PIXELS = 240 * 428  # of the general expert's soft masks; enlarged, their edges fall between the pixels
_SHORTEST_SIDE = 64  # that OpenCV's flow takes


@dataclass(frozen=True, eq=False)
class EncodedFrame:
    """A frame at the sizes that the stages read."""

    index: int
    seconds: float
    shape: tuple[int, int]  # of the frame as it came
    image: Picture
    small: Picture  # at the soft masks' size
    thumbnail: Picture  # at half of that, for flow

    @classmethod
    def of(cls, frame: Frame, max_pixels: int) -> "EncodedFrame":
        height, width = frame.image.shape[:2]
        if height * width > max_pixels:
            image = resized(frame.image, *grid_for(height, width, max_pixels))
        else:
            image = frame.image.copy()  # a camera may write its next frame into the same array
        rows, columns = (max(side, _SHORTEST_SIDE) for side in grid_for(height, width, MASK_PIXELS // 4))
        small = resized(image, 2 * rows, 2 * columns)
        return cls(frame.index, frame.seconds, (height, width), image, small, resized(small, rows, columns))


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects that an expert found in one frame. Object n has the value n + 1 in `ids`."""

    masks: SoftMasks
    ids: IdMap  # at the masks' size
    labels: NDArray[np.intp]  # [N]
    log_odds: NDArray[np.float64]  # [N], that each is of its class, from this frame alone
    embeddings: NDArray[np.float32]  # [N, D], of unit length, by which like objects are told; D may be 0
    class_log_odds: NDArray[np.float64]  # [C], also for the classes that have no object

    @cached_property
    def areas(self) -> NDArray[np.float64]:
        """[N], as shares of the frame."""
        return np.bincount(self.ids[self.ids > 0], minlength=len(self.labels) + 1)[1:] / self.ids.size


class FrameCache:
    """Results that the next chunk needs again for its margin. They go when their frame does.

    A key names the stage and every input besides the frame, so a cached result equals a fresh one.
    """

    def __init__(self) -> None:
        self._entries: WeakKeyDictionary[EncodedFrame, dict[Hashable, Any]] = WeakKeyDictionary()

    def get(self, frame: EncodedFrame, key: Hashable, compute: Callable[[], T]) -> T:
        entries = self._entries.setdefault(frame, {})
        if key not in entries:
            entries[key] = compute()
        return entries[key]


def scaled(array: np.ndarray, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Resize a mask or a field [h, w, ...] to the first two sides of `shape`."""
    return cv2.resize(array, (shape[1], shape[0]), interpolation=interpolation)
