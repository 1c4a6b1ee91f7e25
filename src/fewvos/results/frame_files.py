"""Reading, writing and deleting a frame's files, none of which touches a file of the user's.

A file is fewvos's own only while it has the checksum in its row. Any other is left where it is or, if it is in the
way, moved to `set-aside/`.
"""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewvos.errors import FewvosError
from fewvos.files import free_path, replacing, say_kept
from fewvos.media.masks import read_labels
from fewvos.results import folder as layout
from fewvos.results.manifest import Manifest
from fewvos.results.objects import StoredObjects
from fewvos.results.rows import Files, Row


def read_file(folder: Path, row: Row, part: str) -> tuple[bytes, bool]:
    """Its bytes, and whether it is a mask that the user has edited. A lost or damaged file raises."""
    path = folder / part / row.name_in(part)
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise FewvosError(f"{path} is missing; the same segment command makes it again.") from None
    if is_as_written(data, row, part):
        return data, False
    with suppress(FewvosError):
        if part == layout.MASKS and read_labels(data).size:
            return data, True
    raise FewvosError(f"{path} is damaged, or no longer a palette PNG; the same segment command makes it again.")


def read_objects(folder: Path, row: Row) -> StoredObjects:
    if layout.OBJECTS not in row.parts:
        return StoredObjects(())
    try:
        return StoredObjects.decode(read_file(folder, row, layout.OBJECTS)[0])
    except FewvosError:
        original, path = original_path(folder, row), folder / layout.OBJECTS / row.name_in(layout.OBJECTS)
        if not original.exists() or original.stat().st_mtime_ns < (folder / layout.ROWS).stat().st_mtime_ns:
            raise
        # An amendment that is under way, or was killed, has written the frame's files and not yet its row.
        with suppress(ValueError):
            return StoredObjects.decode(path.read_bytes()) if path.exists() else StoredObjects(())
        raise


def original_path(folder: Path, row: Row) -> Path:
    """Where an amended frame is kept as its run made it."""
    return folder / layout.UNAMENDED / f"{row.index}.json"


def is_as_written(data: bytes, row: Row, part: str) -> bool:
    if row.checksums is not None:
        return zlib.crc32(data) == row.checksums[part]
    try:  # version 1 has no checksums, but an edit would hardly keep the areas
        labels = read_labels(data)
    except FewvosError:
        return False
    areas = [np.count_nonzero(labels == label) for label in range(1, len(row.area) + 1)]
    return part != layout.MASKS or areas == list(row.area.values())


def write_files(folder: Path, row: Row, files: Files, earlier: Row | None = None) -> None:
    """Put a frame's files in place of those of its `earlier` row."""
    for part, data in files.items():
        path = folder / part / row.name_in(part)
        if os.path.lexists(path) and not (earlier and _is_own(folder, earlier, part)):
            make_way(folder, path, data)
        with replacing(path) as draft:
            draft.write_bytes(data)
    if earlier:
        delete_files(folder, earlier, tuple(part for part in earlier.parts if part not in files))


def delete_files(folder: Path, row: Row, parts: tuple[str, ...] = layout.FRAME_PARTS) -> None:
    for part in parts:
        if _is_own(folder, row, part):
            (folder / part / row.name_in(part)).unlink()


def make_way(folder: Path, path: Path, data: bytes) -> None:
    """Set aside what is at `path`, unless `data` holds all of it, as it does of a truncated copy."""
    if not (path.is_file() and data.startswith(path.read_bytes())):
        say_kept(path, put_aside(folder, path))


def put_aside(folder: Path, path: Path) -> Path:
    """Move an entry of one of the parts, under its own name if that is free."""
    target = free_path(folder / layout.SET_ASIDE / path.parent.name / path.name)
    target.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(target)


def keep_edited_rows(folder: Path, place: Path) -> None:
    """Before the rows in `place` are replaced: copy them aside, if they have changed since they were complete."""
    if not layout.holds_results(place):
        return
    manifest, data = Manifest.load(place / layout.MANIFEST), (place / layout.ROWS).read_bytes()
    is_cut_off = data.count(b"\n") < manifest.frames and not _is_row(data.rstrip().rpartition(b"\n")[2])
    if manifest.rows_checksum not in (None, zlib.crc32(data)) and not is_cut_off:
        target = free_path(folder / layout.SET_ASIDE / layout.ROWS)
        target.parent.mkdir(exist_ok=True)
        shutil.copy2(place / layout.ROWS, target)
        say_kept(folder / layout.ROWS, target)


def claimed_rows(path: Path, offset: int = 0) -> Iterator[Row]:
    """Every row that can be made out, the unfinished last one included: each may have files."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        for line in file:
            with suppress(ValueError, TypeError):
                yield Row.parse(line)


def _is_row(line: bytes) -> bool:
    with suppress(ValueError, TypeError):
        return bool(Row.parse(line))
    return False


def _is_own(folder: Path, row: Row, part: str) -> bool:
    path = folder / part / row.name_in(part)
    return part in row.parts and path.is_file() and is_as_written(path.read_bytes(), row, part)
