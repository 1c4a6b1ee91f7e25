"""Writes drawings into finished results without a run, and removes the tracks that look-alikes reject."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewvos.formats.notes import Note
from fewvos.formats.spans import spans_to_mask
from fewvos.metrics import region_similarity
from fewvos.records import VOID, Mask, TrackedObject
from fewvos.results.corrections import Drawing as CorrectionLayer
from fewvos.results.corrections import amend_frames
from fewvos.results.reader import VideoResults
from fewvos.results.rows import Row
from fewvos.ui.drawing import to_label_maps
from fewvos.ui.example_folder import StoredExample
from fewvos.ui.example_store import ExampleStore
from fewvos.ui.predictions import Predictions, run_key
from fewvos.ui.provenance import Provenance

_MIN_OVERLAP = 0.5  # the share of an object that a look-alike covers, or their IoU in adjacent frames
_MAX_GAP_SECONDS, _MAX_GAP_ROWS = 10, 30  # no track resumes after a gap that is longer than both


class _Applied(NamedTuple):
    """What was last written into a video's results."""

    fingerprint: str  # of the results afterwards
    versions: dict[int, str]  # of the drawings, by frame
    tracks: set[int]


class CorrectionWriter:
    def __init__(self, store: ExampleStore, provenance: Provenance, predictions: Predictions) -> None:
        self._store, self._provenance, self._predictions = store, provenance, predictions
        self._lock = threading.Lock()
        self._applied: dict[Path, _Applied] = {}
        self._rejected: dict[Path, tuple[object, dict[int, int]]] = {}

    def apply(self, results: VideoResults) -> None:
        """Write each drawing into its frame, remove each look-alike's track, and revert corrections that are gone."""
        with self._lock:
            drawn = self._store.on_video(results.manifest.identity)
            versions, tracks = _versions(drawn), self.rejected_tracks(results)
            last = self._applied.get(results.folder)
            if last and (last.fingerprint, last.tracks) == (results.manifest.fingerprint, set(tracks)):
                frames = {frame for frame, _ in versions.items() ^ last.versions.items()}
            else:
                frames = results.amended_frames() | self._frames_of_tracks(results, tracks)
                if drawn and not self._provenance.is_current(results.manifest):
                    frames |= drawn.keys()
            if frames and (frames := frames & self._predictions.rows(results).keys()):
                class_ids = self._provenance.class_ids(results.manifest)
                drawings = {frame: _layers(drawn.get(frame), class_ids) for frame in frames}
                results = amend_frames(results, drawings, without_tracks=tracks.keys())
            self._applied[results.folder] = _Applied(results.manifest.fingerprint, versions, set(tracks))

    def _frames_of_tracks(self, results: VideoResults, tracks: Mapping[int, int]) -> set[int]:
        rows = self._predictions.rows(results) if tracks else {}
        searches = ((list(rows).index(frame), track) for track, frame in tracks.items())
        return {frame for search in searches for frame in _frames_of_track(results, list(rows.values()), *search)}

    def rejected_tracks(self, results: VideoResults) -> dict[int, int]:
        """The tracks that a look-alike overlaps, each with a frame in which it appears."""
        drawn = self._store.on_video(results.manifest.identity)
        drawn = {frame: example for frame, example in drawn.items() if example.note.lookalikes}
        key, known = (run_key(results), _versions(drawn)), self._rejected.get(results.folder)
        if not known or known[0] != key:
            known = self._rejected[results.folder] = key, dict(self._tracks_under(results, drawn))
        return known[1]

    def _tracks_under(self, results: VideoResults, drawn: Mapping[int, StoredExample]) -> Iterator[tuple[int, int]]:
        names, step = self._predictions.class_names(results), results.manifest.every
        rows = self._predictions.rows(results) if drawn else {}
        for frame, example in drawn.items():
            for lookalike in (each for each in example.drawing.objects if each.kind == "lookalike"):
                mask = spans_to_mask(lookalike.spans, *example.size)
                # A run made with this look-alike has removed it from its frame, so try the adjacent ones too.
                near = (frame - step, frame, frame + step) if frame in rows and rows[frame].corrected else (frame,)
                for index in near:
                    if index not in rows or (index != frame and rows[max(index, frame)].cut):
                        continue
                    for each in results.original_objects(rows[index]):
                        if each.class_name == names.get(lookalike.class_id) and _matches(each, mask, index == frame):
                            yield each.track, index


def _versions(drawn: Mapping[int, StoredExample]) -> dict[int, str]:
    return {frame: example.version for frame, example in drawn.items()}


def _matches(predicted: TrackedObject, lookalike: Mask, same_frame: bool) -> bool:
    if predicted.frame_shape != lookalike.shape:
        return False
    if same_frame:
        return bool(lookalike[predicted.box.slices][predicted.box_mask].mean() >= _MIN_OVERLAP)
    return region_similarity(predicted.mask, lookalike) >= _MIN_OVERLAP


def _frames_of_track(results: VideoResults, rows: Sequence[Row], start: int, track: int) -> Iterator[int]:
    """Search outwards from a row that has the track, so that the cost does not grow with the video's length."""
    for positions in (range(start, len(rows)), range(start, -1, -1)):
        last = start
        for position in positions:
            if (
                abs(position - last) > _MAX_GAP_ROWS
                and abs(rows[position].seconds - rows[last].seconds) > _MAX_GAP_SECONDS
            ):
                break
            if any(each.track == track for each in results.original_objects(rows[position])):
                last = position
                yield rows[position].index


def _layers(example: StoredExample | None, class_ids: Sequence[int]) -> list[CorrectionLayer]:
    """The corrections that a run would read from the example: its labels, then each class's look-alikes."""
    if not example:
        return []
    labels, objects, note = to_label_maps(example.drawing, class_ids, example.size, Note())
    layers = [CorrectionLayer(labels, note.speaks_for, objects)] if note.speaks_for else []
    for label in sorted({each.label for each in note.lookalikes}):
        marked = np.where(note.lookalike_mask(label, *example.size), 0, VOID).astype(np.uint8)
        layers.append(CorrectionLayer(marked, frozenset({label})))
    return layers
