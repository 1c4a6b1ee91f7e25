"""The small types that pass between the layers."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[np.uint8]  # [H, W, 3], RGB, upright
Labels: TypeAlias = NDArray[np.uint8]  # [H, W]: 0 is background, 1 the first class
Mask: TypeAlias = NDArray[np.bool_]  # [H, W]
ObjectMap: TypeAlias = NDArray[np.uint16]  # [H, W]: 0 is no object, other values number the objects
Threshold: TypeAlias = float | Mapping[str, float]  # for all classes, or by class name

VOID = 255  # a pixel that counts as neither class nor background
MAX_CLASSES = VOID - 1
MAX_OBJECTS = 65_535  # in one picture: what an ObjectMap can number
DEFAULT_THRESHOLD = 0.5  # the score from which an object counts as found
OTHER_CLASSES = "*"  # in a `Threshold`: the classes that it does not name


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled picture. One without any labelled pixel is a negative example.

    Attributes:
        image: uint8 RGB [H, W, 3].
        labels: Integers [H, W]: 0 is background, 1 the first class, and 255 void, which counts as neither.
        name: For messages, sheets and files.
        speaks_for: The labels that were looked for; None is all. Its background says nothing about the others.
        video: With `frame`, makes it a correction of the video that has this `identity` in its manifest.
        frame: The number of the corrected frame.
        objects: Integers [H, W] that number the objects from 1; None where only the classes are known.
        group: The video or folder that it came from. An estimate of accuracy leaves out a group as a whole.
    """

    image: Picture
    labels: Labels
    name: str = ""
    speaks_for: frozenset[int] | None = None
    video: str | None = None
    frame: int | None = None
    objects: ObjectMap | None = None
    group: str | None = None


@dataclass(frozen=True, eq=False)
class ExampleSet:
    """Examples and the names of their classes.

    Attributes:
        classes: Label 1 is `classes[0]`.
        examples: At least one must show a class.
        sampled_from: The number of labelled pictures that were found, if these are only a sample of them.
        unlabelled: The number of pictures that were left out because nobody had labelled them.
    """

    classes: tuple[str, ...]
    examples: tuple[Example, ...]
    sampled_from: int | None = None
    unlabelled: int = 0


@dataclass(frozen=True, eq=False)
class Frame:
    """One decoded frame.

    Attributes:
        index: Its number, from the source's first frame, whatever part of the source is read.
        seconds: Its time from that frame.
        image: uint8 RGB [H, W, 3], upright.
        stem: Its file's stem, in a folder of frames.
        captured: When a photograph was taken, by its EXIF.
    """

    index: int
    seconds: float
    image: Picture
    stem: str | None = None
    captured: datetime | None = None


class Box(NamedTuple):
    """In whole pixels. The right column and the bottom row are outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)


@dataclass(frozen=True, eq=False)
class Instance:
    """One object in one frame. The objects of a frame do not overlap."""

    label: int
    box: Box
    box_mask: NDArray[np.bool_]  # of the box's shape; it may have several parts
    score: float  # in 0..1: how likely it is an object of its class
    motion: tuple[float, float] = (0.0, 0.0)  # (x, y) pixels that it has moved since the previous frame, if known

    @cached_property
    def area(self) -> int:
        """In pixels."""
        return int(np.count_nonzero(self.box_mask))

    @cached_property
    def centroid(self) -> tuple[float, float]:
        """The mean (x, y) of its pixels' column and row numbers."""
        import cv2

        moments = cv2.moments(np.ascontiguousarray(self.box_mask).view(np.uint8))
        return self.box.left + moments["m10"] / moments["m00"], self.box.top + moments["m01"] / moments["m00"]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackedObject(Instance):
    """An object of a prediction or of stored results.

    Attributes:
        class_name: Its class; `label` is that class's value in the masks.
        track: The same number in every frame that shows this object, from 1, and unique within the video.
        score: From 0 to 1: how likely it is an object of its class.
        box: (left, top, right, bottom) in pixels; `box_mask` is its mask within that box.
        frame_shape: The frame's (height, width).
    """

    class_name: str
    track: int
    frame_shape: tuple[int, int]

    @property
    def mask(self) -> NDArray[np.bool_]:
        """[H, W], at the frame's size. It is made anew each time."""
        mask = np.zeros(self.frame_shape, bool)
        mask[self.box.slices] = self.box_mask
        return mask

    def __repr__(self) -> str:
        return f"TrackedObject({self.class_name!r}, track={self.track}, score={self.score}, box={tuple(self.box)})"


@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's answer for one frame: where each class would be, and, apart from that, whether it is there."""

    labels: Labels  # at the frame's size
    presence: tuple[float, ...]  # one score in 0..1 for each class
    # They cover exactly the labelled pixels, and a class's presence is its best one's score, if it has any.
    # None from a method that knows only classes.
    objects: tuple[Instance, ...] | None = None
    cut: bool = False  # whether the previous frame shows another scene, so that no track goes on from it
