"""The small types that pass between the layers."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[np.uint8]  # [H, W, 3], RGB, upright
Labels: TypeAlias = NDArray[np.uint8]  # [H, W]: 0 is background, 1 the first class

VOID = 255  # a pixel that counts as neither class nor background
MAX_CLASSES = VOID - 1
DEFAULT_THRESHOLD = 0.5  # the presence score from which a class counts as being in a frame


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled picture. One without any labelled pixel says "this is not it"."""

    image: Picture
    labels: Labels
    name: str = ""
    # The labels that were looked for (None: all). Unlabelled pixels say nothing about the other classes.
    speaks_for: frozenset[int] | None = None
    # A correction also names the video (by its identity, not its path) and the frame that it was drawn on.
    video: str | None = None
    frame: int | None = None


@dataclass(frozen=True, eq=False)
class ExampleSet:
    """Examples and the names of their classes: label 1 is `classes[0]`."""

    classes: tuple[str, ...]
    examples: tuple[Example, ...]
    sampled_from: int | None = None  # the number of labelled pictures, if these are only a sample of them


@dataclass(frozen=True, eq=False)
class Frame:
    """One decoded frame. `index` counts from the source's first frame, whatever part of it is read."""

    index: int
    seconds: float
    image: Picture
    stem: str | None = None  # its file's stem, in a folder of frames


@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's answer for one frame: where each class would be, and, apart from that, whether it is there."""

    labels: Labels  # at the frame's size
    presence: tuple[float, ...]  # one score in 0..1 for each class


@dataclass(frozen=True, eq=False)
class Prediction:
    """One frame's result. `labels` is `candidates` less the classes whose presence is under the threshold."""

    index: int
    seconds: float
    labels: Labels
    presence: dict[str, float]
    candidates: Labels
    stem: str | None = None
    corrected: bool = False  # whether a correction stands in it
