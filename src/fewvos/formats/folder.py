"""Editing the plain examples folder: images/, masks/, objects/, classes.txt and examples.json."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.file_names import UniqueNames, portable_name
from fewvos.files import replacing
from fewvos.formats import mask_folders
from fewvos.formats.class_files import read_names
from fewvos.formats.dataset import Dataset
from fewvos.formats.decoding import decode_entry
from fewvos.formats.documents import Location, read_lines
from fewvos.formats.notes import Note, read_notes, write_notes
from fewvos.media.images import write_picture
from fewvos.media.labels import renumbering, spoken_after
from fewvos.media.masks import write_labels, write_objects
from fewvos.media.paths import is_picture, listing
from fewvos.records import MAX_CLASSES, Example, ExampleSet, Labels, ObjectMap, Picture
from fewvos.text import one_line

CLASSES_FILE = "classes.txt"
_MAX_NAME_LENGTH = 60  # characters, of up to 4 bytes each


def read_classes(folder: Path) -> tuple[str, ...]:
    """Empty where the folder has neither classes nor examples yet."""
    if dataset := _dataset(folder):
        return tuple(dataset.classes)
    return read_names(folder / CLASSES_FILE).lines[1:] if (folder / CLASSES_FILE).exists() else ()


def write_classes(folder: Path, classes: Sequence[str]) -> None:
    lines = ["background", *map(one_line, classes)]
    if not all(lines) or len(set(lines)) < len(lines):
        raise FewvosError(f"The classes {list(classes)} need a name each, other than background. Rename one.")
    with replacing(folder / CLASSES_FILE) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def list_examples(folder: Path) -> dict[str, Note]:
    """Each example's name and note, without decoding anything."""
    notes = read_notes(folder)
    return {name: notes.get(name, Note()) for name in picture_files(folder)}


def read_example(folder: Path, name: str) -> Example:
    dataset = _dataset(folder)
    entry = next((entry for entry in dataset.entries if entry.name == name), None) if dataset else None
    if dataset is None or entry is None:
        raise FewvosError(f"{folder} has no example named {name!r}. Choose one of those in its images folder.")
    return decode_entry(entry, dataset.classes)


def write_examples(folder: Path | str, examples: ExampleSet, *, model_labelled: bool = False) -> list[str]:
    """Add the examples to a folder with images/, masks/ and objects/, and return the names that they got there.

    Nothing is replaced: a name that is taken gets a number. Classes that the folder lacks are added after its own.

    Raises:
        FewvosError: If a class would have to be added to a `classes.txt` in another form than fewvos writes.
    """
    folder = Path(folder)
    own = read_classes(folder) if folder.is_dir() else ()
    classes = list(dict.fromkeys([*own, *examples.classes]))
    if len(classes) > MAX_CLASSES:
        raise FewvosError(f"{folder} would have over {MAX_CLASSES} classes. Choose another folder.")
    listed = folder / CLASSES_FILE
    if not listed.exists() or len(classes) > len(own):
        if listed.exists() and read_lines(listed) != ["background", *own]:
            raise FewvosError(f"{listed} does not list {classes[-1]!r}. Add it there, or choose another folder.")
        write_classes(folder, classes)
    numbers = renumbering(examples.classes, classes)
    unique = UniqueNames(file.stem for part in ("images", "masks", "objects") for file in _pictures(folder / part))
    names = []
    for example in examples.examples:
        stem = one_line(example.name).replace("/", "-")[:_MAX_NAME_LENGTH].strip(". ")
        names.append(name := unique.take(portable_name(stem) or "example"))
        spoken = example.speaks_for
        if spoken is None and len(classes) > len(examples.classes):
            spoken = frozenset(range(1, len(examples.classes) + 1))
        renamed = replace(
            example, name=name, labels=numbers[example.labels], speaks_for=spoken and spoken_after(numbers, spoken)
        )
        _save(folder, renamed, model_labelled)
    return names


def save_example(folder: Path, classes: Sequence[str], example: Example, *, model_labelled: bool = False) -> str:
    """Add an example, or replace the one of its name. Returns the name, which is made up if it has none."""
    if not example.name:
        taken = list_examples(folder)
        example = replace(
            example, name=next(n for k in range(len(taken) + 1) if (n := f"example-{k + 1}") not in taken)
        )
    _check_name(example.name)
    write_classes(folder, classes)
    _save(folder, example, model_labelled)
    return example.name


def _save(folder: Path, example: Example, model_labelled: bool) -> None:
    name = example.name
    if example.image.shape[:2] != example.labels.shape:
        raise FewvosError(f"The mask of {name!r} is not the size of its picture. Make them one size.")
    note = Note(example.speaks_for, example.video, example.frame, example.group, model_labelled=model_labelled)
    with saving_picture(folder, name, example.image):
        save_labels(folder, name, example.labels, note, example.objects)


@contextmanager
def saving_picture(folder: Path, name: str, picture: Picture) -> Iterator[None]:
    """The picture is put in place after the block, which saves its mask: without one the folder cannot be read."""
    _check_name(name)
    image = folder / "images" / f"{name}.png"
    older = [file for file in _pictures(image.parent) if file.stem == name]
    with replacing(image) as draft:
        write_picture(draft, picture)
        yield
    _remove_others(older, image)


def save_labels(folder: Path, name: str, labels: Labels, note: Note, objects: ObjectMap | None = None) -> None:
    """Replace an example's mask, objects and note, and leave its picture as it is."""
    _check_name(name)
    # The note comes first: without it, a correction would be read as a plain example.
    write_notes(folder, read_notes(folder) | {name: note})
    mask, older = folder / "masks" / f"{name}.png", _masks_of(folder, name)
    with replacing(mask) as draft:
        write_labels(draft, labels)
    _remove_others(older, mask)
    if objects is None:
        objects_file(folder, name).unlink(missing_ok=True)
    else:
        with replacing(objects_file(folder, name)) as draft:
            write_objects(draft, objects)


def objects_file(folder: Path, name: str) -> Path:
    return folder / "objects" / f"{name}.png"


def picture_files(folder: Path) -> dict[str, Path]:
    """By the examples' names."""
    return {image.stem: image for image in _pictures(folder / "images")}


def remove_example(folder: Path, name: str) -> None:
    objects_file(folder, name).unlink(missing_ok=True)
    for file in _masks_of(folder, name) + [file for file in _pictures(folder / "images") if file.stem == name]:
        file.unlink()
    notes = read_notes(folder)
    if notes.pop(name, None):
        write_notes(folder, notes)


def _dataset(folder: Path) -> Dataset | None:
    return next(iter(mask_folders.read(Location(folder))), None)


def _pictures(folder: Path) -> list[Path]:
    return [file for file in listing(folder)[0] if is_picture(file)] if folder.is_dir() else []


def _masks_of(folder: Path, name: str) -> list[Path]:
    """Also one that a user saved as x_mask.png, unless that is another example's own."""
    others = {image.stem for image in _pictures(folder / "images")} - {name}
    masks = [mask for mask in _pictures(folder / "masks") if mask.stem not in others]
    return [mask for mask in masks if mask.stem == name or mask_folders.is_mask_of(mask, name)]


def _remove_others(files: list[Path], kept: Path) -> None:
    for file in files:
        if not file.samefile(kept):
            file.unlink()


def _check_name(name: str) -> None:
    if not name or name.startswith(".") or any(character in "/\\" or character < " " for character in name):
        raise FewvosError(f"An example cannot be named {name!r}. Choose a name that a file can have.")
