"""Files that name the classes of masks: lists, tables, and what Roboflow, Ultralytics and YouTube-VOS write."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fewvos.errors import FewvosError
from fewvos.formats.dataset import IGNORED, UNNAMED, is_background
from fewvos.formats.documents import clean_name, read_json, read_lines, read_table, read_yaml, reading
from fewvos.formats.mask_pictures import Colour
from fewvos.media.paths import listing
from fewvos.records import MAX_CLASSES
from fewvos.text import folded

_LISTS = ("classes.txt", "class_names.txt", "label_names.txt", "labelmap.txt", "labels.txt", "_classes.csv")
_LABELMAP_LINE = re.compile(r"(.*?):(\d+),(\d+),(\d+)(?::.*)?")  # CVAT's name:red,green,blue:parts:actions
_NUMBERED_LINE = re.compile(r"(\d{1,5})[ ,;:=]+(\S.*)")
# What else people call the background on a list's first line.
_FIRST_LINES = frozenset(
    {"unlabeled", "unlabelled", "void", "none", "nothing", "hintergrund", "achtergrond", "bakgrund", "fond"}
    | {"arrière-plan", "fondo", "sfondo", "fundo", "tło", "фон", "背景", "배경"}
)


@dataclass(frozen=True)
class Names:
    """What a file says of the classes. It fills `lines`, `by_value` or `by_video`."""

    path: Path | str | None = field(default=None, compare=False)  # for messages
    lines: tuple[str, ...] = ()  # in the order of their values, from the background's on
    colours: Mapping[Colour, int] = field(default_factory=dict)  # the line of each colour
    by_value: Mapping[int, str] = field(default_factory=dict)  # where values are skipped, or 0 is a class
    by_video: Mapping[str, Mapping[int, str]] = field(default_factory=dict)  # the class of each numbered object
    mask_folder: str | None = None  # where it says that the masks are

    @property
    def top(self) -> int:
        """The highest value that it surely names."""
        stated = [*self.by_value, *(value for objects in self.by_video.values() for value in objects)]
        return max(len(self.lines) - 1, 0, *stated)


def names_in(folder: Path) -> Names | None:
    """From the file of names that lies in this folder, if there is one."""
    files = {file.name.lower(): file for file in listing(folder)[0]}
    if listed := next((files[name] for name in _LISTS if name in files), None):
        return read_names(listed)
    for name, file in files.items():
        with reading(file):
            if name.endswith((".yaml", ".yml")) and _has(document := read_yaml(file), "names", list, dict):
                return _ultralytics(file, document)
            if name == "meta.json" and _has(document := read_json(file), "videos", dict):
                return _youtube_vos(file, document)
    return None


def read_names(path: Path) -> Names:
    """One name a line; or a value and a name, as in Roboflow's _classes.csv; or CVAT's labelmap.txt."""
    if path.suffix.lower() == ".csv":
        return _from_table(path, _roboflow_table(path))
    lines = read_lines(path)
    numbered = [_NUMBERED_LINE.fullmatch(line) for line in lines]
    table = {int(match[1]): match[2] for match in numbered if match}
    if lines and len(set(table.values())) == len(lines):
        return _from_table(path, table)
    colours = {}
    if path.name.lower() == "labelmap.txt" and any(matches := [_LABELMAP_LINE.fullmatch(line) for line in lines]):
        found = sorted(filter(None, matches), key=lambda match: not is_background(match[1]))
        lines = [row[1] for row in found] if is_background(found[0][1]) else ["background", *(row[1] for row in found)]
        colours = {(int(row[2]), int(row[3]), int(row[4])): lines.index(row[1]) for row in found}
    if lines[:1] == [IGNORED]:  # LabelMe lists it as number -1
        del lines[0]
    if len(lines) > 1 and _names_background(lines[0]) and "background" not in lines:
        lines[0] = "background"
    if repeated := [name for number, name in enumerate(lines[: MAX_CLASSES + 2]) if name in lines[:number]]:
        raise FewvosError(f"{path} lists {repeated[0]!r} twice. Give each class a name of its own.")
    return Names(path, tuple(lines), colours)


def yaml_names(document: Any) -> dict[int, str]:
    """Ultralytics' `names`, which is a list or a mapping."""
    names = document["names"]
    pairs = list(enumerate(names) if isinstance(names, list) else names.items())
    if not all(isinstance(name, str) for _, name in pairs):
        raise ValueError("a name is not text")
    return {int(number): clean_name(name) for number, name in pairs}


def _roboflow_table(path: Path) -> dict[int, str]:
    rows = [{key.replace("_", " "): cell for key, cell in row.items()} for row in read_table(path, "class")]
    with reading(path):
        return {int(float(row["pixel value"])): clean_name(row["class"]) for row in rows}


def _ultralytics(path: Path, document: Any) -> Names:
    """A pixel's value is its class's number, so 0 is a class too, unless there is only one."""
    table = yaml_names(document)
    if mapping := document.get("label_mapping"):
        renamed = {int(value): table.get(int(to) if to.isdecimal() else -1, IGNORED) for value, to in mapping.items()}
        table = {value: name for value, name in (table | renamed).items() if value >= 0}
    elif list(table) == [0]:
        table = {1: table[0]}
    return _from_table(path, table, document.get("masks_dir"))


def _youtube_vos(path: Path, document: Any) -> Names:
    by_video = {
        video: {int(number): clean_name(each.get("category", UNNAMED)) for number, each in about["objects"].items()}
        for video, about in document["videos"].items()
    }
    return Names(path, by_video=by_video)


def _from_table(path: Path, table: Mapping[int, str], mask_folder: str | None = None) -> Names:
    if _names_background(table.get(0, "background")):
        table = {**table, 0: "background"}
        names = tuple(table[value] for value in sorted(table))
        if max(table) == len(table) - 1 and len(set(names) - {IGNORED}) == len(names):
            return Names(path, names, mask_folder=mask_folder)
    return Names(path, by_value=dict(sorted(table.items())), mask_folder=mask_folder)


def _names_background(name: str) -> bool:
    return is_background(name) or folded(name) in _FIRST_LINES or folded(name).startswith("background")


def _has(document: Any, key: str, *kinds: type) -> bool:
    return isinstance(document, dict) and isinstance(document.get(key), kinds)
