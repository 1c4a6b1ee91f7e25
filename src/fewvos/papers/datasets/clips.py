"""Labelled clips and data sets of them, which every reader returns. Frames are decoded on demand."""

import hashlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.images import read_picture
from fewvos.records import Example, Labels, Picture
from fewvos.text import folded

MIN_PIXELS = 2048  # PASCAL-5i's rule for when a class counts as being in a photograph


class LabelledClip(ABC):
    """A labelled video, or a photograph as a video of one frame."""

    def __init__(self, name: str, pictures: Sequence[Path]) -> None:
        self.name, self.pictures = name, pictures

    def __len__(self) -> int:
        return len(self.pictures)

    @property
    @abstractmethod
    def class_frames(self) -> Mapping[str, Sequence[int]]:
        """The frames that show each of its classes."""

    @property
    @abstractmethod
    def files(self) -> Iterable[Path]:
        """All that it is read from."""

    @abstractmethod
    def labels(self, frame: int, classes: Sequence[str]) -> Labels:
        """Label 1 is `classes[0]`. Any other class is background."""

    def picture(self, frame: int) -> Picture:
        return read_picture(self.pictures[frame])

    def example(self, frame: int, classes: Sequence[str]) -> Example:
        picture, labels = self.picture(frame), self.labels(frame, classes)
        self.check_size(frame, picture.shape, labels)
        return Example(picture, labels, f"{self.name} {frame}")

    def check_size(self, frame: int, shape: tuple[int, ...], labels: Labels) -> None:
        if shape[:2] != labels.shape:
            raise FewvosError(
                f"{self.pictures[frame]} is {shape[1]}x{shape[0]}, but its annotation is for "
                f"{labels.shape[1]}x{labels.shape[0]}. Use the picture that was labelled."
            )


@dataclass(frozen=True, eq=False)
class ClipDataset:
    """A data set. If it has the papers' folds, `folds` holds the novel classes of each, from fold 1."""

    kind: str
    classes: tuple[str, ...]
    clips: Sequence[LabelledClip]
    folds: tuple[tuple[str, ...], ...] = ()
    notes: tuple[str, ...] = ()  # how it differs from the published set

    @cached_property
    def clips_by_class(self) -> Mapping[str, Sequence[LabelledClip]]:
        """The clips that show each class."""
        found: dict[str, list[LabelledClip]] = {name: [] for name in self.classes}
        for clip in self.clips:
            for name in clip.class_frames:
                found[name].append(clip)
        return found

    @property
    def has_videos(self) -> bool:
        return any(len(clip) > 1 for clip in self.clips)


def frames_by_class(classes_by_frame: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    shown = defaultdict(list)
    for frame, names in enumerate(classes_by_frame):
        for name in dict.fromkeys(names):
            shown[name].append(frame)
    return dict(shown)


def first_existing(what: str, *candidates: Path) -> Path:
    for path in candidates:
        if path.exists():
            return path
    raise FewvosError(f"{candidates[0]} is missing. Put {what} there.")


def require_files(files: Iterable[Path], what: str) -> None:
    """Find out now, and not hours into a run, that a data set is incomplete."""
    if missing := [file for file in files if not file.is_file()]:
        more = f", as are {len(missing) - 1:,} more files" if len(missing) > 1 else ""
        raise FewvosError(f"{missing[0]} is missing{more}. Unpack all of {what}.")


def fingerprint(files: Iterable[Path]) -> str:
    """Changes when one of the files does."""
    changes = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return hashlib.sha256(repr(changes).encode()).hexdigest()


def size_note(what: str, found: int, published: int) -> tuple[str, ...]:
    return (
        () if found == published else (f"This is not the published set: it has {found:,} {what}, not {published:,}.",)
    )


def match_names(wanted: Sequence[str], present: Iterable[str], what: str) -> list[str]:
    """The names that are meant, whatever their case, and with spaces for underscores."""
    known = {folded(name).replace("_", " "): name for name in present}
    for name in wanted:
        if folded(name).replace("_", " ") not in known:
            raise FewvosError(f"There is no {what} {name!r} here; choose from {', '.join(list(known.values())[:80])}.")
    return list(dict.fromkeys(known[folded(name).replace("_", " ")] for name in wanted))
