"""Reading results, finished or still being written."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from natsort import natsorted

from fewvos.errors import FewvosError
from fewvos.media.masks import read_labels
from fewvos.records import Labels
from fewvos.results import folder as layout
from fewvos.results.manifest import Manifest
from fewvos.results.rows import Row, read_rows

_SETTLING_SECONDS = 60  # deleting the old masks of hours of video is the slow part


@dataclass(frozen=True)
class VideoResults:
    """One video's results as they stood when they were read."""

    name: str  # the folder's path from the top of the results, with forward slashes
    folder: Path
    manifest: Manifest

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.iter_rows())

    def iter_rows(self) -> Iterator[Row]:
        """The rows, without holding them. A row is written after its mask.

        It ends in an error if other results took their place meanwhile, since masks of both may have been read.
        """
        count = 0
        for row, _ in read_rows(self.folder / layout.ROWS):
            count += 1
            yield row
        if self._was_replaced():
            raise FewvosError(f"Another run replaced {self.folder} while it was being read; try again.")
        if self.manifest.complete and count != self.manifest.frames:
            raise FewvosError(
                f"{self.folder / layout.ROWS} has {count} whole rows for {self.manifest.frames} frames; "
                "segment its video again."
            )

    def _was_replaced(self) -> bool:
        if (now := read_results(self.folder)) is None:
            return True
        # A correction changes one frame, and the page stores it at any moment.
        fingerprint = self.manifest.fingerprint if now.manifest.is_amended else now.manifest.fingerprint
        return replace(now.manifest, fingerprint=fingerprint).difference(self.manifest) is not None

    def mask_path(self, row: Row) -> Path:
        return self.folder / layout.MASKS / row.file_name

    def candidates_path(self, row: Row) -> Path:
        return self.folder / layout.CANDIDATES / row.file_name if row.withheld else self.mask_path(row)

    def labels(self, row: Row) -> Labels:
        return read_labels(self.mask_path(row))

    def candidates(self, row: Row) -> Labels:
        """The mask that the frame would have at threshold 0."""
        return read_labels(self.candidates_path(row))

    @property
    def source(self) -> Path:
        """Where the video is now: where it was, unless it has been moved along with the results."""
        moved = Path(os.path.normpath(self.folder.absolute() / self.manifest.relative_source))
        was_moved = self.manifest.relative_source and not self.manifest.source.exists() and moved.exists()
        return moved if was_moved else self.manifest.source

    @property
    def replacement(self) -> "VideoResults | None":
        """The new results of an unfinished run with `overwrite`, which will take the place of these."""
        folder = self.folder / layout.REPLACEMENT
        try:
            return VideoResults(self.name, folder, Manifest.load(folder / layout.MANIFEST))
        except FileNotFoundError:
            return None


def read_results(folder: Path, name: str | None = None) -> VideoResults | None:
    """Read one video's folder, if it holds results."""
    try:
        if not (folder / layout.MANIFEST).exists() and layout.replacement_is_ready(folder):
            with layout.locked(folder, _SETTLING_SECONDS):
                layout.settle(folder)
        if not layout.holds_results(folder):
            return None
        return VideoResults(name or folder.resolve().name, folder, Manifest.load(folder / layout.MANIFEST))
    except FileNotFoundError:  # the results were replaced in this very moment
        return read_results(folder, name)


def find_results(top: str | os.PathLike[str]) -> list[VideoResults]:
    """All results in and under a folder, in the natural order of their names."""
    top = Path(top)
    if not top.is_dir():
        raise FewvosError(f"{top} is not a folder; give the --out folder of `fewvos segment`.")
    found = []
    for parent, children, _ in os.walk(top):
        folder = Path(parent)
        results = read_results(folder, None if folder == top else folder.relative_to(top).as_posix())
        children[:] = [child for child in children if child[0] != "." and not (results and child in layout.PARTS)]
        if results:
            found.append(results)
    return natsorted(found, key=lambda results: results.name)
