"""Tables for analysis: a row for each object and frame, or for each class and frame."""

from collections.abc import Iterator, Sequence
from itertools import chain

from fewvos.export.clips import Clip
from fewvos.export.spreadsheet import as_decimal, as_text, as_time, write_csv
from fewvos.export.target import Target
from fewvos.results.rows import Row

_FRAME_COLUMNS = ("video", "frame", "picture", "seconds", "captured")
OBJECT_COLUMNS = (
    *(*_FRAME_COLUMNS, "class", "track", "score", "area", "centroid_x", "centroid_y"),
    *("box_left", "box_top", "box_width", "box_height", "unit"),
)
COUNT_COLUMNS = (*_FRAME_COLUMNS, "class", "count", "area", "unit")


def write_objects(target: Target, clips: Sequence[Clip]) -> None:
    write_csv(target.path(target.file_name or ""), OBJECT_COLUMNS, chain.from_iterable(map(_object_lines, clips)))


def write_counts(target: Target, clips: Sequence[Clip]) -> None:
    write_csv(target.path(target.file_name or ""), COUNT_COLUMNS, chain.from_iterable(map(_count_lines, clips)))


def _object_lines(clip: Clip) -> Iterator[list[object]]:
    across, down, unit = clip.units.pixel_size
    for frame in clip.frames():
        cells = _frame_cells(clip, frame.row)
        for each in sorted(frame.objects, key=lambda each: each.track):
            (x, y), (left, top, right, bottom) = each.centroid, each.box
            box = left * across, top * down, (right - left) * across, (bottom - top) * down
            measures = map(_measure, (each.area * across * down, x * across, y * down, *box))
            yield [*cells, as_text(each.class_name), each.track, as_decimal(each.score), *measures, unit]


def _count_lines(clip: Clip) -> Iterator[list[object]]:
    across, down, unit = clip.units.pixel_size
    for row, tallies in clip.tallies():
        cells = _frame_cells(clip, row)
        for name, tally in tallies.items():
            yield [*cells, as_text(name), tally.objects, _measure(tally.area * across * down), unit]


def _frame_cells(clip: Clip, row: Row) -> list[object]:
    picture = as_text(row.stem) if clip.selection.has_stems else ""
    times = as_decimal(clip.units.seconds(row)), as_time(clip.units.captured(row))
    return [as_text(clip.results.name), row.index, picture, *times]


def _measure(value: float) -> str:
    return f"{value:.9g}"  # exact for the area of any picture, in pixels
