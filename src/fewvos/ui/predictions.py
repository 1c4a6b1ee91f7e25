"""The results folder as the page sees it: under today's classes, while it grows, and with the corrections in it."""

import json
import threading
from collections import OrderedDict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewvos.annotate.suggestions import Suggestion, suggest_frames
from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.media.labels import renumbering, spoken_after
from fewvos.records import VOID, Estimate, Labels
from fewvos.results.corrections import amend_frame, corrected
from fewvos.results.folder import MANIFEST, ROWS
from fewvos.results.reader import VideoResults, read_results
from fewvos.results.rows import Row, read_rows
from fewvos.ui.drawings import Drawings
from fewvos.ui.library import Clip
from fewvos.ui.places import Places

_VERSION = 1
_FOLLOWED_VIDEOS = 3
_FRAMES_PER_SUGGESTION = 600  # beyond the first three
_MOST_SUGGESTIONS = 10


@dataclass
class _Followed:
    """The rows of a file that may grow, and how far it has been read."""

    mark: object
    rows: dict[int, Row] = field(default_factory=dict)
    offset: int = 0


class Predictions:
    def __init__(self, places: Places, drawings: Drawings) -> None:
        self._places, self._drawings = places, drawings
        self._lock, self._amending = threading.Lock(), threading.Lock()
        self._followed: OrderedDict[Path, _Followed] = OrderedDict()
        self._suggested: dict[Path, tuple[object, list[Suggestion]]] = {}
        self._fits_file = places.private / "fits.json"
        self._fits: dict[str, str] = {}  # the version of the examples behind each fingerprint
        with suppress(OSError, ValueError, KeyError, TypeError):  # without it, times of change decide what is stale
            if (stored := json.loads(self._fits_file.read_bytes()))["version"] == _VERSION:
                self._fits = dict(stored["fits"])

    def note_fit(self, fingerprint: str, examples_version: str) -> None:
        self._fits[fingerprint] = examples_version
        with replacing(self._fits_file) as draft:
            draft.write_text(json.dumps({"version": _VERSION, "fits": self._fits}))

    def standing(self, clip: Clip) -> VideoResults | None:
        """The results of this very video: those of another that once had its name do not count."""
        results = read_results(self._places.inside(self._places.results / clip.source.name), clip.source.name)
        return results if results and results.manifest.identity == clip.identity else None

    def growing(self, clip: Clip) -> VideoResults | None:
        results = read_results(self._places.results / clip.source.name, clip.source.name)
        return results and results.replacement

    def version(self, results: VideoResults) -> str:
        """Changes with every frame that is added or amended."""
        status = (results.folder / ROWS).stat()
        return f"{status.st_mtime_ns:x}-{status.st_size:x}"

    def is_stale(self, results: VideoResults) -> bool:
        fingerprint = results.manifest.fingerprint
        if fingerprint in self._fits:
            return self._fits[fingerprint] != self._drawings.version
        return results.manifest.is_amended or (results.folder / MANIFEST).stat().st_mtime_ns < self._drawings.changed_at

    def _current_names(self, results: VideoResults) -> list[str]:
        """A class that is gone from its place, where one stands that the results lack, has been renamed."""
        then, now = results.manifest.classes, self._drawings.classes
        return [
            now[place] if name not in now and place < len(now) and now[place] not in then else name
            for place, name in enumerate(then)
        ]

    def table(self, results: VideoResults) -> Labels:
        """From the results' labels to today's."""
        return renumbering(self._current_names(results), self._drawings.classes)

    def by_label(self, results: VideoResults) -> dict[int, str]:
        """Today's labels, each with the name that the results know it by."""
        labels = self.table(results)[1:].tolist()
        return {label: name for label, name in zip(labels, results.manifest.classes, strict=False) if label}

    def rows(self, results: VideoResults) -> dict[int, Row]:
        """By frame number. Only the rows that are new since the last call are read."""
        path = results.folder / ROWS
        with self._lock:
            status = path.stat()
            mark = status.st_ino, results.manifest.fingerprint, results.manifest.threshold
            if results.manifest.complete:  # then it no longer grows, and any change is a new file
                mark = status.st_ino, "", status.st_mtime_ns
            followed = self._followed.pop(path, None)
            if not followed or followed.mark != mark or followed.offset > status.st_size:
                followed = _Followed(mark)
            for row, end in read_rows(path, followed.offset):
                followed.rows[row.index], followed.offset = row, end
            self._followed[path] = followed
            if len(self._followed) > _FOLLOWED_VIDEOS:
                self._followed.popitem(last=False)
            return dict(followed.rows)

    def frame(self, results: VideoResults, index: int) -> tuple[Labels, dict[int, float]] | None:
        """A frame's labels and each class's presence, if the results have got so far."""
        if (row := self.rows(results).get(index)) is None:
            return None
        self._places.inside(results.mask_path(row))
        presence = {label: row.presence[name] for label, name in self.by_label(results).items()}
        return self.table(results)[results.labels(row)], presence

    def timeline(self, results: VideoResults, bins: int) -> tuple[list[int], dict[int, list[float]]]:
        """The frames at which the bins begin and end, and each class's highest presence in each: a glimpse shows."""
        rows = list(self.rows(results).values())
        if not rows:
            return [], {}
        starts = np.arange(0, len(rows), -(-len(rows) // bins))
        edges = [*(rows[start].index for start in starts), rows[-1].index + results.manifest.every]
        return edges, {
            label: np.maximum.reduceat([row.presence[name] for row in rows], starts).round(3).tolist()
            for label, name in self.by_label(results).items()
        }

    def suggestions(self, results: VideoResults) -> list[Suggestion]:
        """They stay as they are until the next run, so that the list holds still while it is worked through."""
        manifest = results.manifest
        mark = manifest.fingerprint, manifest.threshold, manifest.identity, manifest.frames
        known = self._suggested.get(results.folder)
        if not known or (known[0] != mark and not manifest.is_amended):
            count = min(_MOST_SUGGESTIONS, 3 + manifest.frames // _FRAMES_PER_SUGGESTION)
            known = self._suggested[results.folder] = (
                mark,
                suggest_frames(results.rows, results.labels, manifest.threshold, count),
            )
        return known[1]

    def stamp_corrections(self, clip: Clip, changed: Collection[int] | None = None) -> None:
        """Put the corrections of these frames, or of all, into the finished results, so that an export has them."""
        with self._amending:
            results = self.standing(clip)
            if not results or not results.manifest.complete or not self.is_stale(results):
                return
            drawn = {each.note.frame: each for each in self._drawings.all.values() if each.note.video == clip.identity}
            table = renumbering(self._drawings.classes, self._current_names(results), missing=VOID)
            for index, row in self.rows(results).items():
                if (changed is not None and index not in changed) or not (row.corrected or index in drawn):
                    continue
                stamps = []
                if drawing := drawn.get(index):
                    spoken = spoken_after(table, drawing.note.speaks_for or ())
                    stamps.append((table[self._drawings.labels(drawing.name)], spoken))
                    if changed is None and row.corrected:
                        stored = Estimate(results.labels(row), tuple(row.presence.values()))
                        if np.array_equal(corrected(stored, stamps).labels, stored.labels):
                            continue
                results = amend_frame(results, index, stamps)

    def threshold(self, clips: list[Clip]) -> float | None:
        """The one that earlier results have, so that a run from the page does not undo `fewvos threshold`."""
        for clip in clips:
            with suppress(FewvosError):
                if results := self.standing(clip):
                    return results.manifest.threshold
        return None
