"""Labelled pictures in any layout that `fewvos fit` takes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from weakref import finalize

from fewvos.formats.dataset import Entry
from fewvos.formats.decoding import decode_entry, decode_picture
from fewvos.formats.documents import grouped
from fewvos.formats.examples import ordered_classes, speaking_for_own_classes
from fewvos.formats.readers import open_datasets
from fewvos.formats.sampling import scan
from fewvos.papers.datasets.clips import ClipDataset, LabelledClip, frames_by_class
from fewvos.records import Example, Labels, Picture


class _Entries:
    """Keeps a data set open, and an archive unpacked, for as long as any of its clips is in use."""

    def __init__(self, path: Path) -> None:
        self.path, stack = path, ExitStack()
        finalize(self, stack.close)
        datasets = stack.enter_context(open_datasets(path))
        shown = {entry: names for dataset in datasets for entry, names in scan(dataset, (), None).items()}
        shown = {entry: names for entry, names in shown.items() if not entry.is_lookalike}
        self.classes = tuple(ordered_classes(datasets, {name for names in shown.values() for name in names}, path))
        self.entries = list(speaking_for_own_classes(shown, datasets, self.classes))
        self.classes_by_entry = list(shown.values())

    def __reduce__(self) -> tuple[object, ...]:  # entries hold closures, so a spawned worker opens the files again
        return _Entries, (self.path,)


class PictureClip(LabelledClip):
    """The labelled pictures of one video or folder, or a single picture."""

    def __init__(self, name: str, source: _Entries, numbers: Sequence[int]) -> None:
        super().__init__(name, [source.entries[number].origin for number in numbers])
        self._source, self._numbers = source, numbers

    @cached_property
    def class_frames(self) -> Mapping[str, Sequence[int]]:
        return frames_by_class(sorted(self._source.classes_by_entry[number]) for number in self._numbers)

    @property
    def files(self) -> Iterable[Path]:
        pictures = (self._entry(frame).picture() for frame in range(len(self)))
        return [*self.pictures, *(picture for picture in pictures if isinstance(picture, Path))]

    def example(self, frame: int, classes: Sequence[str]) -> Example:
        """A correction loses its video and frame, which mean nothing to a task."""
        return replace(decode_entry(self._entry(frame), classes), video=None, frame=None)

    def picture(self, frame: int) -> Picture:
        return decode_picture(self._entry(frame))

    def labels(self, frame: int, classes: Sequence[str]) -> Labels:
        return self.example(frame, classes).labels

    def _entry(self, frame: int) -> Entry:
        return self._source.entries[self._numbers[frame]]


def read_labelled_pictures(path: Path) -> ClipDataset:
    """Pictures of one video or folder stay together, so that none is scored with its neighbour as an example."""
    source = _Entries(path)
    groups = grouped(range(len(source.entries)), lambda number: source.entries[number].group or number)
    notes: tuple[str, ...] = ()
    if len(groups) == 1:
        groups = {number: [number] for number in range(len(source.entries))}
        notes = ("All pictures come from one video or folder, so expect lower figures on another.",)
    clips = [
        PictureClip(f"{numbers[0]} {source.entries[numbers[0]].name}", source, numbers) for numbers in groups.values()
    ]
    return ClipDataset("pictures", source.classes, clips, notes=notes)
