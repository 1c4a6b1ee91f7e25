"""An annotated data set as every format's reader gives it: described, but with no picture decoded yet."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewvos.records import ObjectMap, Picture

Mask: TypeAlias = NDArray[np.bool_]  # [H, W]
Box: TypeAlias = tuple[float, float, float, float]  # left, top, right, bottom
BoxesToMasks: TypeAlias = Callable[[Picture, NDArray[np.float32]], NDArray[np.bool_]]  # boxes [N, 4] -> [N, H, W]
Item = TypeVar("Item")

IGNORED = "__ignore__"  # LabelMe's name for void, used here for every format
_BACKGROUND_NAMES = frozenset({"background", "bg"})


def is_background(name: str) -> bool:
    return name.strip("_").casefold() in _BACKGROUND_NAMES


def class_names(names: Iterable[str]) -> list[str]:
    """Each real class once, in order."""
    return [name for name in dict.fromkeys(names) if name != IGNORED and not is_background(name)]


@dataclass(frozen=True)
class Shape:
    """One mark of a class. A point, a line or a tag has neither `draw` nor `box`: the class is there, unoutlined."""

    name: str
    draw: Callable[[int, int], Mask] | None = None  # given the picture's height and width
    box: Box | None = None  # in shares of the picture's width and height
    share: float = 1.0  # roughly how much of the picture it covers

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
    speaks_for: frozenset[str] | None = None
    video: str | None = None
    frame: int | None = None
    objects: Callable[[], ObjectMap | None] = lambda: None  # from a file of object numbers


@dataclass(frozen=True)
class Dataset:
    entries: Sequence[Entry]
    classes: Sequence[str] = ()  # as declared; shapes may name more
    numbered: bool = False  # masks hold the classes' numbers, so a class without an example keeps its place
    survey: int = 20_000  # how many entries' shapes can be looked through in a second or two


def shuffled(items: Sequence[Item]) -> list[Item]:
    """Always the same order for the same number of items, so that any first part is a fair sample."""
    return random.Random(0).sample(items, len(items))
