"""Reads and writes a plain examples folder as drawings. Bin items and proposals use the same layout."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.formats import MaskValues, mask_folders, read_examples
from fewvos.formats import folder as plain
from fewvos.formats.dataset import Entry
from fewvos.formats.decoding import decode_entry
from fewvos.formats.documents import Location, reading
from fewvos.formats.notes import ClassIds, Note, read_class_ids, read_notes, write_class_ids
from fewvos.media.masks import read_labels, read_objects
from fewvos.media.paths import listing
from fewvos.records import ExampleSet, Picture
from fewvos.ui.drawing import Drawing, from_label_maps, to_label_maps

Classes = dict[int, str]  # names by their stable ids, in the order of the labels
PictureSource = Path | Callable[[], Picture]  # a file is copied as it is


@dataclass(frozen=True)
class StoredExample:
    name: str
    note: Note
    drawing: Drawing
    size: tuple[int, int]  # height, width
    picture: Path
    picture_digest: str
    has_objects: bool  # if not, each connected component is shown as an object
    version: str  # a hash of everything that a fit reads from it


class ExampleFolder:
    def __init__(
        self, path: Path, check_file: Callable[[Path], object] = lambda _: None, mask_values: MaskValues | None = None
    ) -> None:
        self.path, self._check_file, self._given_mask_values = path, check_file, mask_values
        self._mask_values = mask_values  # None once every mask is the page's own
        self.classes: Classes = {}
        self.highest_class_id = 0
        self.examples: dict[str, StoredExample] = {}
        self.needs_rewrite = False  # some mask has no `speaks_for`, so a new class would count as absent from it
        self._stamps: dict[Path, tuple[int, int]] | None = None
        self.refresh()

    @property
    def version(self) -> str:
        """A hash of everything that a fit reads from the folder."""
        return _digest(self.classes, sorted((name, each.version) for name, each in self.examples.items()))

    def on_video(self, identity: str) -> dict[int, StoredExample]:
        """The corrections of a video, by frame."""
        examples = (each for each in self.examples.values() if each.note.video == identity)
        return {each.note.frame: each for each in examples if each.note.frame is not None}

    def read_example_set(self) -> ExampleSet:
        """Decode the folder as `fewvos fit` does."""
        return read_examples(self.path, mask_values=self._mask_values)

    def refresh(self) -> None:
        """Reload the files that have changed, whether the page or another program wrote them."""
        stamps = self._file_stamps()
        if stamps == self._stamps:
            return
        touched = {path for path, _ in stamps.items() ^ (self._stamps or {}).items()}
        touched_names = {path.stem for path in touched}
        notes, pictures = read_notes(self.path), plain.picture_files(self.path)
        self._mask_values = self._given_mask_values if pictures.keys() - notes.keys() else None
        dataset = next(iter(mask_folders.read(Location(self.path, mask_values=self._mask_values))), None)
        entries = {entry.name: entry for entry in dataset.entries} if dataset else {}
        nested = any(entry.origin.parent.parent != self.path for entry in entries.values())
        if nested or pictures.keys() - entries.keys():  # a stack's entries are named after its pages
            raise unsupported_layout(self.path)
        names = dataset.classes if dataset else plain.read_classes(self.path)
        class_ids = read_class_ids(self.path).for_count(len(names))
        classes = dict(zip(class_ids.ids, names, strict=True))
        examples = {}
        for name, picture in pictures.items():
            known, note = self.examples.get(name), notes.get(name)
            if known and known.note == note and name not in touched_names and list(classes) == list(self.classes):
                examples[name] = known
            else:
                digest = known.picture_digest if known and picture not in touched else _digest(picture.read_bytes())
                examples[name] = self._read(entries[name], note, classes, picture, digest)
        self.classes, self.highest_class_id, self.examples, self._stamps = classes, class_ids.highest, examples, stamps
        self.needs_rewrite = any(each.note.speaks_for is None for each in examples.values())

    def _read(
        self, entry: Entry, note: Note | None, classes: Classes, picture: Path, picture_digest: str
    ) -> StoredExample:
        name = entry.name
        mask, objects_file = self.path / "masks" / f"{name}.png", plain.objects_file(self.path, name)
        if note:
            labels, objects = read_labels(mask), read_objects(objects_file) if objects_file.exists() else None
        else:  # a mask from another tool
            example = decode_entry(entry, list(classes.values()))
            labels, objects, note = example.labels, example.objects, Note()
        with reading(mask):
            drawing = from_label_maps(labels, objects, note, list(classes))
        version = _digest(drawing, picture_digest, note.video, note.frame)
        size = labels.shape[0], labels.shape[1]
        return StoredExample(name, note, drawing, size, picture, picture_digest, objects is not None, version)

    def _file_stamps(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for path in (path for part in ("", "images", "masks", "objects") for path in files_in(self.path / part)):
            with suppress(FileNotFoundError):
                status = path.lstat()
                stamps[path] = status.st_ino, status.st_mtime_ns
                if stamps[path] != (self._stamps or {}).get(path):
                    self._check_file(path)
        return stamps


def unsupported_layout(folder: Path) -> FewvosError:
    return FewvosError(
        f"{folder} is not a flat folder of images/ and masks/, so the page cannot save there. "
        "Rename it, or pass --save-in with another folder."
    )


def files_in(folder: Path) -> list[Path]:
    return listing(folder)[0] if folder.is_dir() else []


def write_classes(folder: Path, classes: Classes, highest_id: int) -> None:
    # The ids come first: one too many is ignored, where a name without its id would get a new one.
    write_class_ids(folder, ClassIds(tuple(classes), max((highest_id, *classes))))
    plain.write_classes(folder, list(classes.values()))


def write_drawing(
    folder: Path,
    classes: Classes,
    name: str,
    drawing: Drawing,
    *,
    size: tuple[int, int],
    note: Note,
    picture: PictureSource | None = None,
    with_objects: bool = True,
) -> None:
    """Save a drawing as an example. `picture` is needed only if the folder does not have it yet."""
    labels, objects, note = to_label_maps(drawing, list(classes), size, note)

    def write_masks() -> None:
        plain.save_labels(folder, name, labels, note, objects if with_objects else None)

    if picture is None:
        write_masks()
    elif isinstance(picture, Path):
        with replacing(folder / "images" / f"{name}{picture.suffix}") as draft:
            shutil.copyfile(picture, draft)
            write_masks()
    else:
        with plain.saving_picture(folder, name, picture()):
            write_masks()


def copy_example(folder: Path, classes: Classes, example: StoredExample, *, with_picture: bool = True) -> None:
    """Copy an example into another folder, keeping only these classes."""
    write_drawing(
        folder,
        classes,
        example.name,
        example.drawing,
        size=example.size,
        note=example.note,
        picture=example.picture if with_picture else None,
        # Without its map of objects, a mask of nothing but 0 and void would be read as a look-alike of version 1.
        with_objects=example.has_objects or not example.drawing.only(classes).present,
    )


def _digest(*parts: object) -> str:
    sha256 = hashlib.sha256()
    for part in parts:
        sha256.update(part if isinstance(part, bytes) else repr(part).encode())
    return sha256.hexdigest()[:16]
