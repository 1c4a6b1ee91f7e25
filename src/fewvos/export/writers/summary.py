"""Which videos show which class, and when: a row for each video and class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from fewvos.export.clips import Clip
from fewvos.export.spreadsheet import as_decimal, as_text, write_csv
from fewvos.export.target import MissingInput, Target
from fewvos.results.rows import Row

COLUMNS = (
    *("video", "class", "frames_present", "frames", "first_seconds", "last_seconds"),
    *("peak_score", "best_frame", "best_seconds", "complete", "source", "status", "note"),
)


@dataclass
class _ClassSummary:
    present: int = 0
    first: Row | None = None
    last: Row | None = None
    best: Row | None = None


def write(target: Target, clips: Sequence[Clip]) -> None:
    lines = chain(chain.from_iterable(map(_lines, clips)), map(_missing_line, target.missing))
    write_csv(target.path(target.file_name or ""), COLUMNS, lines)


def _lines(clip: Clip) -> Iterator[list[object]]:
    results = clip.results
    seen = {name: _ClassSummary() for name in results.manifest.classes}
    frames = 0
    for row in clip.rows():
        frames += 1
        for name, summary in seen.items():
            if row.area[name] and row.presence[name] >= clip.min_object_score:
                summary.present += 1
                summary.first, summary.last = summary.first or row, row
            if not summary.best or _rank(row, name) > _rank(summary.best, name):
                summary.best = row

    def seconds(row: Row | None) -> str:
        if row is None:
            return ""
        return as_decimal(row.seconds if clip.lacks_times else clip.units.seconds(row) if row.index else 0)

    notes = [clip.shortfall]
    if clip.lacks_times:
        notes.append(f"Its seconds assume {float(results.manifest.rate):g} frames a second.")
    complete = "yes" if results.manifest.complete else "no"
    ending = [complete, as_text(str(results.source)), clip.status, as_text(" ".join(filter(None, notes)))]
    for name, summary in seen.items():
        # Also where the class was not found: its nearest miss is the frame to look at.
        best = summary.best
        peak = [as_decimal(best.presence[name]), best.index, seconds(best)] if best else [""] * 3
        times = seconds(summary.first), seconds(summary.last)
        yield [as_text(results.name), as_text(name), summary.present, frames, *times, *peak, *ending]


def _missing_line(missing: MissingInput) -> list[object]:
    source, reason = as_text(str(missing.source or "")), as_text(missing.reason)
    return [as_text(missing.name), *[""] * (COLUMNS.index("complete") - 1), "no", source, missing.status, reason]


def _rank(row: Row, name: str) -> tuple[bool, float, int]:
    return row.area[name] > 0, row.presence[name], row.area[name]
