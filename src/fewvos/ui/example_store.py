"""The project's examples folder: locked, crash-safe changes to its examples and classes."""

import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.formats import MaskValues
from fewvos.formats import folder as plain
from fewvos.formats.dataset import IGNORED, is_background
from fewvos.formats.documents import clean_name
from fewvos.formats.notes import NOTES_FILE, Note, read_notes
from fewvos.records import MAX_CLASSES
from fewvos.ui.drawing import MAX_OBJECT_ID, Drawing, Edit, merge_edit
from fewvos.ui.example_folder import (
    Classes,
    ExampleFolder,
    PictureSource,
    StoredExample,
    copy_example,
    files_in,
    unsupported_layout,
    write_classes,
    write_drawing,
)
from fewvos.ui.paths import ProjectPaths


class ExampleStore(ExampleFolder):
    def __init__(self, paths: ProjectPaths, mask_values: MaskValues | None = None) -> None:
        self._paths, self._lock = paths, threading.RLock()
        self._staging = paths.private / "examples-next"
        _recover_from_crash(paths, self._staging)
        super().__init__(paths.examples, paths.check_inside, mask_values)
        if not self.examples and {file.name for file in files_in(self.path)} - {plain.CLASSES_FILE, NOTES_FILE}:
            raise unsupported_layout(self.path)

    def refresh(self) -> None:
        with self._lock:
            super().refresh()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder exclusively, against other threads and the worker process."""
        with self._lock, self._paths.examples_lock:
            self.refresh()
            yield

    def apply(self, edit: Edit, name: str, *, size: tuple[int, int], note: Note, picture: PictureSource) -> None:
        """Merge an edit into an example, creating it if it is new and deleting it if it becomes empty."""
        with self._transaction():
            known = self.examples.get(name)
            drawing = merge_edit(known.drawing if known else Drawing(), edit)
            if not edit.undo and drawing.class_ids - self.classes.keys():
                raise FewvosError("Its class has been removed. Restore the class from the bin, and it is saved.")
            if drawing.only(self.classes).class_ids:
                note = replace(known.note, model_labelled=False) if known else note
                source = None if known else picture
                write_drawing(self.path, self.classes, name, drawing, size=size, note=note, picture=source)
            elif known:
                if note.video is None and name not in self._paths.photo_files():  # it may be the only copy
                    with replacing(self._paths.photos / known.picture.name) as draft:
                        shutil.copyfile(known.picture, draft)
                plain.remove_example(self.path, name)

    def remove_example(self, name: str) -> Path:
        """Move an example to the bin, and return its item there."""
        with self._transaction():
            example = self.examples[name]
            item = self._to_bin("example", example.drawing.class_ids, [example])
            plain.remove_example(self.path, name)
            return item

    def add_class(self, name: str) -> int:
        """Return the id of the class with this name, adding the class if it is new."""
        with self._transaction():
            if (class_id := self._id_of(name := clean_name(name))) is None:
                class_id = self.highest_class_id + 1
                self._write_classes(self.classes | {class_id: name})
            return class_id

    def rename_class(self, class_id: int, name: str) -> None:
        with self._transaction():
            self._check_class(class_id)
            self._write_classes(self.classes | {class_id: clean_name(name)})

    def remove_class(self, class_id: int) -> Path:
        """Move a class and its objects in every example to the bin, and return its item there."""
        with self._transaction():
            self._check_class(class_id)
            affected = [each for each in self.examples.values() if class_id in each.drawing.class_ids]
            item = self._to_bin("class", {class_id}, affected)
            self._rewrite({other: name for other, name in self.classes.items() if other != class_id}, shutil.rmtree)
            return item

    def import_examples(self, source: ExampleFolder, examples: Iterable[StoredExample], *, same_ids: bool) -> None:
        """Add examples and classes from the bin or the proposals. Without `same_ids`, classes go by their names."""
        with self._transaction():
            classes, local_ids = dict(self.classes), {}
            for class_id, name in source.classes.items():
                known = class_id if same_ids and class_id in classes else self._id_of(name)
                local_ids[class_id] = known or (class_id if same_ids else max((self.highest_class_id, *classes)) + 1)
                classes.setdefault(local_ids[class_id], name)
            drawings = [(each, self._combine(each, _with_class_ids(each.drawing, local_ids))) for each in examples]
            wanted = {*self.classes, *(class_id for _, drawing in drawings for class_id in drawing.class_ids)}
            classes = {class_id: name for class_id, name in classes.items() if class_id in wanted or not drawings}
            self._write_classes(classes)
            for example, drawing in drawings:
                known_here = self._example_of_same_picture(example)
                target = replace(known_here or example, drawing=drawing)
                copy_example(self.path, classes, target, with_picture=not known_here)

    def _example_of_same_picture(self, example: StoredExample) -> StoredExample | None:
        if example.note.video and example.note.frame is not None:
            return self.on_video(example.note.video).get(example.note.frame)
        return self.examples.get(example.name)

    def _combine(self, example: StoredExample, drawing: Drawing) -> Drawing:
        """Combine an imported drawing with the one that its picture has now. Raises if both label a class."""
        if not (known := self._example_of_same_picture(example)):
            return drawing
        another_photo = not known.note.video and known.picture_digest != example.picture_digest
        if another_photo or known.drawing.labelled & drawing.labelled:
            raise FewvosError(f"{known.name} has been drawn on since. Remove that example first, then try again.")
        used = {each.id for each in known.drawing.objects} - {0}
        taken = used | {each.id for each in drawing.objects}
        free = (object_id for object_id in range(1, MAX_OBJECT_ID + 1) if object_id not in taken)
        objects = (replace(each, id=next(free)) if each.id in used else each for each in drawing.objects)
        return Drawing((*objects, *known.drawing.objects), (*drawing.absent, *known.drawing.absent))

    def _id_of(self, name: str) -> int | None:
        return next((class_id for class_id, each in self.classes.items() if each == name), None)

    def _check_class(self, class_id: int) -> None:
        if class_id not in self.classes:
            raise FewvosError("That class has been removed. It is in the bin.")

    def _write_classes(self, classes: Classes) -> None:
        """Rename classes or add to their end, which leaves every mask as it is."""
        if len(classes) > MAX_CLASSES:
            raise FewvosError(f"There can be {MAX_CLASSES} classes at most. Remove one first.")
        for name in classes.values():
            if name not in self.classes.values() and (is_background(name) or name == IGNORED):
                raise FewvosError(f"{name!r} stands for the pixels of no class. Choose another name.")
        write_classes(self.path, classes, self.highest_class_id)

    def _to_bin(self, kind: str, class_ids: set[int], examples: list[StoredExample]) -> Path:
        classes = {class_id: name for class_id, name in self.classes.items() if class_id in class_ids}
        item = self._paths.new_bin_item(kind)
        for example in examples:
            copy_example(item, classes, example)
        write_classes(item, classes, 0)
        return item

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.locked():
            if self.needs_rewrite:
                self._rewrite(self.classes, lambda old: old.rename(self._paths.new_bin_item("examples")))
                self.refresh()
            yield
            self.refresh()

    def _rewrite(self, classes: Classes, dispose: Callable[[Path], object]) -> None:
        """Renumber every mask in a staging copy, then swap it in. `dispose` gets the old folder."""
        old = self._paths.private / "examples-old"
        for leftover in (self._staging, old):
            shutil.rmtree(leftover, ignore_errors=True)
        shutil.copytree(self.path, self._staging)
        write_classes(self._staging, classes, self.highest_class_id)
        for example in self.examples.values():
            if example.drawing.only(classes).class_ids:
                copy_example(self._staging, classes, example, with_picture=False)
            else:
                plain.remove_example(self._staging, example.name)
        self.path.rename(old)
        self._staging.rename(self.path)
        dispose(old)


def _with_class_ids(drawing: Drawing, class_ids: dict[int, int]) -> Drawing:
    objects = (replace(each, class_id=class_ids.get(each.class_id, 0)) for each in drawing.objects)
    return Drawing(tuple(objects), tuple(class_ids[each] for each in drawing.absent))


def _recover_from_crash(paths: ProjectPaths, staging: Path) -> None:
    folder = paths.examples
    if staging.exists() and not folder.exists():
        staging.rename(folder)
    # Half of a new example makes the folder unreadable. The browser still has it, and sends it again.
    pictures, masks = plain.picture_files(folder), {path.stem: path for path in files_in(folder / "masks")}
    for name in read_notes(folder).keys() & (pictures.keys() ^ masks.keys()):
        kept, half = paths.new_bin_item("half-example"), pictures.get(name) or masks[name]
        kept.mkdir()
        half.rename(kept / half.name)
        plain.remove_example(folder, name)
