"""Encoded frames, and what has been worked out about each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
from torch import Tensor

from fewvos.backbones.hiera import Pyramid
from fewvos.backbones.resizing import grid_for, resized
from fewvos.engine.lessons import Lesson
from fewvos.engine.motion import Step, step_back, step_between
from fewvos.engine.planes import Planes
from fewvos.engine.regions import Box
from fewvos.records import Frame, Picture

WORKING_PIXELS = 240 * 428  # of soft masks; enlarged by interpolation, their edges fall between the pixels
SHORTEST_SIDE = 64  # that OpenCV's flow takes


@dataclass(frozen=True)
class Sighting:
    """What the examples alone say about a frame's patches."""

    features: Tensor  # [rows, columns, D], of unit length
    likeness: np.ndarray  # [C]
    shares: np.ndarray  # [C, rows, columns]
    sureness: np.ndarray  # [rows, columns]: the classes' plain scores together, about 1 on the examples' own objects


@dataclass(frozen=True)
class Survey:
    """A sighting that was outlined, so that it can vote on other frames."""

    sighting: Sighting
    shares: np.ndarray  # [C, rows, columns]
    crops: dict[Box, Pyramid]  # as SAM encoded them; most serve again when the frame is outlined for good


@dataclass(frozen=True)
class Finding:
    """What a fit made of a key frame, before steadying."""

    likeness: np.ndarray  # [C]
    planes: Planes
    second_looks: dict[int, float] = field(default_factory=dict)  # by label


@dataclass
class Moment:
    """An encoded frame. It keeps its flow and outlines, which the next chunk needs again for its margin."""

    index: int
    seconds: float
    shape: tuple[int, int]  # of the frame as it came
    picture: Picture
    small: Picture  # at the working size
    grey: np.ndarray  # at half the working size
    from_previous: Step | None = None
    from_next: Step | None = None
    fit: object = None  # that the rest is of
    example: int | None = None  # which of the fit's examples this frame is
    lesson: Lesson | None = None  # that it then teaches
    survey: Survey | None = None
    finding: Finding | None = None
    followed: Planes | None = None

    @classmethod
    def of(cls, frame: Frame, most_pixels: int) -> "Moment":
        picture = frame.image
        height, width = picture.shape[:2]
        while picture.shape[0] * picture.shape[1] > most_pixels and min(picture.shape[:2]) > 1:
            picture = resized(picture, picture.shape[0] // 2, picture.shape[1] // 2)
        if picture is frame.image:
            picture = picture.copy()  # a camera may write its next frame into the same array
        rows, columns = (max(side, SHORTEST_SIDE) for side in grid_for(height, width, WORKING_PIXELS // 4))
        small = resized(picture, 2 * rows, 2 * columns)
        grey = cv2.cvtColor(resized(small, rows, columns), cv2.COLOR_RGB2GRAY)
        return cls(frame.index, frame.seconds, (height, width), picture, small, grey)

    def turn_to(self, fit: object, example_of: Callable[["Moment"], int | None]) -> None:
        """Frames are encoded once for any number of fits."""
        if self.fit is not fit:
            self.fit, self.example = fit, example_of(self)
            self.lesson = self.survey = self.finding = self.followed = None

    @property
    def working_shape(self) -> tuple[int, int]:
        return self.small.shape[0], self.small.shape[1]


def flow_into(earlier: Moment, later: Moment) -> Step:
    later.from_previous = later.from_previous or step_between(earlier.grey, later.grey, later.seconds - earlier.seconds)
    return later.from_previous


def flow_back(onward: Step, earlier: Moment, later: Moment) -> Step:
    earlier.from_next = earlier.from_next or step_back(onward, later.grey, earlier.grey)
    return earlier.from_next
