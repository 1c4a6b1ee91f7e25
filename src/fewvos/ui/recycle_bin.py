"""The bin, from which examples, photographs and classes are restored. Each item is a folder named TIME-KIND."""

import re
import shutil
from pathlib import Path
from typing import Any

from fewvos.errors import FewvosError
from fewvos.files import free_path
from fewvos.formats import folder as plain
from fewvos.formats.notes import read_class_ids
from fewvos.media.images import read_picture
from fewvos.media.paths import is_picture
from fewvos.ui.example_folder import ExampleFolder, files_in
from fewvos.ui.example_store import ExampleStore
from fewvos.ui.paths import ProjectPaths, json_safe
from fewvos.ui.previews import encode_jpeg

_ITEM = re.compile(r"(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)\d\d-(example|photo|class)(?:-\d+)?")
_FRAME_NAME = re.compile(r"-[0-9a-f]{8}-0*(\d+)$")  # the end of a frame's example's name


def items(paths: ProjectPaths) -> dict[str, Path]:
    """The items by name, newest first."""
    found = (path for path in paths.bin.glob("*") if _ITEM.fullmatch(path.name) and files_in(path))
    return {path.name: paths.check_inside(path) for path in sorted(found, reverse=True)}


def describe(item: Path) -> dict[str, Any]:
    match = _ITEM.fullmatch(item.name)
    assert match
    *timestamp, kind = match.groups()
    pictures = [each.stem for each in files_in(item if kind == "photo" else item / "images")]
    title = plain.read_classes(item)[0] if kind == "class" else _FRAME_NAME.sub(r", frame \1", "".join(pictures[:1]))
    removed = "{}-{}-{} {}:{}".format(*timestamp)
    return {"name": item.name, "kind": kind, "title": json_safe(title), "pictures": len(pictures), "removed": removed}


def picture_names(paths: ProjectPaths) -> set[str]:
    """The names of the pictures in the bin. A new photograph avoids them, so that restoring never collides."""
    folders = (folder for item in items(paths).values() for folder in (item, item / "images"))
    return {file.stem for folder in folders for file in files_in(folder)}


def remove_picture(paths: ProjectPaths, store: ExampleStore, name: str) -> Path:
    """Move an example, or a photograph that is not drawn on, to the bin."""
    with store.locked():
        photo = paths.photo_files().get(name)
        if name in store.examples:
            item = store.remove_example(name)
            if photo:
                photo.unlink()  # the example has its own copy
        elif photo:
            item = paths.new_bin_item("photo")
            item.mkdir()
            photo.rename(item / photo.name)
        else:
            raise FewvosError(f"There is no example named {name!r}. It may be in the bin already.")
        return item


def restore(paths: ProjectPaths, store: ExampleStore, name: str) -> None:
    with store.locked():
        item = _find_item(paths, name)
        if describe(item)["kind"] == "photo":
            paths.photos.mkdir(exist_ok=True)
            for photo in files_in(item):
                photo.rename(free_path(paths.photos / photo.name))
        else:
            source = ExampleFolder(item, paths.check_inside)
            store.import_examples(source, source.examples.values(), same_ids=bool(read_class_ids(item).ids))
        shutil.rmtree(item)


def _find_item(paths: ProjectPaths, name: str) -> Path:
    if not (item := items(paths).get(name)):
        raise FewvosError("That is no longer in the bin. It may have been restored already.")
    return item


def thumbnail(paths: ProjectPaths, name: str) -> bytes:
    item = _find_item(paths, name)
    if not (pictures := [file for file in (*files_in(item / "images"), *files_in(item)) if is_picture(file)]):
        raise FewvosError("That item of the bin has no picture.")
    return encode_jpeg(read_picture(paths.check_inside(pictures[0])))
