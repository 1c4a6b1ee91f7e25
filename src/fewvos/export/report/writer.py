"""The report's rows, as a page and as a table."""

import base64
import json
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import NamedTuple

from fewvos.export.clips import Clip
from fewvos.export.report.events import Event, Observation, find_events
from fewvos.export.report.thumbnails import thumbnails
from fewvos.export.selection import picture_files
from fewvos.export.spreadsheet import as_text, as_time, write_csv
from fewvos.export.target import Target
from fewvos.media.drawing import class_colour


class _Line(NamedTuple):
    """An event, an empty video or burst, or an input that was not wholly looked at."""

    video: str
    file: str
    status: str
    captured: str = ""
    class_name: str = ""
    individuals: int | None = None
    score: float | None = None
    duration_seconds: float | None = None
    start_seconds: float | None = None
    first_frame: int | None = None
    last_frame: int | None = None
    frames: int | None = None
    best_frame: int | None = None
    best_file: str = ""
    note: str = ""


COLUMNS = tuple(name.removesuffix("_name") for name in _Line._fields)


def write(target: Target, clips: Sequence[Clip]) -> None:
    events = sorted(find_events(clips, target.gap), key=lambda event: as_time(event.first.captured) or "unknown")
    files_of = cache(picture_files)

    def file_of(observation: Observation) -> str:
        source = observation.clip.results.source
        return str(files_of(source).get(observation.row.stem, source))

    lines = [_line(event, file_of(event.first), file_of(event.best)) for event in events]
    lines += _shortfalls(target, clips)
    page = target.path(target.file_name or "report.html")
    write_csv(page.with_suffix(".csv"), COLUMNS, map(_cells, lines))
    with target.open(page.name) as file:
        file.write(_page(lines, target.classes))
        # The pictures come last, so that the table shows before they are parsed.
        for place, picture in thumbnails(events, len(target.classes)) if target.pictures else ():
            file.write(f'<script type="text/plain" id="t{place}">{base64.b64encode(picture).decode()}</script>\n')


def _line(event: Event, file: str, best_file: str) -> _Line:
    first, is_video = event.first, event.first.clip.units.is_timed
    return _Line(
        video=first.clip.results.name,
        file=file,
        status="event" if event.class_name else "empty",
        captured=as_time(first.captured),
        class_name=event.class_name or "",
        individuals=event.count,
        score=_rounded(event.score),
        duration_seconds=_rounded(event.duration),
        start_seconds=_rounded(first.seconds) if is_video else None,
        first_frame=first.row.index,
        last_frame=event.last.row.index,
        frames=event.frames,
        best_frame=event.best.row.index,
        best_file=best_file,
    )


def _shortfalls(target: Target, clips: Sequence[Clip]) -> Iterator[_Line]:
    for clip in clips:
        if clip.shortfall:
            status = "damaged" if clip.status == "done" else clip.status
            yield _Line(clip.results.name, str(clip.results.source), status, note=clip.shortfall)
    for missing in target.missing:
        yield _Line(missing.name, str(missing.source or ""), missing.status, note=missing.reason)


def _rounded(number: float | None) -> float | None:
    return None if number is None else round(number, 3)


def _cells(line: _Line) -> list[object]:
    named = zip(COLUMNS, line, strict=True)
    return [as_text(cell) if isinstance(cell, str) and name != "captured" else cell for name, cell in named]


def _page(lines: Sequence[_Line], classes: Sequence[str]) -> str:
    colours = [class_colour(label) for label in range(1, len(classes) + 1)]
    data = json.dumps(
        {"columns": COLUMNS, "rows": lines, "classes": classes, "colours": colours}, separators=(",", ":")
    )
    page, style, script = ((files(__package__) / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    # Without a "<", no name can end the element that holds it.
    return Template(page).substitute(style=style, script=script, data=data.replace("<", "\\u003c"))
