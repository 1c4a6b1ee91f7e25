"""Making corrections stand in finished results, without a run."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.records import VOID, Estimate
from fewvos.results import folder as layout
from fewvos.results import originals
from fewvos.results.components import label_map
from fewvos.results.drawings import Drawing, corrected, inherited_tracks, without_objects
from fewvos.results.frame_files import keep_edited_rows, read_objects, write_files
from fewvos.results.manifest import Manifest
from fewvos.results.objects import StoredObjects
from fewvos.results.presence import thresholded
from fewvos.results.reader import VideoResults, read_results
from fewvos.results.replacement import settle
from fewvos.results.rows import Files, Row, pack
from fewvos.results.version1 import upgrade
from fewvos.tracking import TrackState

__all__ = ["Drawing", "amend_frame", "amend_frames", "corrected"]


def amend_frame(results: VideoResults, index: int, drawings: Sequence[Drawing]) -> VideoResults:
    return amend_frames(results, {index: drawings})


def amend_frames(
    results: VideoResults, drawings: Mapping[int, Sequence[Drawing]], *, without_tracks: Collection[int] = ()
) -> VideoResults:
    """Make each frame in `drawings` what the run made of it, less `without_tracks`, with its drawings laid over it.

    A drawn object takes the track of the one that it overlaps, in its frame or else in the frame before or after.
    If that changes any frame, no later run takes these results for its own.
    """
    folder = results.folder
    with layout.locked(folder):
        settle(folder)
        upgrade(folder)
        results = read_results(folder, results.name) or results
        rows, manifest = list(results.rows), results.manifest
        places, amended = {row.index: place for place, row in enumerate(rows)}, results.amended_frames()
        if missing := drawings.keys() - places.keys():
            raise FewvosError(f"{folder} has no result for frame {min(missing)}; segment that frame first.")
        try:
            for index in sorted(drawings):
                place, drawn = places[index], [_checked(Drawing(*each), results) for each in drawings[index]]
                original = originals.read(folder, rows[place], manifest)
                is_original = not drawn and set(original[1].tracks).isdisjoint(without_tracks)
                if is_original and index not in amended:
                    continue
                shape = original[1].shape or results.labels(rows[place]).shape
                neighbours = [read_objects(folder, rows[other]) for other in _same_scene(rows, place)]
                frames = [replace(original[1], shape=shape), read_objects(folder, rows[place]), *neighbours]
                row, files = _amended(original[0], frames, drawn, without_tracks, manifest)
                if row == rows[place]:
                    continue
                if manifest is results.manifest:
                    keep_edited_rows(folder, folder)
                    manifest = replace(manifest.amended(), rows_checksum=None)
                    manifest.save(folder / layout.MANIFEST)
                originals.keep(folder, *original)
                write_files(folder, row, files, earlier=rows[place])
                rows[place] = row
                manifest = replace(manifest, last_track=max(manifest.last_track, row.last_track))
        finally:
            if manifest is not results.manifest:
                manifest = _save(folder, rows, manifest)
    return VideoResults(results.name, folder, manifest)


def _amended(
    row: Row,
    frames: Sequence[StoredObjects],
    drawings: Sequence[Drawing],
    without_tracks: Collection[int],
    manifest: Manifest,
) -> tuple[Row, Files]:
    """`frames` are those whose tracks may be taken over, and the first is the frame itself as it was run."""
    own = frames[0]
    instances = own.instances()
    estimate = Estimate(label_map(instances, own.shape), tuple(row.presence.values()), instances, row.cut)
    unwanted = [each for each, track in zip(instances, own.tracks, strict=True) if track in without_tracks]
    estimate = corrected(without_objects(estimate, unwanted), drawings)
    known = [(each.instances(), each.tracks) for each in frames if each.shape == own.shape]
    tracks = inherited_tracks(estimate.objects or (), own.shape, known, manifest.last_track)
    frame = pack(thresholded(row, estimate, manifest.classes, manifest.threshold, row.corrected or bool(drawings)))
    states = {state.track: state for state in own.states}
    objects = replace(frame.objects, states=[states.get(track, TrackState(track)) for track in tracks])
    return frame.with_tracks(objects, max([row.last_track, *tracks]))


def _save(folder: Path, rows: Sequence[Row], manifest: Manifest) -> Manifest:
    lines = b"".join(row.line() for row in rows)
    with replacing(folder / layout.ROWS) as draft:
        draft.write_bytes(lines)
    found = {name: sum(row.area[name] > 0 for row in rows) for name in manifest.classes}
    manifest = replace(manifest, found=found, rows_checksum=zlib.crc32(lines) if manifest.complete else None)
    manifest.save(folder / layout.MANIFEST)
    originals.forget_unchanged(folder, rows)
    return manifest


def _checked(drawing: Drawing, results: VideoResults) -> Drawing:
    known = frozenset(range(1, len(results.manifest.classes) + 1))
    if ((drawing.labels > len(known)) & (drawing.labels != VOID)).any():
        raise FewvosError(f"The correction has a class that {results.folder} lacks; segment the video again.")
    return drawing._replace(speaks_for=None if drawing.speaks_for is None else drawing.speaks_for & known)


def _same_scene(rows: Sequence[Row], place: int) -> list[int]:
    """The places just before and after, where no cut lies between."""
    return [other for other in (place - 1, place + 1) if 0 <= other < len(rows) and not rows[max(other, place)].cut]
