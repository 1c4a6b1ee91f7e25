"""What every format's writer is given: `write(target, clips)`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from fewvos.records import Labels

Shapes = Literal["masks", "polygons", "boxes"]
Split = Literal["train", "val"]


class Instance(NamedTuple):
    """One object in one frame."""

    label: int
    left: int
    top: int
    crop: NDArray[np.bool_]  # cut to the object's box
    area: int
    score: float = 1.0  # its class's presence in the frame
    track: int = 0  # counts from 1 in each video

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, width and height."""
        return self.left, self.top, self.crop.shape[1], self.crop.shape[0]


@dataclass(frozen=True, eq=False)
class Labelled:
    """One frame of results."""

    index: int
    seconds: float
    stem: str | None  # its file's, in a folder of frames
    name: str  # safe as a file's stem, and different for every frame of the export
    labels: Labels
    instances: Sequence[Instance]
    save_picture: Callable[[Path], None]  # does nothing in an export without pictures


@dataclass(frozen=True, eq=False)
class Clip:
    """One video's results. Its frames are read as they are asked for, once."""

    name: str
    slug: str  # the name made safe for a file
    width: int
    height: int
    split: Split
    has_stems: bool  # whether it is a folder of frames or a photograph
    frames: Iterator[Labelled]


@dataclass(frozen=True)
class Target:
    root: Path  # an empty folder
    classes: Sequence[str]
    shapes: Shapes = "masks"
    file_name: str | None = None  # of the annotation file, where the user named one

    @property
    def pictures_beside(self) -> str:
        """The folder for the frames of an annotation file that the user named."""
        return f"{Path(self.file_name or '').stem}_images"

    def path(self, *parts: str) -> Path:
        """A path under the root, with its folder made."""
        path = self.root.joinpath(*parts)
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True)
        return path

    def open(self, *parts: str) -> TextIO:
        return self.path(*parts).open("w", encoding="utf-8", newline="\n")


def by_split(clips: Sequence[Clip]) -> dict[Split, list[Clip]]:
    return {split: [clip for clip in clips if clip.split == split] for split in sorted({c.split for c in clips})}
