"""One frame's result, and its conversions to a picture, to supervision and to pandas."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fewvos.errors import FewvosError, optional_import
from fewvos.records import Box, Labels, Picture, TrackedObject

if TYPE_CHECKING:
    from supervision import Detections

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = {"frame": int, "seconds": float, "class": str, "track": int, "score": float, "area": int}


@dataclass(frozen=True, eq=False)
class Prediction:
    """One frame's result.

    Attributes:
        index: The frame's number in the video.
        seconds: Its time from the first frame.
        labels: uint8 [H, W]: 0 is background, 1 the first class. It shows exactly `objects`.
        presence: A score from 0 to 1 for each class name: its best object's, if it has any.
        candidates: The labels as they would be at threshold 0.
        stem: The file's stem, in a folder of frames.
        corrected: Whether a correction stands in it.
        objects: The objects whose scores reach the threshold.
        candidate_objects: Those and the ones under it.
        cut: Whether the frame before it shows another scene.
        captured: When a photograph was taken.
    """

    index: int
    seconds: float
    labels: Labels
    presence: dict[str, float]
    candidates: Labels
    stem: str | None = None
    corrected: bool = False
    objects: tuple[TrackedObject, ...] = ()
    candidate_objects: tuple[TrackedObject, ...] = field(default=(), repr=False)
    cut: bool = False
    captured: datetime | None = None
    read_image: Callable[[], Picture] | None = field(default=None, repr=False)

    @cached_property
    def image(self) -> Picture:
        """The frame: uint8 RGB [H, W, 3]. That of a video file is decoded when it is first asked for."""
        if self.read_image is None:
            raise FewvosError(f"The prediction of frame {self.index} has no picture; take one from `segment`.")
        return self.read_image()

    def plot(self) -> Picture:
        """A copy of the frame, as uint8 RGB [H, W, 3], with each object in its track's colour, and numbered."""
        from fewvos.media.drawing import draw_key, draw_objects, draw_track_numbers

        picture = self.image.copy()
        draw_objects(picture, self.objects, len(self.presence))
        draw_track_numbers(picture, self.objects)
        draw_key(picture, dict(sorted({each.label: each.class_name for each in self.objects}.items())))
        return picture

    def to_supervision(self) -> "Detections":
        """The objects as `supervision.Detections`, with masks and tracks. Its `class_id` counts from 0."""
        objects = self.objects
        masks = np.zeros((len(objects), *self.labels.shape), bool)
        for mask, each in zip(masks, objects, strict=True):
            mask[each.box.slices] = each.box_mask
        return optional_import("supervision").Detections(
            xyxy=np.array([each.box for each in objects], np.float32).reshape(-1, 4),
            mask=masks,
            confidence=np.array([each.score for each in objects], np.float32),
            class_id=np.array([each.label - 1 for each in objects], int),
            tracker_id=np.array([each.track for each in objects], int),
            data={"class_name": np.array([each.class_name for each in objects], str)},
        )


_COLUMNS |= {"centroid_x": float, "centroid_y": float}
_COLUMNS |= {"box_left": int, "box_top": int, "box_width": int, "box_height": int}


def to_pandas(predictions: Iterable[Prediction]) -> "DataFrame":
    """A table with a row for each object in each frame. It needs pandas.

    Args:
        predictions: What `Segmenter.segment` yields. For stored results, call their own `to_pandas`.

    Returns:
        The columns `frame`, `seconds`, `class`, `track`, `score`, `area`, `centroid_x`, `centroid_y`, `box_left`,
        `box_top`, `box_width` and `box_height`. Lengths are in pixels. Where a source has no times, as a folder
        of frames has none, `seconds` assumes 25 frames a second.
    """
    return objects_table((each.index, each.seconds, each.objects) for each in predictions)


def objects_table(frames: Iterable[tuple[int, float, Iterable[TrackedObject]]]) -> "DataFrame":
    pandas = optional_import("pandas")
    rows = [
        (index, seconds, each.class_name, each.track, each.score, each.area, *each.centroid, *_xywh(each.box))
        for index, seconds, objects in frames
        for each in objects
    ]
    return pandas.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _xywh(box: Box) -> tuple[int, int, int, int]:
    return box.left, box.top, box.right - box.left, box.bottom - box.top
