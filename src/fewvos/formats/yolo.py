"""YOLO: a text file for each picture, a row for each polygon or box, and the names in a YAML file."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import shapes
from fewvos.formats.class_files import yaml_names
from fewvos.formats.dataset import MAX_SCANNED_FILES, Dataset, Entry, Shape
from fewvos.formats.documents import (
    Location,
    as_uploaded,
    folder_of,
    read_lines,
    read_text,
    read_yaml,
    reading,
    without_upload_prefix,
)
from fewvos.text import folded

_NAME_LISTS = ("classes.txt", "obj.names")  # from LabelImg, Label Studio and Darknet, with no line for the background
_MAX_COORDINATE = 2  # augmented sets stray a little outside 0..1; pixel coordinates stray much more


def read(location: Location) -> list[Dataset]:
    """The YAML's own paths are not followed: they are mostly those of another machine."""
    if not location.path.is_dir():
        return []
    pairs = list(_pairs(location))
    # A text file beside a picture may as well be its caption.
    if not any(_is_rows(file) for file, _ in pairs[:MAX_SCANNED_FILES]):
        return []
    names = _names(location)
    entries = [_entry(file, picture, names, location) for file, picture in pairs]
    unlabelled = max(len(location.pictures) - len(entries), 0)
    return [Dataset(entries, list(names.values()), scan_limit=MAX_SCANNED_FILES, unlabelled=unlabelled)]


def _pairs(location: Location) -> Iterator[tuple[Path, Path]]:
    """Each text file with the picture of the same name in the same split."""

    def key(file: Path, stem: str) -> tuple[str | None, str]:
        return folder_of(location.name_of(file)) if file.is_relative_to(location.root) else None, stem

    files = location.files(".txt")
    pictures = {key(file, folded(file.stem)): file for file in location.pictures} if files else {}
    renamed = {key(file, as_uploaded(file.stem)): file for file in pictures.values()}
    for file in files:
        original = as_uploaded(without_upload_prefix(file.stem))
        if picture := pictures.get(key(file, folded(file.stem))) or (
            original != folded(file.stem) and renamed.get(key(file, original))
        ):
            yield file, picture


def _is_rows(file: Path) -> bool:
    return read_text(file).lstrip()[:1].isdigit() or file.parent.name == "labels"


def _names(location: Location) -> dict[int, str]:
    for path in [location.settings] if location.settings else location.files(".yaml", ".yml"):
        document = read_yaml(path)
        if isinstance(document, dict) and "names" in document:
            if "kpt_shape" in document:
                raise FewvosError(f"{path} is a set of key points. Export it as polygons or boxes.")
            with reading(path):
                return yaml_names(document)
    for path in location.files(".txt", ".names"):
        if path.name.lower() in _NAME_LISTS:
            return dict(enumerate(read_lines(path)))
    return {}


def _entry(file: Path, picture: Path, names: Mapping[int, str], location: Location) -> Entry:
    group = folder_of(location.name_of(file))
    return Entry(picture.stem, file, lambda: picture, partial(_shapes, file, names), layered=False, group=group)


def _shapes(file: Path, names: Mapping[int, str]) -> list[Shape]:
    found = []
    for line, text in enumerate(read_text(file).splitlines(), start=1):
        if text.strip():
            try:
                found.append(_shape(np.array(text.split(), np.float64), names))
            except ValueError as error:
                raise FewvosError(
                    f"{file}, line {line}: {str(error)[:100]}. A row is a class's number, then x y pairs from 0 to 1."
                ) from error
    return found


def _shape(row: np.ndarray, names: Mapping[int, str]) -> Shape:
    number, values = row[0], row[1:]
    if not number.is_integer() or number < 0 or (names and number not in names):
        raise ValueError(f"the class {number:g} has no name")
    name = names.get(int(number), f"class_{number:g}")
    values = values[: len(values) // 2 * 2] if len(values) == 5 or len(values) > 6 else values  # a score may follow
    if len(values) < 4 or len(values) % 2 or not (np.abs(values) <= _MAX_COORDINATE).all():
        raise ValueError("the coordinates are too few, or not shares of the picture's size")
    if len(values) == 4:
        return shapes.box(name, [values[:2] - values[2:] / 2, values[:2] + values[2:] / 2], (1, 1))
    return shapes.polygon(name, values, (1, 1), with_outline=True)
