"""Changing the threshold of finished results, without running again."""

import logging
import os
import shutil
from collections.abc import Callable
from dataclasses import replace

from fewvos.errors import FewvosError
from fewvos.records import Estimate, Threshold
from fewvos.results import folder as layout
from fewvos.results.components import label_map
from fewvos.results.frame_files import read_file
from fewvos.results.manifest import Manifest
from fewvos.results.objects import StoredObjects
from fewvos.results.presence import by_class, check_threshold, thresholded
from fewvos.results.reader import VideoResults, find_results, read_results, reraise
from fewvos.results.replacement import settle
from fewvos.results.rows import Files, Row, pack
from fewvos.results.version1 import upgrade
from fewvos.results.writer import ResultsWriter


def set_threshold(
    folder: str | os.PathLike[str],
    threshold: Threshold,
    *,
    on_damaged: Callable[[str, FewvosError], object] | None = None,
) -> list[VideoResults]:
    """Make every finished video under `folder` what a run at `threshold` would have made it.

    Each video changes in one step. Tracks keep their numbers, and a mask that you have edited stays as it is.

    Args:
        folder: A results folder, or one video's folder in it.
        threshold: The score from which an object counts as found: one for all classes, or `{"dog": 0.8}` for some,
            in which case the others keep theirs, or take that of the key "*".
        on_damaged: Called with the name and the error of each video that cannot be changed. Without it, the first
            such error is raised once all other videos are done.

    Returns:
        All other videos. The unfinished ones keep their threshold.
    """
    check_threshold(threshold)
    failures: list[tuple[str, FewvosError]] = []
    found = find_results(folder, on_damaged=lambda name, error: failures.append((name, error)))
    if not found and not failures:
        raise FewvosError(f"{folder} holds no results; give the --out folder of `fewvos segment`.")
    if found:
        check_threshold(threshold, list(dict.fromkeys(name for each in found for name in each.manifest.classes)))
    videos = []
    for results in found:
        try:
            videos.append(_changed(results, threshold) if results.manifest.complete else results)
        except FewvosError as error:
            failures.append((results.name, error))
    for failure in failures:
        (on_damaged or reraise)(*failure)
    return videos


def _changed(results: VideoResults, threshold: Threshold) -> VideoResults:
    folder = results.folder
    with layout.locked(folder):
        settle(folder)  # what a crash left half done
        results = read_results(folder, results.name) or results
        thresholds = by_class(threshold, results.manifest.classes, results.manifest.thresholds)
        if thresholds == results.manifest.thresholds or not results.manifest.complete:
            return results
        upgrade(folder)
        results = read_results(folder, results.name) or results
    wanted = replace(results.manifest, threshold=thresholds)
    with ResultsWriter(folder, wanted, overwrite=True) as writer:
        if not writer.complete:
            if read_results(folder, results.name) != results:
                raise FewvosError(f"Another run has just changed {folder}; try again.")
            try:
                for row in results.iter_rows():
                    if row.index >= writer.next_index:
                        writer.add_linked(*_at_threshold(results, row, wanted))
            except FewvosError:
                writer.abandon()
                raise
            if (unamended := folder / layout.UNAMENDED).exists():  # so that a correction can still be undone
                shutil.copytree(unamended, folder / layout.REPLACEMENT / layout.UNAMENDED, dirs_exist_ok=True)
            writer.finish()
        return read_results(folder, results.name) or results


def _at_threshold(results: VideoResults, row: Row, wanted: Manifest) -> tuple[Row, Files]:
    read = {part: read_file(results.folder, row, part) for part in row.parts}
    files = {part: data for part, (data, _) in read.items()}
    if layout.OBJECTS not in files:
        return row, files
    stored = StoredObjects.decode(files[layout.OBJECTS])
    old, new = (list(manifest.thresholds.values()) for manifest in (results.manifest, wanted))
    scores = [(each["score"], each["label"] - 1) for each in stored.records]
    if all((score >= old[place]) == (score >= new[place]) for score, place in scores):
        return row, files
    instances = stored.instances()
    estimate = Estimate(label_map(instances, stored.shape), tuple(row.presence.values()), instances, row.cut)
    frame = pack(thresholded(row, estimate, wanted.classes, wanted.threshold, row.corrected))
    row, files = frame.with_tracks(stored, row.last_track)
    mask, edited = read[layout.MASKS]
    if edited:
        logging.getLogger("fewvos").warning("%s has been edited, and stays as it is.", results.mask_path(row))
        files[layout.MASKS] = mask
    return row, files
