"""examples.json: what an example's picture and mask cannot say about it.

Version 2 adds look-alikes, `group`, `model_labelled` and the classes' identities. All are optional, so version 1 is
read as it is.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.formats.documents import read_json, reading
from fewvos.formats.spans import Spans, spans_to_mask

NOTES_FILE = "examples.json"
_FORMAT, _VERSION = "fewvos-examples", 2


@dataclass(frozen=True)
class Lookalike:
    """An object that is not of the class `label`. It may be of another class, and overlap other objects."""

    id: int
    label: int
    spans: Spans


@dataclass(frozen=True)
class Note:
    """The fields of `Example`. The mask of an example that has a note holds plain class numbers, and 255 for void."""

    speaks_for: frozenset[int] | None = None
    video: str | None = None
    frame: int | None = None
    group: str | None = None
    lookalikes: tuple[Lookalike, ...] = ()
    model_labelled: bool = False

    def lookalike_mask(self, label: int, height: int, width: int) -> NDArray[np.bool_]:
        """All the look-alikes for one class."""
        mask = np.zeros((height, width), bool)
        for lookalike in self.lookalikes:
            if lookalike.label == label:
                mask |= spans_to_mask(lookalike.spans, height, width)
        return mask


@dataclass(frozen=True)
class ClassIds:
    """A number for each line of classes.txt that outlasts renaming, and is not used again once the class is removed."""

    ids: tuple[int, ...] = ()
    highest: int = 0  # that was ever given out

    def for_count(self, count: int) -> "ClassIds":
        """With new numbers for the classes that have none yet."""
        new = range(self.highest + 1, self.highest + 1 + count - len(self.ids))
        return replace(self, ids=(*self.ids, *new)[:count], highest=self.highest + len(new))


def read_notes(folder: Path) -> dict[str, Note]:
    with reading(folder / NOTES_FILE):
        return {name: _note(record) for name, record in _read(folder)["examples"].items()}


def write_notes(folder: Path, notes: Mapping[str, Note]) -> None:
    _update(folder, examples={name: _record(note) for name, note in notes.items()})


def read_class_ids(folder: Path) -> ClassIds:
    document = _read(folder)
    with reading(folder / NOTES_FILE):
        ids = tuple(map(int, document.get("class_ids", ())))
        if len(set(ids)) < len(ids) or min(ids, default=1) < 1:
            raise ValueError("class_ids must be different numbers from 1")
        return ClassIds(ids, max((int(document.get("highest_class_id", 0)), *ids)))


def write_class_ids(folder: Path, class_ids: ClassIds) -> None:
    _update(folder, class_ids=class_ids.ids, highest_class_id=class_ids.highest)


def _read(folder: Path) -> dict[str, Any]:
    path = folder / NOTES_FILE
    if not path.exists():
        return {"format": _FORMAT, "version": _VERSION, "examples": {}}
    document = read_json(path)
    with reading(path):
        if document["format"] != _FORMAT or int(document["version"]) not in range(1, _VERSION + 1):
            raise FewvosError(f"{path} is not in version {_VERSION} of {_FORMAT}. Upgrade fewvos, or move the file.")
    return dict(document)


def _update(folder: Path, **fields: object) -> None:
    document = _read(folder) | fields | {"version": _VERSION}
    with replacing(folder / NOTES_FILE) as draft:
        draft.write_text(json.dumps(document, indent=1))


def _note(record: Mapping[str, Any]) -> Note:
    return Note(
        speaks_for=None if record.get("speaks_for") is None else frozenset(map(int, record["speaks_for"])),
        video=None if record.get("video") is None else str(record["video"]),
        frame=None if record.get("frame") is None else int(record["frame"]),
        group=None if record.get("group") is None else str(record["group"]),
        lookalikes=tuple(
            Lookalike(int(each["id"]), int(each["label"]), tuple(map(int, each["spans"].split())))
            for each in record.get("lookalikes", ())
        ),
        model_labelled=bool(record.get("model_labelled")),
    )


def _record(note: Note) -> dict[str, Any]:
    optional = {
        "group": note.group,
        "lookalikes": [
            {"id": each.id, "label": each.label, "spans": " ".join(map(str, each.spans))} for each in note.lookalikes
        ],
        "model_labelled": note.model_labelled,
    }
    return {
        "speaks_for": None if note.speaks_for is None else sorted(map(int, note.speaks_for)),
        "video": note.video,
        "frame": note.frame,
    } | {name: value for name, value in optional.items() if value}
