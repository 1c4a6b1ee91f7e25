"""Where and how a writer writes. Every format is a module with `write(target, clips)`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

Shapes = Literal["masks", "polygons", "boxes"]


class MissingInput(NamedTuple):
    """A file that was given to `fewvos segment`, and has no results that can be read."""

    name: str
    source: Path | None
    status: str
    reason: str


@dataclass(frozen=True)
class Target:
    root: Path  # an empty folder
    file_name: str | None  # where the user named a file, not a folder
    classes: Sequence[str]
    shapes: Shapes | None  # None: the format's default
    pictures: bool
    gap: float | None  # seconds without a sighting that end an event; None: the default
    missing: Sequence[MissingInput]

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
