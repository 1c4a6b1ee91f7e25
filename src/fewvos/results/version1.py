"""Results of format version 1, which hold only classes. Their objects are the masks' connected parts."""

import threading
import zlib
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.media.masks import read_labels
from fewvos.records import Instance
from fewvos.results import folder as layout
from fewvos.results.components import connected_objects
from fewvos.results.frame_files import claimed_rows, read_file, write_files
from fewvos.results.manifest import Manifest
from fewvos.results.objects import StoredObjects, as_record
from fewvos.results.presence import without_labels
from fewvos.results.rows import Row, read_rows
from fewvos.tracking import Tracker

_EDITED = -1  # no file has this checksum


def linked_objects(folder: Path, row: Row) -> tuple[tuple[Instance, ...], list[int], tuple[int, ...]]:
    """A frame's candidates, their tracks and its shape. The frames before it are linked first, once."""
    path = folder.absolute() / layout.ROWS
    return _linker(path, path.stat().st_mtime_ns).objects(row)


def upgrade(folder: Path) -> None:
    """Add objects and checksums to results that lack them, under the folder's lock. The masks stay as they are."""
    first = next(claimed_rows(folder / layout.ROWS), None)
    if first is None or first.checksums is not None:
        return
    manifest, tracker = Manifest.load(folder / layout.MANIFEST), Tracker()
    with replacing(folder / layout.ROWS) as draft, draft.open("wb") as file:
        for row, _ in read_rows(folder / layout.ROWS):
            file.write(_upgraded(folder, row, manifest, tracker).line())
        replace(manifest, last_track=tracker.last_track).save(folder / layout.MANIFEST)


def _upgraded(folder: Path, row: Row, manifest: Manifest, tracker: Tracker) -> Row:
    checksums = {}
    for part in row.parts:
        data, edited = read_file(folder, row, part)
        checksums[part] = _EDITED if edited else zlib.crc32(data)
    instances, shape = _parts(folder, row)
    objects = StoredObjects(shape, [as_record(each) for each in instances], tracker.update(instances, row.seconds))
    if encoded := objects.encode():
        write_files(folder, row, {layout.OBJECTS: encoded})
        checksums[layout.OBJECTS] = zlib.crc32(encoded)
    found = Counter(manifest.classes[each.label - 1] for each in instances)
    count = {name: found[name] if row.area[name] else 0 for name in manifest.classes}
    return replace(row, count=count, last_track=tracker.last_track, checksums=checksums)


def _parts(folder: Path, row: Row) -> tuple[tuple[Instance, ...], tuple[int, ...]]:
    labels = read_labels(folder / row.parts[-1] / row.file_name)
    known = without_labels(labels, range(len(row.presence) + 1, 256))
    return connected_objects(known, list(row.presence.values())), labels.shape


class _Linker:
    """Links rows as far as they are asked for, and keeps only the track numbers."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0
        self._tracker, self._lock = Tracker(), threading.Lock()
        self._tracks: dict[int, list[int]] = {}

    def objects(self, wanted: Row) -> tuple[tuple[Instance, ...], list[int], tuple[int, ...]]:
        instances, shape = _parts(self._path.parent, wanted)
        with self._lock:
            for row, end in read_rows(self._path, self._offset) if wanted.index not in self._tracks else ():
                found = instances if row.index == wanted.index else self._parts_or_none(row)
                self._tracks[row.index], self._offset = self._tracker.link(found, row.seconds), end
                if row.index == wanted.index:
                    break
            if len(tracks := self._tracks.get(wanted.index, [])) != len(instances):
                _linker.cache_clear()
                raise FewvosError(f"{self._path.parent} changed while it was being read; try again.")
        return instances, tracks, shape

    def _parts_or_none(self, row: Row) -> tuple[Instance, ...]:
        try:
            return _parts(self._path.parent, row)[0]
        except FewvosError:  # that is reported to whoever asks for this frame
            return ()


@lru_cache(maxsize=4)
def _linker(path: Path, modified: int) -> _Linker:
    return _Linker(path)
