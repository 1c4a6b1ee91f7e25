"""Which videos show which class, and when: a table for a spreadsheet."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fewvos.export.clips import Selection
from fewvos.results.reader import VideoResults
from fewvos.results.rows import Row

COLUMNS = (
    *("video", "class", "frames_present", "frames", "first_seconds", "last_seconds"),
    *("peak_score", "best_frame", "best_seconds", "complete", "source"),
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# What a spreadsheet would run as a formula, or turn into a number, a date, a time or a truth value.
_NOT_TEXT = re.compile(
    rf"\s*[=+\-@'#].*|(?=.*\d)(?:[\d\s.,:/()%$€£+\-]|(?<=\d)[et]|[ap]m$|{_MONTH})+|true|false",
    re.IGNORECASE | re.DOTALL,
)


@dataclass
class _Sightings:
    present: int = 0
    first: Row | None = None
    last: Row | None = None
    best: Row | None = None


def write_table(path: Path, videos: Sequence[VideoResults], selection: Selection, on_frame: Callable[[], None]) -> None:
    # Excel reads a file as UTF-8 only if it begins with the byte order mark.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for results in videos:
            writer.writerows(_lines(results, selection, on_frame))


def _lines(results: VideoResults, selection: Selection, on_frame: Callable[[], None]) -> Iterator[list[object]]:
    seen = {name: _Sightings() for name in results.manifest.classes}
    frames = 0
    for row in Selection(selection.every).rows(results):
        frames += 1
        on_frame()
        for name, sightings in seen.items():
            if row.area[name] and row.presence[name] >= (selection.min_score or 0):
                sightings.present += 1
                sightings.first, sightings.last = sightings.first or row, row
            if not sightings.best or _rank(row, name) > _rank(sightings.best, name):
                sightings.best = row
    for name, sightings in seen.items():
        times = [f"{row.seconds:.3f}" if row else "" for row in (sightings.first, sightings.last)]
        # Also where the class was not found: its nearest miss is the frame to look at.
        best = sightings.best
        peak = [f"{best.presence[name]:.3f}", best.index, f"{best.seconds:.3f}"] if best else [""] * 3
        ending = ["yes" if results.manifest.complete else "no", _as_text(str(results.source))]
        yield [_as_text(results.name), _as_text(name), sightings.present, frames, *times, *peak, *ending]


def _rank(row: Row, name: str) -> tuple[bool, float, int]:
    return row.area[name] > 0, row.presence[name], row.area[name]


def _as_text(name: str) -> str:
    return f"'{name}" if _NOT_TEXT.fullmatch(name) else name
