"""Writing one video's results so that a run can stop at any moment and carry on.

A frame's files are renamed into place before its row is appended, so the rows say how far the results got.
"""

import os
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from io import FileIO
from pathlib import Path
from typing import Self

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.results import folder as layout
from fewvos.results.manifest import Manifest
from fewvos.results.rows import Row, StoredFrame, read_rows

_SAVE_SECONDS = 2  # how stale the manifest's count of frames may be


class ResultsWriter:
    """Holds the folder's lock from `__init__` to `close`."""

    def __init__(self, folder: Path, wanted: Manifest, *, overwrite: bool = False, lookahead: int = 0) -> None:
        """Carry on with results like `wanted`, or begin them. Other results stand until these are complete.

        `lookahead` frames are made again after a fault in the video, since their margin was cut short by it.
        """
        self.folder = folder
        self.frames = 0
        self.found = dict.fromkeys(wanted.classes, 0)
        self.next_index = wanted.start
        self.complete = False
        self._wanted = wanted
        self._rows: FileIO | None = None
        with ExitStack() as stack:
            stack.enter_context(layout.locked(folder))
            layout.settle(folder)
            self._place = self._choose_place(overwrite)
            self._resume(lookahead)
            self._lock = stack.pop_all()

    def add(self, frame: StoredFrame) -> None:
        assert self._rows is not None
        write_files(self._place, frame)
        line = frame.row.line()
        while line:  # a full disk takes a part of it, and raises on the rest
            line = line[self._rows.write(line) :]
        self._count(frame.row)
        if time.monotonic() > self._saved_at + _SAVE_SECONDS:
            self._save()

    def finish(self) -> None:
        """Mark the results complete, and let them replace any older ones."""
        assert self._rows is not None
        self._rows.close()
        self._save(complete=True)
        self.complete = True
        layout.settle(self.folder)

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
        folder = self.folder
        if not layout.holds_results(folder):
            for part in (folder / name for name in layout.PARTS):
                if part.exists() and not (part.name == layout.ROWS and part.stat().st_size == 0):
                    raise FewvosError(f"{part} is not part of any fewvos results; move it, or choose another --out.")
            return folder
        standing = Manifest.load(folder / layout.MANIFEST)
        if (difference := standing.difference(self._wanted)) is None:
            return folder
        mended = standing.error and standing.source == self._wanted.source
        mended = mended and not replace(standing, identity=self._wanted.identity).difference(self._wanted)
        if not (overwrite or mended or (folder / layout.ROWS).stat().st_size == 0):
            raise FewvosError(f"{folder} holds results {difference}; pass --overwrite, or choose another --out.")
        draft = folder / layout.REPLACEMENT
        if not layout.holds_results(draft) or Manifest.load(draft / layout.MANIFEST).difference(self._wanted):
            layout.drop_replacement(folder)
        return draft

    def _resume(self, lookahead: int) -> None:
        """Keep the leading rows whose files are all there, and clear away whatever follows them."""
        place = self._place
        standing = Manifest.load(place / layout.MANIFEST) if layout.holds_results(place) else None
        limit = standing.frames - lookahead if standing and standing.error else None
        place.mkdir(exist_ok=True)
        if not standing:
            (place / layout.ROWS).touch()
        spare = {part: _file_sizes(place / part) for part in (layout.MASKS, layout.CANDIDATES)}
        kept_bytes = 0
        with suppress(FewvosError):  # a damaged row ends what can be kept
            for row, end in read_rows(place / layout.ROWS):
                parts = (layout.MASKS, layout.CANDIDATES)[: 1 + row.withheld]
                if not all(spare[part].get(row.file_name) for part in parts):
                    break
                if limit is not None and self.frames >= limit:
                    break
                for part in parts:
                    del spare[part][row.file_name]
                self._count(row)
                kept_bytes = end
        if standing and standing.complete and standing.frames == self.frames:
            self.complete = True
            if standing.source != self._wanted.source and not standing.source.exists():
                self._save(complete=True)  # the video has moved, and exports need to find it
            return
        self._save()
        os.truncate(place / layout.ROWS, kept_bytes)
        for part, names in spare.items():
            (place / part).mkdir(exist_ok=True)
            for name in names:
                (place / part / name).unlink()
        for draft in place.glob(".draft-*"):
            draft.unlink()
        self._rows = FileIO(place / layout.ROWS, "a")

    def _count(self, row: Row) -> None:
        self.frames += 1
        self.next_index = row.index + 1
        for name, area in row.area.items():
            self.found[name] += area > 0

    def _save(self, complete: bool = False, error: str | None = None) -> None:
        manifest = replace(self._wanted, frames=self.frames, found=self.found, complete=complete, error=error)
        manifest.save(self._place / layout.MANIFEST)
        self._saved_at = time.monotonic()


def write_files(folder: Path, frame: StoredFrame) -> None:
    for part, data in ((layout.CANDIDATES, frame.candidates), (layout.MASKS, frame.mask)):
        if data is not None:
            with replacing(folder / part / frame.row.file_name) as draft:
                draft.write_bytes(data)


def _file_sizes(folder: Path) -> dict[str, int]:
    """Of the PNG files there. An empty one is what a power cut leaves."""
    if not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        return {entry.name: entry.stat().st_size for entry in entries if entry.name.endswith(".png")}
