"""The project's examples folder, kept in step with every edit. What is removed from it goes to the bin."""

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
from fewvos.ui.drawing import Drawing, Edit, merged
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
from fewvos.ui.label_maps import MAX_OBJECT_ID
from fewvos.ui.paths import ProjectPaths


class ExampleStore(ExampleFolder):
    def __init__(self, paths: ProjectPaths, mask_values: MaskValues | None = None) -> None:
        self._paths, self._lock = paths, threading.RLock()
        self._next = paths.private / "examples-next"
        _finish_interrupted_change(paths, self._next)
        super().__init__(paths.examples, paths.inside, mask_values)
        if not self.examples and {file.name for file in files_in(self.path)} - {plain.CLASSES_FILE, NOTES_FILE}:
            raise unsupported_layout(self.path)

    def refresh(self) -> None:
        with self._lock:
            super().refresh()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Nothing changes the folder within this block but the block itself."""
        with self._lock, self._paths.examples_lock:
            self.refresh()
            yield

    def apply(self, edit: Edit, name: str, *, size: tuple[int, int], note: Note, picture: PictureSource) -> None:
        """Merge an edit into an example, which is made if it is new, and goes if nothing is left in it."""
        with self._changing():
            known = self.examples.get(name)
            drawing = merged(known.drawing if known else Drawing(), edit)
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
        """Returns its item in the bin."""
        with self._changing():
            example = self.examples[name]
            item = self._to_bin("example", example.drawing.class_ids, [example])
            plain.remove_example(self.path, name)
            return item

    def add_class(self, name: str) -> int:
        """Returns the id of the class of this name, which may be there already."""
        with self._changing():
            if (class_id := self._id_of(name := clean_name(name))) is None:
                class_id = self.highest_class_id + 1
                self._name_classes(self.classes | {class_id: name})
            return class_id

    def rename_class(self, class_id: int, name: str) -> None:
        with self._changing():
            self._check_class(class_id)
            self._name_classes(self.classes | {class_id: clean_name(name)})

    def remove_class(self, class_id: int) -> Path:
        """Returns its item in the bin, which holds all that the examples say about it."""
        with self._changing():
            self._check_class(class_id)
            affected = [each for each in self.examples.values() if class_id in each.drawing.class_ids]
            item = self._to_bin("class", {class_id}, affected)
            self._rewrite({other: name for other, name in self.classes.items() if other != class_id}, shutil.rmtree)
            return item

    def take_in(self, source: ExampleFolder, examples: Iterable[StoredExample], *, same_ids: bool) -> None:
        """Add examples and classes from the bin or the proposals. Without `same_ids`, classes go by their names."""
        with self._changing():
            classes, id_here = dict(self.classes), {}
            for class_id, name in source.classes.items():
                known = class_id if same_ids and class_id in classes else self._id_of(name)
                id_here[class_id] = known or (class_id if same_ids else max((self.highest_class_id, *classes)) + 1)
                classes.setdefault(id_here[class_id], name)
            drawings = [(each, self._joined(each, _renumbered(each.drawing, id_here))) for each in examples]
            wanted = {*self.classes, *(class_id for _, drawing in drawings for class_id in drawing.class_ids)}
            classes = {class_id: name for class_id, name in classes.items() if class_id in wanted or not drawings}
            self._name_classes(classes)
            for example, drawing in drawings:
                known_here = self._same_picture(example)
                target = replace(known_here or example, drawing=drawing)
                copy_example(self.path, classes, target, with_picture=not known_here)

    def _same_picture(self, example: StoredExample) -> StoredExample | None:
        if example.note.video and example.note.frame is not None:
            return self.on_video(example.note.video).get(example.note.frame)
        return self.examples.get(example.name)

    def _joined(self, example: StoredExample, drawing: Drawing) -> Drawing:
        """`drawing` under what has been drawn on its picture since, which it must not contradict."""
        if not (known := self._same_picture(example)):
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

    def _name_classes(self, classes: Classes) -> None:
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
    def _changing(self) -> Iterator[None]:
        with self.held():
            if self.needs_rewrite:
                self._rewrite(self.classes, lambda old: old.rename(self._paths.new_bin_item("examples")))
                self.refresh()
            yield
            self.refresh()

    def _rewrite(self, classes: Classes, dispose: Callable[[Path], object]) -> None:
        """Renumber every mask in a copy, which then takes the folder's place."""
        old = self._paths.private / "examples-old"
        for leftover in (self._next, old):
            shutil.rmtree(leftover, ignore_errors=True)
        shutil.copytree(self.path, self._next)
        write_classes(self._next, classes, self.highest_class_id)
        for example in self.examples.values():
            if example.drawing.only(classes).class_ids:
                copy_example(self._next, classes, example, with_picture=False)
            else:
                plain.remove_example(self._next, example.name)
        self.path.rename(old)
        self._next.rename(self.path)
        dispose(old)


def _renumbered(drawing: Drawing, class_ids: dict[int, int]) -> Drawing:
    objects = (replace(each, class_id=class_ids.get(each.class_id, 0)) for each in drawing.objects)
    return Drawing(tuple(objects), tuple(class_ids[each] for each in drawing.absent))


def _finish_interrupted_change(paths: ProjectPaths, next_folder: Path) -> None:
    folder = paths.examples
    if next_folder.exists() and not folder.exists():
        next_folder.rename(folder)
    # Half of a new example makes the folder unreadable. The browser still has it, and sends it again.
    pictures, masks = plain.picture_files(folder), {path.stem: path for path in files_in(folder / "masks")}
    for name in read_notes(folder).keys() & (pictures.keys() ^ masks.keys()):
        kept, half = paths.new_bin_item("half-example"), pictures.get(name) or masks[name]
        kept.mkdir()
        half.rename(kept / half.name)
        plain.remove_example(folder, name)
