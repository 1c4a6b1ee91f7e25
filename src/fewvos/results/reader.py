"""Reading results, finished or still being written."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from natsort import natsorted

from fewvos.errors import FewvosError
from fewvos.media.masks import read_labels
from fewvos.media.video import Video, open_video
from fewvos.records import Estimate, Labels, TrackedObject
from fewvos.results import folder as layout
from fewvos.results import originals
from fewvos.results.components import label_map
from fewvos.results.drawings import Drawing, corrected, inherited_tracks
from fewvos.results.frame_files import claimed_rows, read_file, read_objects
from fewvos.results.manifest import Manifest, is_manifest
from fewvos.results.prediction import objects_table
from fewvos.results.presence import above_threshold, tracked_objects, without_labels
from fewvos.results.replacement import replacement_is_ready, settle
from fewvos.results.rows import Row, read_rows
from fewvos.results.version1 import linked_objects

if TYPE_CHECKING:
    from pandas import DataFrame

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
        """The frame's mask: uint8 [H, W], where 0 is background and 1 the first class."""
        return read_labels(self.mask_path(row))

    def candidates(self, row: Row) -> Labels:
        """The mask that the frame would have at threshold 0."""
        return read_labels(self.candidates_path(row))

    def objects(self, row: Row) -> tuple[TrackedObject, ...]:
        """The objects in the frame's mask, with their tracks. If the mask has been edited, they follow it.

        Raises:
            FewvosError: If one of the frame's files is missing or damaged.
        """
        mask, edited = read_file(self.folder, row, layout.MASKS)
        if edited:
            return self._objects_as_edited(row, read_labels(mask))
        return above_threshold(self.candidate_objects(row), self.manifest.thresholds)

    def candidate_objects(self, row: Row) -> tuple[TrackedObject, ...]:
        """The objects that the frame would have at threshold 0."""
        if row.checksums is None:
            instances, tracks, shape = linked_objects(self.folder, row)
        else:
            stored = read_objects(self.folder, row)
            instances, tracks, shape = stored.instances(), stored.tracks, stored.shape
        return tracked_objects(instances, tracks, self.manifest.classes, shape)

    def original_objects(self, row: Row) -> tuple[TrackedObject, ...]:
        """The `candidate_objects` of the frame as it was run, before any amendment."""
        if row.checksums is None:
            return self.candidate_objects(row)
        _, stored = originals.read(self.folder, row, self.manifest)
        return tracked_objects(stored.instances(), stored.tracks, self.manifest.classes, stored.shape)

    def amended_frames(self) -> set[int]:
        """The numbers of the frames that were corrected after the run."""
        return originals.indices(self.folder)

    def to_pandas(self) -> "DataFrame":
        """A table with a row for each object in each frame, with the columns of `fewvos.to_pandas`."""
        if not self.manifest.timed and self.manifest.frames > 1:
            logging.getLogger("fewvos").warning(
                "The frames of %s carry no times, so `seconds` assumes %s a second.", self.name, self.manifest.rate
            )
        return objects_table((row.index, row.seconds, self.objects(row)) for row in self.iter_rows())

    def _objects_as_edited(self, row: Row, labels: Labels) -> tuple[TrackedObject, ...]:
        """An edited mask counts as a correction."""
        classes, shape = self.manifest.classes, labels.shape
        old = tuple(each for each in self.candidate_objects(row) if each.frame_shape == shape)
        drawing = Drawing(without_labels(labels, range(len(classes) + 1, 256)), None)
        new = corrected(Estimate(label_map(old, shape), tuple(row.presence.values()), old), [drawing]).objects or ()
        tracks = [each.track for each in old]
        tracks = inherited_tracks(new, shape, [(old, tracks)], max([self.manifest.last_track, *tracks]))
        return tracked_objects(new, tracks, classes, shape)

    @property
    def source(self) -> Path:
        """Where the video is now: where it was, unless it has been moved along with the results."""
        moved = Path(os.path.normpath(self.folder.absolute() / self.manifest.relative_source))
        was_moved = self.manifest.relative_source and not self.manifest.source.exists() and moved.exists()
        return moved if was_moved else self.manifest.source

    def open_source(self) -> Video:
        """The video, if it is still the one that was segmented."""
        if not self.source.exists():
            raise FewvosError(f"{self.source}, the video of {self.folder}, is no longer there. Put it back.")
        video, manifest = open_video(self.source), self.manifest
        if video.identity != manifest.identity or (manifest.checksum and video.checksum != manifest.checksum):
            raise FewvosError(f"{self.source} has changed since {self.folder} was made. Segment it again.")
        return video

    @property
    def replacement(self) -> "VideoResults | None":
        """The new results of an unfinished run with `overwrite`, which will take the place of these."""
        folder = self.folder / layout.REPLACEMENT
        try:
            return VideoResults(self.name, folder, Manifest.load(folder / layout.MANIFEST))
        except FileNotFoundError:
            return None


def read_results(folder: Path, name: str | None = None) -> VideoResults | None:
    """Read one video's folder, if it holds results. If they have lost their manifest or their rows, that raises."""
    try:
        if not (folder / layout.MANIFEST).exists() and replacement_is_ready(folder):
            with layout.locked(folder, _SETTLING_SECONDS):
                settle(folder)
        if not layout.holds_results(folder):
            if not (lost := _lost_part(folder)):
                return None
            if (replacement_is_ready(folder) and lost == layout.MANIFEST) or layout.holds_results(folder):
                return read_results(folder, name)  # they were being replaced
            cure = "segment" if lost == layout.ROWS else "move its folder away, and segment"
            raise FewvosError(f"{folder / lost} is missing; {cure} that video again.")
        return VideoResults(name or folder.resolve().name, folder, Manifest.load(folder / layout.MANIFEST))
    except FileNotFoundError:  # the results were replaced in this very moment
        return read_results(folder, name)


def find_results(
    top: str | os.PathLike[str], *, on_damaged: Callable[[str, FewvosError], object] | None = None
) -> list[VideoResults]:
    """Find all results in and under a folder, finished or not.

    Args:
        top: The `out` folder of a run, or one video's folder in it.
        on_damaged: Called with the name and the error of each video whose manifest or rows are lost, or whose
            manifest is damaged. Without it, that error is raised.

    Returns:
        Each video's results, in the natural order of their names.
    """
    top = Path(top)
    if not top.is_dir():
        raise FewvosError(f"{top} is not a folder; give the --out folder of `fewvos segment`.")
    found = []
    for parent, children, _ in os.walk(top):
        folder = Path(parent)
        name = top.resolve().name if folder == top else folder.relative_to(top).as_posix()
        try:
            if results := read_results(folder, name):
                found.append(results)
            own_folders: tuple[str, ...] = layout.PARTS if results else ()
        except FewvosError as error:
            (on_damaged or reraise)(name, error)
            own_folders = layout.PARTS
        children[:] = [child for child in children if child[0] != "." and child not in own_folders]
    return natsorted(found, key=lambda results: results.name)


def reraise(name: str, error: FewvosError) -> None:
    raise error


def _lost_part(folder: Path) -> str | None:
    if is_manifest(folder / layout.MANIFEST):
        return layout.ROWS
    has_rows = (folder / layout.MASKS).is_dir() and next(claimed_rows(folder / layout.ROWS), None)
    return layout.MANIFEST if has_rows and folder.name != layout.SET_ASIDE else None
