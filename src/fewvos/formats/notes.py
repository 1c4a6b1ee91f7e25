"""examples.json: what an example's picture and mask cannot say about it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.formats.documents import read_json, reading

NOTES_FILE = "examples.json"
_FORMAT, _VERSION = "fewvos-examples", 1


@dataclass(frozen=True)
class Note:
    """The fields of `Example`. The mask of an example that has a note holds plain class numbers, and 255 for void."""

    speaks_for: frozenset[int] | None = None
    video: str | None = None
    frame: int | None = None


def read_notes(folder: Path) -> dict[str, Note]:
    path = folder / NOTES_FILE
    if not path.exists():
        return {}
    document = read_json(path)
    with reading(path):
        if document["format"] != _FORMAT or document["version"] != _VERSION:
            raise FewvosError(f"{path} is not in version {_VERSION} of {_FORMAT}. Upgrade fewvos, or move the file.")
        return {
            name: Note(
                None if note.get("speaks_for") is None else frozenset(map(int, note["speaks_for"])),
                None if note.get("video") is None else str(note["video"]),
                None if note.get("frame") is None else int(note["frame"]),
            )
            for name, note in document["examples"].items()
        }


def write_notes(folder: Path, notes: Mapping[str, Note]) -> None:
    examples = {
        name: {
            "speaks_for": None if note.speaks_for is None else sorted(map(int, note.speaks_for)),
            "video": note.video,
            "frame": note.frame,
        }
        for name, note in notes.items()
    }
    with replacing(folder / NOTES_FILE) as draft:
        draft.write_text(json.dumps({"format": _FORMAT, "version": _VERSION, "examples": examples}, indent=1))
