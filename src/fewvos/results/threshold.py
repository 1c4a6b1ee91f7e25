"""Changing the presence threshold of finished results, without running again."""

import os
import shutil
from dataclasses import replace

from fewvos.errors import FewvosError
from fewvos.records import Estimate
from fewvos.results import folder as layout
from fewvos.results.presence import absent_labels, check_threshold, gated
from fewvos.results.reader import VideoResults, find_results, read_results
from fewvos.results.rows import Row, StoredFrame, pack
from fewvos.results.writer import ResultsWriter


def set_threshold(folder: str | os.PathLike[str], threshold: float) -> list[VideoResults]:
    """Make every finished video under `folder` what a run at `threshold` would have made it.

    Each video changes in one step. All videos are returned; the unfinished ones keep their threshold.
    """
    check_threshold(threshold)
    if not (found := find_results(folder)):
        raise FewvosError(f"{folder} holds no results; give the --out folder of `fewvos segment`.")
    return [_changed(results, float(threshold)) if results.manifest.complete else results for results in found]


def _changed(results: VideoResults, threshold: float) -> VideoResults:
    with layout.locked(results.folder):
        layout.settle(results.folder)  # what a crash left half done
        results = read_results(results.folder, results.name) or results
    if results.manifest.threshold == threshold or not results.manifest.complete:
        return results
    with ResultsWriter(results.folder, replace(results.manifest, threshold=threshold), overwrite=True) as writer:
        if not writer.complete:
            if read_results(results.folder, results.name) != results:
                raise FewvosError(f"Another run has just changed {results.folder}; try again.")
            for row in results.iter_rows():
                if row.index >= writer.next_index:
                    writer.add(_at_threshold(results, row, threshold))
            if (unamended := results.folder / layout.UNAMENDED).exists():  # so that a correction can still be undone
                shutil.copytree(unamended, results.folder / layout.REPLACEMENT / layout.UNAMENDED, dirs_exist_ok=True)
            writer.finish()
        return read_results(results.folder, results.name) or results


def _at_threshold(results: VideoResults, row: Row, threshold: float) -> StoredFrame:
    absent = absent_labels(row.presence.values(), threshold)
    if absent == absent_labels(row.presence.values(), results.manifest.threshold):
        withheld = results.candidates_path(row).read_bytes() if row.withheld else None
        return StoredFrame(row, results.mask_path(row).read_bytes(), withheld)
    estimate = Estimate(results.candidates(row), tuple(row.presence.values()))
    return pack(gated(row, estimate, results.manifest.classes, threshold, row.corrected))
