"""Which frame of which video each labelled frame is, by its name or its picture."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from fewvos.errors import FewvosError
from fewvos.formats.truth import TruthFrame
from fewvos.media.video import Video
from fewvos.results.reader import VideoResults
from fewvos.results.rows import Row
from fewvos.scoring.signatures import NEAR_DUPLICATE, correlations, find_copies, signature
from fewvos.text import folded

Key = TypeVar("Key", str, int)

_LAST_NUMBER = re.compile(r"(\d{1,12})\D*$")
_PICTURE_SAMPLE = 5  # frames whose pictures are checked against the video


def assign_videos(frames: Sequence[TruthFrame], videos: Sequence[VideoResults], truth: Path) -> list[int | None]:
    """For each labelled frame, the place of its video, if that has results."""
    by_identity = {video.manifest.identity: place for place, video in enumerate(videos)}
    by_name = _unambiguous((_key(name), place) for place, video in enumerate(videos) for name in _names(video))
    by_name |= _unambiguous((_key(video.name), place) for place, video in enumerate(videos))
    stems = ((_key(row.stem), place) for place, video in enumerate(videos) for row in video.iter_rows())
    by_stem = _unambiguous((stem, place) for stem, place in stems if not stem.isdigit())

    def video_of(frame: TruthFrame) -> int | None:
        if frame.video is not None:
            return by_identity.get(frame.video)
        named = (by_name[key] for name in _video_names(frame) if (key := _key(name)) in by_name)
        return next(named, None if frame.group and is_grouped else by_stem.get(_key(frame.stem)))

    is_grouped = any(_key(frame.group or "") in by_name for frame in frames)
    places = [video_of(frame) for frame in frames]
    if any(place is not None for place in places):
        return places
    # The truth names no video, so it is all of one: the one that its own path names, or the only one.
    path = truth.resolve()
    place = next((by_name[key] for name in (path.stem, path.parent.name) if (key := _key(name)) in by_name), None)
    if place is None and len(videos) > 1:
        raise FewvosError(
            f"Nothing in {truth} says which video {frames[0].name} is from. Put each video's labels in a folder with "
            f"its name, such as {videos[0].name}, or give one video's results."
        )
    return [None if frame.video else place or 0 for frame in frames]


def assign_rows(
    frames: Sequence[TruthFrame], results: VideoResults, source: Video | None
) -> tuple[list[Row | None], bool]:
    """The row of each labelled frame of one video, and whether the truth numbers them from 1, as FFmpeg does.

    Pictures, where both sides have them, overrule names. Without them, only the last number shows a start from 1.
    """
    rows, manifest = list(results.iter_rows()), results.manifest
    readings = [_rows_by_name(frames, rows, first=first) for first in (0, 1)]
    if source and frames[0].picture() is not None:
        zero, one = (_agreement(frames, reading, source) for reading in readings)
        if max(zero, one) < NEAR_DUPLICATE:
            return _rows_by_picture(frames, rows, source), False
        from_one = one > zero
    else:
        numbers = [_last_number(frame.stem) or 0 for frame in frames]
        whole = manifest.complete and manifest.stop is None and manifest.every == 1 and bool(rows)
        from_one = whole and min(numbers) > 0 and max(numbers) - 1 == _last_number(rows[-1].stem)
    return readings[from_one], from_one and readings[0] != readings[1]


def _agreement(frames: Sequence[TruthFrame], rows: Sequence[Row | None], source: Video) -> float:
    """The mean correlation of a few of the truth's pictures with the frames of these rows."""
    pairs, values = [(frame, row) for frame, row in zip(frames, rows, strict=True) if row], []
    for frame, row in pairs[:: len(pairs) // _PICTURE_SAMPLE + 1]:
        with suppress(FewvosError):
            if (picture := frame.picture()) is not None:
                values.append(correlations([signature(picture), signature(source.frame_at(row.index).image)])[0, 1])
    return fmean(values or [0])


def _rows_by_picture(frames: Sequence[TruthFrame], rows: Sequence[Row], source: Video) -> list[Row | None]:
    """For snapshots, whose names say nothing. It decodes the whole video."""
    by_index = {row.index: row for row in rows}
    known = {frame.index: signature(frame.image) for frame in source.frames()}
    wanted = {frame: signature(picture) for frame in frames if (picture := frame.picture()) is not None}
    indices, copies = list(known), find_copies(list(wanted.values()), list(known.values()))
    found = {frame: by_index.get(indices[places[0]]) for frame, places in zip(wanted, copies, strict=True) if places}
    return [found.get(frame) for frame in frames]


def _rows_by_name(frames: Sequence[TruthFrame], rows: Sequence[Row], *, first: int) -> list[Row | None]:
    """`first` is the number that the truth's names give to frame 0."""
    by_index = {row.index: row for row in rows}
    by_stem = _unambiguous((_key(row.stem), row.index) for row in rows if not _is_numbered(row))
    by_number = _unambiguous((number, row.index) for row in rows if (number := _last_number(row.stem)) is not None)

    def index_of(frame: TruthFrame) -> int | None:
        if (index := by_stem.get(_key(frame.stem.rpartition("__")[2]), frame.index)) is not None:
            return index
        if len(rows) == len(frames) == 1 and not _is_numbered(rows[0]):
            return rows[0].index  # a photograph
        return None if (number := _last_number(frame.stem)) is None else by_number.get(number - first)

    return [None if (index := index_of(frame)) is None else by_index.get(index) for frame in frames]


def _last_number(stem: str) -> int | None:
    return int(found[1]) if (found := _LAST_NUMBER.search(stem)) else None


def _is_numbered(row: Row) -> bool:
    """Whether its stem is only its frame number, and not the name of a file."""
    return row.stem == f"{row.index:05d}"


def _names(video: VideoResults) -> set[str]:
    return {video.name.rpartition("/")[2], video.manifest.source.stem, video.manifest.source.name}


def _video_names(frame: TruthFrame) -> Iterator[str]:
    """What its video may be called, the most exact first: a/b/clip_007 may be from a/b, b, a, clip, or a photograph."""
    folders = frame.group.split("/") if frame.group else []
    if "__" in frame.stem:  # as in our own exports
        yield frame.stem.partition("__")[0]
    yield "/".join([*folders, frame.stem])
    yield from ("/".join(folders[start:]) for start in range(len(folders)))
    yield from reversed(folders)
    yield frame.stem
    yield re.sub(r"(?i)(frame)?[\W_]*\d+$", "", frame.stem)


def _key(name: str) -> str:
    """Tools differ in what they put in place of spaces, dots and slashes."""
    return re.sub(r"[\W_]+", "-", folded(name)).strip("-")


def _unambiguous(pairs: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    values = defaultdict(set)
    for key, value in pairs:
        values[key].add(value)
    return {key: found.pop() for key, found in values.items() if len(found) == 1 and key != ""}
