"""Writing one video's results so that a run can stop at any moment and carry on.

A frame's row is appended first, which claims its files; then they are renamed into place; then the row gets its line
end. So the whole lines say how far the results got, and no file is ever left without an owner.
"""

import math
import os
import time
import zlib
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from io import FileIO
from pathlib import Path
from typing import Self

from fewvos.errors import FewvosError
from fewvos.files import DRAFT
from fewvos.results import folder as layout
from fewvos.results.frame_files import (
    claimed_rows,
    delete_files,
    keep_edited_rows,
    read_file,
    read_objects,
    write_files,
)
from fewvos.results.manifest import Manifest, is_manifest
from fewvos.results.replacement import drop_replacement, settle
from fewvos.results.rows import Files, Row, StoredFrame, read_rows
from fewvos.results.version1 import upgrade
from fewvos.tracking import Tracker

_SAVE_SECONDS = 2  # how stale the manifest's count of frames may be


class ResultsWriter:
    """Holds the folder's lock from `__init__` to `close`."""

    def __init__(
        self,
        folder: Path,
        wanted: Manifest,
        *,
        overwrite: bool = False,
        lookahead: int = 0,
        is_readable: Callable[[int], bool] = lambda index: False,
    ) -> None:
        """Carry on with results like `wanted`, or begin them. Other results stand until these are complete.

        `lookahead` frames are made again after a fault in the video, since their margin was cut short by it.
        So is all from that far before the first frame that was passed over, if it now `is_readable`.
        """
        self.folder = folder
        self.frames = 0
        self.found = dict.fromkeys(wanted.classes, 0)
        self.unreadable = dict(wanted.unreadable)
        self.next_index = wanted.start
        self.complete = False
        self._wanted = wanted
        self._tracker = Tracker()
        self._rows: FileIO | None = None
        with ExitStack() as stack:
            stack.enter_context(layout.locked(folder))
            settle(folder)
            self._place = self._choose_place(overwrite)
            self._resume(lookahead, is_readable)
            self._lock = stack.pop_all()

    def add(self, frame: StoredFrame) -> None:
        """Link the next frame's objects to the tracks so far, and write it."""
        states = self._tracker.update(frame.objects.instances(), frame.row.seconds, frame.row.cut)
        self.add_linked(*frame.with_tracks(replace(frame.objects, states=states), self._tracker.last_track))

    def add_linked(self, row: Row, files: Files) -> None:
        """Write a frame that has its tracks from earlier results."""
        self._append(row.line()[:-1])
        write_files(self._place, row, files)
        self._append(b"\n")
        self._count(row)
        if time.monotonic() > self._saved_at + _SAVE_SECONDS:
            self._save()

    def pass_over(self, unreadable: Mapping[int, str]) -> None:
        """Note frames that could not be read, each with the reason."""
        self.unreadable |= unreadable
        self._save()

    def finish(self) -> None:
        """Mark the results complete, and let them replace any older ones."""
        assert self._rows is not None
        self._rows.close()
        self._save(complete=True)
        self.complete = True
        settle(self.folder)

    def abandon(self) -> None:
        """Drop what was written to replace other results."""
        assert self._rows is not None
        self._rows.close()
        drop_replacement(self.folder)

    def close(self, error: str | None = None) -> None:
        """Note how far unfinished results got, and what was wrong with the video, and free the folder."""
        with self._lock:
            if self._rows and not self._rows.closed:
                self._rows.close()
                with suppress(OSError):  # on a full disk the rows still say how far it got
                    self._save(error=error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _choose_place(self, overwrite: bool) -> Path:
        folder, wanted = self.folder, self._wanted
        if not (folder / layout.ROWS).exists() and is_manifest(folder / layout.MANIFEST):
            (folder / layout.ROWS).touch()  # they were lost, and are made again
        if not layout.holds_results(folder):
            for part in (folder / name for name in layout.PARTS):
                if part.exists() and not (part.name == layout.ROWS and part.stat().st_size == 0):
                    raise FewvosError(f"{part} is not part of any fewvos results; move it, or choose another --out.")
            return folder
        standing = Manifest.load(folder / layout.MANIFEST)
        if (difference := standing.difference(wanted)) is None:
            return folder
        mended = (standing.error or standing.unreadable) and standing.source == wanted.source
        mended = mended and not replace(standing, identity=wanted.identity, checksum="").difference(wanted)
        is_empty = not standing.frames and next(claimed_rows(folder / layout.ROWS), None) is None
        if not (overwrite or mended or is_empty):
            raise FewvosError(f"{folder} holds results {difference}; pass --overwrite, or choose another --out.")
        draft = folder / layout.REPLACEMENT
        if not layout.holds_results(draft) or Manifest.load(draft / layout.MANIFEST).difference(wanted):
            drop_replacement(folder)
        return draft

    def _resume(self, lookahead: int, is_readable: Callable[[int], bool]) -> None:
        """Keep the leading rows whose files are all whole, and clear away whatever follows them."""
        place, path = self._place, self._place / layout.ROWS
        standing = Manifest.load(place / layout.MANIFEST) if layout.holds_results(place) else None
        place.mkdir(exist_ok=True)
        if not standing:
            path.touch()
        max_frames = stop = math.inf
        if standing and standing.error:
            max_frames = standing.frames - lookahead
        if standing and standing.unreadable and is_readable(first := min(standing.unreadable)):
            stop = first - lookahead * standing.every
        kept_bytes = self._count_whole_rows(max_frames, stop)
        if standing and standing.complete and standing.frames == self.frames and stop == math.inf:
            self.complete, self.unreadable = True, standing.unreadable
            if standing.source != self._wanted.source and not standing.source.exists():
                # The video has moved, and exports need to find it.
                moved = replace(standing, source=self._wanted.source, relative_source=self._wanted.relative_source)
                moved.save(place / layout.MANIFEST)
            return
        if standing:
            self.unreadable |= {index: why for index, why in standing.unreadable.items() if index < self.next_index}
        keep_edited_rows(self.folder, place)
        self._save()
        for row in claimed_rows(path, kept_bytes):
            delete_files(place, row)
        os.truncate(path, kept_bytes)
        for folder in (place, *(place / part for part in layout.FRAME_PARTS)):
            folder.mkdir(exist_ok=True)
            for draft in folder.glob(f"{DRAFT}*"):
                if draft.is_file():
                    draft.unlink()
        upgrade(place)
        self._rebuild_tracker()
        self._rows = FileIO(path, "a")

    def _count_whole_rows(self, max_frames: float, stop: float) -> int:
        """Returns the offset at which they end."""
        kept_bytes = 0
        with suppress(FewvosError):  # a damaged row or file ends what can be kept
            for row, end in read_rows(self._place / layout.ROWS):
                if self.frames >= max_frames or row.index >= stop:
                    break
                for part in row.parts:
                    read_file(self._place, row, part)
                self._count(row)
                kept_bytes = end
        return kept_bytes

    def _rebuild_tracker(self) -> None:
        rows = deque(claimed_rows(self._place / layout.ROWS), self._tracker.config.max_lost_frames)
        while rows and not self._tracker.remembers(len(rows) - 1, rows[-1].seconds - rows[0].seconds):
            rows.popleft()
        for row in rows:
            stored = read_objects(self._place, row)
            self._tracker.restore(stored.instances(), stored.states, row.seconds, row.cut)
            self._tracker.last_track = row.last_track

    def _append(self, data: bytes) -> None:
        assert self._rows is not None
        while data:  # a full disk takes a part of it, and raises on the rest
            data = data[self._rows.write(data) :]

    def _count(self, row: Row) -> None:
        self.frames += 1
        self.next_index = row.index + 1
        for name, area in row.area.items():
            self.found[name] += area > 0

    def _save(self, complete: bool = False, error: str | None = None) -> None:
        manifest = replace(
            self._wanted,
            frames=self.frames,
            found=self.found,
            complete=complete,
            error=error,
            unreadable=dict(sorted(self.unreadable.items())),
            last_track=max(self._tracker.last_track, self._wanted.last_track),
            rows_checksum=zlib.crc32((self._place / layout.ROWS).read_bytes()) if complete else None,
        )
        manifest.save(self._place / layout.MANIFEST)
        self._saved_at = time.monotonic()
