"""One frame's result, and its conversions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fewvos.errors import FewvosError, optional_import
from fewvos.records import Labels, Picture, TrackedObject

if TYPE_CHECKING:
    from supervision import Detections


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
