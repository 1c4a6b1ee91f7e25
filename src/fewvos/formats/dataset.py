"""An annotated data set as every format's reader gives it: described, but with no picture decoded yet."""

import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewvos.records import Mask, ObjectMap, Picture

RelativeBox: TypeAlias = tuple[float, float, float, float]  # left, top, right, bottom
BoxesToMasks: TypeAlias = Callable[[Picture, NDArray[np.float32]], NDArray[np.bool_]]  # boxes [N, 4] -> [N, H, W]
MaskValues: TypeAlias = Literal["classes", "objects", "inverted"]
Item = TypeVar("Item")

IGNORED = "__ignore__"  # LabelMe's name for void, used here for every format
UNNAMED = "object"  # the class of a set that names none
CROWD = "__crowd__"  # as a shape's `instance`: several objects that were not told apart
MAX_SCANNED_FILES = 3000  # where each picture has a file of its own, so many are read in a few seconds
_BACKGROUND_NAMES = frozenset({"background", "bg"})


def is_background(name: str) -> bool:
    return name.strip("_").casefold() in _BACKGROUND_NAMES


def class_names(names: Iterable[str]) -> list[str]:
    """Each real class once, in order."""
    return [name for name in dict.fromkeys(names) if name != IGNORED and not is_background(name)]


class Crop(NamedTuple):
    """A mask and its place in a picture, beyond whose edges it may reach."""

    mask: Mask
    left: int = 0
    top: int = 0


@dataclass(frozen=True)
class Shape:
    """One mark of a class. A point, a line or a tag has neither `draw` nor `box`: the class is there, unoutlined."""

    name: str
    draw: Callable[[int, int], Crop] | None = None  # given the picture's height and width
    box: RelativeBox | None = None  # in shares of the picture's width and height
    share: float = 1.0  # roughly how much of the picture it covers
    instance: Hashable = None  # a track or group: shapes of a class that share it are one object. None: its own.

    @property
    def has_area(self) -> bool:
        return self.draw is not None or self.box is not None


@dataclass(frozen=True, eq=False)
class Entry:
    """One annotated picture. Its callables do the reading, so that an entry that is not chosen costs nothing."""

    name: str
    origin: Path  # the file that its annotation is in
    picture: Callable[[], Path | bytes | Picture]
    shapes: Callable[[], Sequence[Shape]]
    size: Callable[[], tuple[int, int] | None] = lambda: None  # the (width, height) that was annotated
    layered: bool = True  # later shapes hide earlier ones; if not, they have no order and small ones lie on top
    # Mask files give one shape for each class, and their objects here. Without this, the shapes are the objects.
    objects: Callable[[], ObjectMap | None] | None = None
    tracked: bool = False  # whether the numbers of `objects` follow an object through its group
    group: str | None = None  # its video or sub-folder
    index: int | None = None  # its frame number in that video, where the format states one
    speaks_for: frozenset[str] | None = None
    video: str | None = None  # only for a correction, as in `Example`
    is_lookalike: bool = False  # it only marks something in another entry's picture as not of a class


@dataclass(frozen=True)
class Dataset:
    entries: Sequence[Entry]
    classes: Sequence[str] = ()  # as declared; shapes may name more
    numbered: bool = False  # masks hold the classes' numbers, so a class without an example keeps its place
    scan_limit: int = 20_000  # how many entries' shapes can be looked through in a few seconds
    unlabelled: int = 0  # pictures that it lists or holds, but that nobody has labelled


def shuffled(items: Sequence[Item]) -> list[Item]:
    """Always the same order for the same number of items, so that any first part is a fair sample."""
    return random.Random(0).sample(items, len(items))
