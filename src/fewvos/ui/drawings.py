"""What the user drew: the ordinary examples folder, kept in step with every stroke."""

import hashlib
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats import folder as plain
from fewvos.formats.dataset import IGNORED, is_background
from fewvos.formats.notes import Note, read_notes
from fewvos.media.labels import renumbering, spoken_after, values_in
from fewvos.media.masks import read_labels
from fewvos.media.paths import listing
from fewvos.records import MAX_CLASSES, VOID, Example, Labels, Picture
from fewvos.ui.places import Places


@dataclass(frozen=True)
class Drawing:
    name: str
    note: Note  # its `speaks_for` is never None
    shows: tuple[int, ...]  # the labels that have pixels
    size: tuple[int, int]  # height, width
    version: str  # changes whenever its mask or note does


class Drawings:
    def __init__(self, places: Places) -> None:
        self._places, self._folder = places, places.examples
        self._next = places.private / "examples-next"
        self._lock = threading.RLock()
        self._stamps: dict[Path, tuple[int, int]] | None = None
        self.classes: tuple[str, ...] = ()
        self.all: dict[str, Drawing] = {}
        self._own: set[str] = set()  # the examples whose masks are plain class numbers, as the page writes them
        self._finish_interrupted_change()
        self.refresh()
        if not self.classes and self._folder.exists() and any(listing(self._folder)[0]):
            raise FewvosError(
                f"{self._folder} is not a folder of images/ and masks/, so the page cannot save there. "
                "Rename it, or pass --save-in with another folder."
            )

    @property
    def version(self) -> str:
        """Equal versions teach the same."""
        facts = self.classes, sorted((name, drawing.version) for name, drawing in self.all.items())
        return _digest(repr(facts).encode())

    @property
    def changed_at(self) -> int:
        return max((changed for _, changed in (self._stamps or {}).values()), default=0)

    def on_frame(self, identity: str, frame: int) -> Drawing | None:
        return next(
            (each for each in self.all.values() if (each.note.video, each.note.frame) == (identity, frame)), None
        )

    def labels(self, name: str) -> Labels:
        with self._lock:
            if name in self._own:
                return read_labels(self._places.inside(self._folder / "masks" / f"{name}.png"))
            return self.example(name).labels

    def example(self, name: str) -> Example:
        with self._lock:
            return plain.read_example(self._folder, name)

    def refresh(self) -> None:
        """Take up what has changed on the disk, by the page or by hand."""
        with self._lock:
            stamps = self._file_stamps()
            if stamps == self._stamps:
                return
            touched = {path.stem for path, _ in stamps.items() ^ (self._stamps or {}).items()}
            classes, self._own = plain.read_classes(self._folder), set(read_notes(self._folder))
            drawings = {}
            for name, note in plain.list_examples(self._folder).items():
                if note.speaks_for is None:
                    note = replace(note, speaks_for=frozenset(range(1, len(classes) + 1)))
                known = self.all.get(name)
                unchanged = known and known.note == note and name not in touched
                drawings[name] = known if known and unchanged else _described(name, note, self.labels(name))
            self.classes, self.all, self._stamps = classes, drawings, stamps

    def save(self, name: str, picture: Callable[[], Picture], labels: Labels, note: Note) -> None:
        with self._changing():
            if name in self.all:
                plain.save_labels(self._folder, name, labels, note)
            else:
                example = Example(picture(), labels, name, note.speaks_for, note.video, note.frame)
                plain.save_example(self._folder, self.classes, example)

    def remove(self, name: str, *, keep_copy: bool) -> None:
        with self._changing():
            if keep_copy:
                plain.save_example(self._places.removed("example"), self.classes, self.example(name))
            plain.remove_example(self._folder, name)

    def name_classes(self, classes: Sequence[str]) -> None:
        """Rename classes or add to their end, which leaves every mask as it is."""
        if len(classes) > MAX_CLASSES:
            raise FewvosError(f"There can be {MAX_CLASSES} classes at most. Remove one first.")
        for name in classes:
            if name not in self.classes and (is_background(name) or name == IGNORED):
                raise FewvosError(f"{name!r} stands for the pixels of no class. Choose another name.")
        with self._changing():
            plain.write_classes(self._folder, classes)

    def remove_class(self, name: str) -> None:
        with self._changing():
            self._rewrite([other for other in self.classes if other != name])

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._places.examples_lock(), self._lock:
            self.refresh()
            if self.all.keys() - self._own:
                # Masks from elsewhere must not come to mean something else when a class is added beside them.
                self._rewrite(self.classes)
                self.refresh()
            yield
            self.refresh()

    def _rewrite(self, classes: Sequence[str]) -> None:
        """Renumber every mask in a copy, which then takes the folder's place. The old folder is kept."""
        table = renumbering(self.classes, classes)
        shutil.rmtree(self._next, ignore_errors=True)
        shutil.copytree(self._folder, self._next)
        plain.write_classes(self._next, classes)
        for name, drawing in self.all.items():
            if spoken := spoken_after(table, drawing.note.speaks_for or ()):
                plain.save_labels(self._next, name, table[self.labels(name)], replace(drawing.note, speaks_for=spoken))
            else:
                plain.remove_example(self._next, name)
        self._folder.rename(self._places.removed("examples"))
        self._next.rename(self._folder)

    def _finish_interrupted_change(self) -> None:
        if self._next.exists() and not self._folder.exists():
            self._next.rename(self._folder)
        # Half of a new example makes the folder unreadable. The browser still has it, and sends it again.
        pictured = plain.list_examples(self._folder)
        for name in read_notes(self._folder):
            masked = any(path.stem == name for path in self._files("masks"))
            if masked != (name in pictured):
                kept = self._places.removed("half-example")
                kept.mkdir()
                for path in (path for path in self._files("masks" if masked else "images") if path.stem == name):
                    path.rename(kept / path.name)

    def _files(self, part: str) -> list[Path]:
        return listing(self._folder / part)[0] if (self._folder / part).is_dir() else []

    def _file_stamps(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for path in (path for part in ("", "images", "masks") for path in self._files(part)):
            with suppress(FileNotFoundError):
                status = path.lstat()
                stamps[path] = status.st_ino, status.st_mtime_ns
                if stamps[path] != (self._stamps or {}).get(path):
                    self._places.inside(path)
        return stamps


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _described(name: str, note: Note, labels: Labels) -> Drawing:
    shows = tuple(label for label in values_in(labels) if 0 < label < VOID)
    return Drawing(
        name,
        note,
        shows,
        (labels.shape[0], labels.shape[1]),
        _digest(labels.tobytes() + bytes(sorted(note.speaks_for or ()))),
    )
