"""Cached reads of the results folder, finished or in progress, with labels mapped to the current class ids."""

import math
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from fewvos.annotate.uncertain_frames import Suggestion, suggest_frames
from fewvos.errors import FewvosError
from fewvos.results.folder import ROWS
from fewvos.results.reader import VideoResults, read_results
from fewvos.results.rows import Row, read_rows
from fewvos.ui.catalog import VideoEntry
from fewvos.ui.example_store import ExampleStore
from fewvos.ui.paths import ProjectPaths
from fewvos.ui.provenance import Provenance

_CACHED_VIDEOS = 3
_FRAMES_PER_SUGGESTION = 600  # beyond the first three
_MAX_SUGGESTIONS = 10


@dataclass
class _RowCache:
    """The rows of a file that may grow, and how far it has been read."""

    key: object
    rows: dict[int, Row] = field(default_factory=dict)
    offset: int = 0


class Predictions:
    def __init__(self, paths: ProjectPaths, store: ExampleStore, provenance: Provenance) -> None:
        self._paths, self._store, self._provenance = paths, store, provenance
        self._lock = threading.Lock()
        self._rows: OrderedDict[Path, _RowCache] = OrderedDict()
        self._suggested: dict[Path, tuple[object, list[Suggestion]]] = {}

    def stored(self, video: VideoEntry) -> VideoResults | None:
        """The video's results, unless they are of another video that once had its name."""
        results = read_results(self._paths.check_inside(self._paths.results / video.source.name), video.source.name)
        return results if results and results.manifest.identity == video.identity else None

    def finished(self, videos: list[VideoEntry]) -> list[VideoResults]:
        found = []
        for video in videos:
            with suppress(FewvosError, OSError):  # the list of videos says what is wrong with it
                if (results := self.stored(video)) and results.manifest.complete:
                    found.append(results)
        return found

    def in_progress(self, video: VideoEntry) -> VideoResults | None:
        """The results that a run is writing, which replace the stored ones once they are complete."""
        results = read_results(self._paths.results / video.source.name, video.source.name)
        return results and results.replacement

    def version(self, results: VideoResults) -> str:
        """Changes with every frame that is added or amended."""
        status = (results.folder / ROWS).stat()
        return f"{status.st_mtime_ns:x}-{status.st_size:x}"

    def frames_done(self, results: VideoResults) -> int:
        """Counts the rows of unfinished results, since a killed run leaves its manifest behind them."""
        if results.manifest.complete:
            return results.manifest.frames
        return _count_lines(results.folder / ROWS, self.version(results))

    def class_names(self, results: VideoResults) -> dict[int, str]:
        """The current classes by id, each with the name that it had when the results were made."""
        pairs = zip(self._provenance.class_ids(results.manifest), results.manifest.classes, strict=True)
        return {class_id: name for class_id, name in pairs if class_id in self._store.classes}

    def thresholds(self, results: VideoResults) -> dict[int, float]:
        return {class_id: results.manifest.thresholds[name] for class_id, name in self.class_names(results).items()}

    def rows(self, results: VideoResults) -> dict[int, Row]:
        """The rows by frame number. Only the rows that are new since the last call are read."""
        path = results.folder / ROWS
        with self._lock:
            status = path.stat()
            # Complete results no longer grow, so any change is a new file.
            key = status.st_ino, status.st_mtime_ns if results.manifest.complete else results.manifest.fingerprint
            cache = self._rows.pop(path, None)
            if not cache or cache.key != key or cache.offset > status.st_size:
                cache = _RowCache(key)
            for row, end in read_rows(path, cache.offset):
                cache.rows[row.index], cache.offset = row, end
            self._rows[path] = cache
            if len(self._rows) > _CACHED_VIDEOS:
                self._rows.popitem(last=False)
            return dict(cache.rows)

    def timeline(self, results: VideoResults, bins: int) -> dict[str, Any]:
        """The bins' edges in frames, and each class's presence and count, max-pooled so that a brief visit shows."""
        rows, names = list(self.rows(results).values()), self.class_names(results)
        if not rows:
            return {}
        starts = np.arange(0, len(rows), math.ceil(len(rows) / bins))

        def pooled(by_row: list[dict[str, Any]]) -> dict[int, list[float]]:
            series = {class_id: [each.get(name, 0) for each in by_row] for class_id, name in names.items()}
            return {class_id: np.maximum.reduceat(each, starts).round(3).tolist() for class_id, each in series.items()}

        return {
            "edges": [*(rows[start].index for start in starts), rows[-1].index + results.manifest.every],
            "presence": pooled([row.presence for row in rows]),
            "counts": pooled([row.count or {} for row in rows]),
            "thresholds": self.thresholds(results),
        }

    def suggestions(self, results: VideoResults) -> list[Suggestion]:
        """The frames worth checking. Cached until the next run, so that corrections do not reorder the list."""
        manifest, known = results.manifest, self._suggested.get(results.folder)
        key = run_key(results), manifest.threshold
        if not known or known[0] != key:
            count = min(_MAX_SUGGESTIONS, 3 + manifest.frames // _FRAMES_PER_SUGGESTION)
            known = key, suggest_frames(results.rows, results.labels, fmean(manifest.thresholds.values()), count)
            self._suggested[results.folder] = known
        return known[1]


def run_key(results: VideoResults) -> tuple[object, ...]:
    """Identifies the run that made these results. Unlike the fingerprint, corrections do not change it."""
    manifest = results.manifest
    return manifest.examples, manifest.method, manifest.preset, manifest.identity, manifest.frames


@lru_cache(maxsize=1024)
def _count_lines(path: Path, version: str) -> int:
    with path.open("rb") as file:
        return sum(line.endswith(b"\n") for line in file)
