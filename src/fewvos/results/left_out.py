"""The inputs of the runs into a folder that have no results there: failed, not begun, or passed over."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from natsort import natsorted

from fewvos.errors import FewvosError
from fewvos.files import exclusive, replacing
from fewvos.results.folder import MANIFEST

_FILE, _LOCK = ".left-out.json", ".left-out.lock"
_LOCK_SECONDS = 60  # longer than the lock of a killed run lasts


@dataclass(frozen=True)
class LeftOut:
    source: Path  # absolute; a file or a whole folder
    name: str  # that its results would have; for one that was passed over, its path from the folder that was given
    status: Literal["failed", "not begun", "passed over"]
    reason: str = ""


def read_left_out(top: Path) -> list[LeftOut]:
    """Without the videos that have got results since, as after a killed run."""
    return natsorted((each for each in _stored(top) if _still_holds(top, each)), key=lambda each: each.name)


def record_left_out(top: Path, entries: Iterable[LeftOut], *, settled: Iterable[Path] = ()) -> None:
    """Add to the record, which other runs may be adding to as well, and take the `settled` sources off it."""
    added = {each.source: each for each in entries}
    if not added and not (top / _FILE).exists():
        return
    top.mkdir(parents=True, exist_ok=True)
    with exclusive(top / _LOCK, _LOCK_SECONDS):
        known = {}
        with suppress(FewvosError):  # a damaged record is begun anew
            known = {each.source: each for each in _stored(top)}
        for source in settled:
            known.pop(source, None)
        if known := known | added:
            with replacing(top / _FILE) as draft:
                draft.write_text(json.dumps([asdict(each) for each in known.values()], default=str), encoding="utf-8")
            return
        (top / _FILE).unlink(missing_ok=True)
    with suppress(OSError):  # results that lack nothing hold nothing but their videos' folders
        (top / _LOCK).unlink()


def has_manifest(folder: Path) -> bool:
    with suppress(OSError):  # such as a name that is too long, for which the video failed
        return (folder / MANIFEST).exists()
    return False


def _stored(top: Path) -> list[LeftOut]:
    try:
        return [LeftOut(**each | {"source": Path(each["source"])}) for each in json.loads((top / _FILE).read_bytes())]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError, KeyError) as error:
        raise FewvosError(f"{top / _FILE} is damaged ({error}); delete it, or run `fewvos segment` again.") from error


def _still_holds(top: Path, entry: LeftOut) -> bool:
    return entry.status == "passed over" or not has_manifest(top / entry.name)
