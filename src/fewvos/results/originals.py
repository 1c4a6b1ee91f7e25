"""Frames as their run made them, kept from their first amendment on so that it can be undone."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fewvos.files import replacing
from fewvos.media.masks import read_labels
from fewvos.results import folder as layout
from fewvos.results.components import connected_objects
from fewvos.results.drawings import inherited_tracks
from fewvos.results.frame_files import original_path, read_objects
from fewvos.results.manifest import Manifest
from fewvos.results.objects import StoredObjects, as_record
from fewvos.results.rows import Row
from fewvos.tracking import TrackState


def indices(folder: Path) -> set[int]:
    return {int(path.stem) for path in (folder / layout.UNAMENDED).glob("*.json") if path.stem.isdecimal()}


def read(folder: Path, row: Row, manifest: Manifest) -> tuple[Row, StoredObjects]:
    if not (path := original_path(folder, row)).exists():
        return row, read_objects(folder, row)
    line, _, objects = path.read_bytes().partition(b"\n")
    original = Row.parse(line)
    if original.checksums is not None:
        return original, StoredObjects.decode(objects) if objects else StoredObjects(())
    # Version 1 kept a mask of the classes instead.
    labels, now = read_labels(path.with_suffix(".png")), read_objects(folder, row)
    instances = connected_objects(labels, list(original.presence.values()))
    tracks = inherited_tracks(instances, labels.shape, [(now.instances(), now.tracks)], manifest.last_track)
    stored = StoredObjects(labels.shape, list(map(as_record, instances)), list(map(TrackState, tracks)))
    return replace(original, last_track=row.last_track, checksums={layout.MASKS: 0}), stored


def keep(folder: Path, row: Row, objects: StoredObjects) -> None:
    with replacing(original_path(folder, row)) as draft:
        draft.write_bytes(row.line() + (objects.encode() or b""))
    original_path(folder, row).with_suffix(".png").unlink(missing_ok=True)


def forget_unchanged(folder: Path, rows: Iterable[Row]) -> None:
    """Of the frames that are again as they were run."""
    kept = indices(folder)
    for row in (row for row in rows if row.index in kept):
        line, _, objects = original_path(folder, row).read_bytes().partition(b"\n")
        original = Row.parse(line)
        same_row = original.checksums and (original.presence, original.corrected) == (row.presence, row.corrected)
        if same_row and objects == (read_objects(folder, row).encode() or b""):
            original_path(folder, row).unlink()
