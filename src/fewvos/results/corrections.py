"""Making a correction stand in a frame: as it is predicted, or later, in finished results."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.media.masks import read_labels, write_labels
from fewvos.records import VOID, Estimate, Labels
from fewvos.results import folder as layout
from fewvos.results.presence import gated, without
from fewvos.results.reader import VideoResults, read_results
from fewvos.results.rows import Row, pack
from fewvos.results.writer import write_files

Drawing = tuple[Labels, frozenset[int] | None]  # a correction's mask, and the labels that it speaks for


def corrected(estimate: Estimate, drawings: Sequence[Drawing]) -> Estimate:
    """Each drawing decides the classes that it speaks for, except at its void pixels."""
    labels, presence = estimate.labels, list(estimate.presence)
    for drawn, speaks_for in drawings:
        if drawn.shape != labels.shape:
            sizes = (f"{shape[1]}x{shape[0]}" for shape in (drawn.shape, labels.shape))
            raise FewvosError("A correction is {} but its frame is {}; draw it again.".format(*sizes))
        spoken = sorted(range(1, len(presence) + 1) if speaks_for is None else speaks_for - {0})
        labels = np.where(np.isin(drawn, spoken), drawn, np.where(drawn == VOID, labels, without(labels, spoken)))
        for label in spoken:
            if (drawn == label).any():
                presence[label - 1] = 1.0
            elif not (labels == label).any():
                presence[label - 1] = 0.0
    return Estimate(labels, tuple(presence))


def amend_frame(results: VideoResults, index: int, drawings: Sequence[Drawing]) -> VideoResults:
    """Put a frame's corrections into existing results without a run. They replace those put there before.

    With no drawings the frame goes back to what the run made. No later run takes these results for its own.
    """
    folder = results.folder
    with layout.locked(folder):
        layout.settle(folder)
        results = read_results(folder, results.name) or results
        rows, manifest = results.rows, results.manifest.amended()
        place = next((place for place, row in enumerate(rows) if row.index == index), None)
        if place is None:
            raise FewvosError(f"{folder} has no result for frame {index}; segment that frame first.")
        if any(((drawn > len(manifest.classes)) & (drawn != VOID)).any() for drawn, _ in drawings):
            raise FewvosError(f"The correction has a class that {folder} lacks; segment the video again.")
        row, candidates = _as_it_was_run(results, rows[place])
        known = frozenset(range(1, len(manifest.classes) + 1))
        drawings = [(drawn, None if spoken is None else spoken & known) for drawn, spoken in drawings]
        estimate = corrected(Estimate(candidates, tuple(row.presence.values())), drawings)
        frame = pack(gated(row, estimate, manifest.classes, manifest.threshold, row.corrected or bool(drawings)))
        manifest.save(folder / layout.MANIFEST)
        write_files(folder, frame)
        rows[place] = frame.row
        with replacing(folder / layout.ROWS) as draft:
            draft.write_bytes(b"".join(row.line() for row in rows))
        manifest = replace(manifest, found={name: sum(row.area[name] > 0 for row in rows) for name in manifest.classes})
        manifest.save(folder / layout.MANIFEST)
    return VideoResults(results.name, folder, manifest)


def _as_it_was_run(results: VideoResults, row: Row) -> tuple[Row, Labels]:
    """The frame before its first amendment."""
    kept_row = results.folder / layout.UNAMENDED / f"{row.index}.json"
    kept_labels = kept_row.with_suffix(".png")
    if not kept_row.exists():
        with replacing(kept_row) as draft:
            write_labels(kept_labels, results.candidates(row))
            draft.write_bytes(row.line())
    return Row(**json.loads(kept_row.read_bytes())), read_labels(kept_labels)
