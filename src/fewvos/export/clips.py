"""Stored results as the clips that writers take: chosen, named, split, and read frame by frame."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.export.writers.base import Clip, Labelled, Split
from fewvos.media.images import write_picture
from fewvos.media.labels import renumbering
from fewvos.media.paths import is_picture
from fewvos.media.video import Video, open_video
from fewvos.records import Labels
from fewvos.results.reader import VideoResults
from fewvos.results.rows import Row

_LONGEST_NAME = 100  # bytes, so that a video's and a frame's together fit a file's name


@dataclass(frozen=True)
class Selection:
    """Which frames to keep."""

    every: int = 1
    min_score: float | None = None

    def keeps(self, place: int, row: Row) -> bool:
        """A frame is confident if it shows something and every class in it scores enough, or if it was corrected."""
        if place % self.every:
            return False
        scores = [score for name, score in row.presence.items() if row.area[name]]
        return self.min_score is None or row.corrected or (bool(scores) and min(scores) >= self.min_score)

    def rows(self, results: VideoResults) -> Iterator[Row]:
        return (row for place, row in enumerate(results.iter_rows()) if self.keeps(place, row))


def open_source(results: VideoResults) -> Video:
    if not results.source.exists():
        raise FewvosError(
            f"{results.source}, the video of {results.folder}, is no longer there. "
            "Put it back, or export a data set with --no-pictures."
        )
    video = open_video(results.source)
    if video.identity != results.manifest.identity:
        raise FewvosError(f"{results.source} has changed since {results.folder} was made. Segment it again.")
    return video


def labels_reader(results: VideoResults, classes: Sequence[str]) -> Callable[[Row], Labels]:
    """Masks numbered by `classes`, since videos in one folder may come from different fits."""
    manifest = results.manifest
    numbers = renumbering(manifest.classes, classes)
    renumber = tuple(classes[: len(manifest.classes)]) != manifest.classes

    def read(row: Row) -> Labels:
        labels = results.labels(row)
        if labels.shape != (manifest.height, manifest.width):
            raise FewvosError(f"{results.mask_path(row)} is not the size of its video. Segment the video again.")
        return numbers[labels] if renumber else labels

    return read


def clips_of(
    videos: Sequence[VideoResults],
    classes: Sequence[str],
    selection: Selection,
    *,
    validation: float,
    pictures: bool,
    on_frame: Callable[[], None],
) -> list[Clip]:
    clips = []
    for results, slug, split in zip(videos, slugs(videos), _splits(videos, validation), strict=True):
        manifest = results.manifest
        has_stems = _has_stems(results)
        frames = _frames(results, slug, has_stems, classes, selection, pictures, on_frame)
        clips.append(Clip(results.name, slug, manifest.width, manifest.height, split, has_stems, frames))
    return clips


def slugs(videos: Sequence[VideoResults]) -> list[str]:
    """A different file name for each video. None holds "__", which parts it from a frame's stem."""
    taken: set[str] = set()
    return [_unique(_safe(results.name), taken) for results in videos]


def _safe(name: str) -> str:
    """Without what a file system, or a list of names with one to a line, would take amiss."""
    text = "".join(character if character.isprintable() else "_" for character in name)
    short = text.encode()[-_LONGEST_NAME:].decode(errors="ignore")
    return re.sub(r'[\s_<>:"/\\|?*]+', "_", short).strip("_.") or "video"


def _unique(name: str, taken: set[str]) -> str:
    number, unique = 1, name
    while unique.casefold() in taken:
        number += 1
        unique = f"{name}-{number}"
    taken.add(unique.casefold())
    return unique


def _has_stems(results: VideoResults) -> bool:
    source = results.source
    return source.is_dir() or is_picture(source) or any(row.stem != f"{row.index:05d}" for row in results.iter_rows())


def _splits(videos: Sequence[VideoResults], validation: float) -> list[Split]:
    """By content, so that two copies of a video land on the same side, whatever they are named."""
    identities = sorted({results.manifest.identity for results in videos})
    if validation and len(identities) < 2:
        raise FewvosError("One video cannot be split: its frames are too alike to validate on. Segment another too.")
    held_out = set(identities[: min(max(round(validation * len(identities)), 1), len(identities) - 1)])
    return ["val" if validation and results.manifest.identity in held_out else "train" for results in videos]


def _frames(
    results: VideoResults,
    slug: str,
    has_stems: bool,
    classes: Sequence[str],
    selection: Selection,
    pictures: bool,
    on_frame: Callable[[], None],
) -> Iterator[Labelled]:
    from fewvos.export.instances import split  # loads OpenCV
    from fewvos.export.tracks import Tracker

    read, tracker, source = labels_reader(results, classes), Tracker(), cache(partial(open_source, results))
    numbers = {name: classes.index(name) + 1 for name in results.manifest.classes}
    taken: set[str] = set()

    def save_picture(index: int, path: Path) -> None:
        if pictures:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_picture(path, source().frame_at(index).image)

    for place, row in enumerate(results.iter_rows()):
        kept = selection.keeps(place, row)
        if not kept and not any(row.area.values()):
            tracker.link([])
            continue
        # Frames that are left out are still followed, so that a track is not lost between two that are kept.
        labels = read(row)
        instances = tracker.link(split(labels, {numbers[name]: round(row.presence[name], 4) for name in numbers}))
        if kept:
            name = f"{slug}__{_unique(_safe(row.stem), taken) if has_stems else row.stem}"
            stem = row.stem if has_stems else None
            yield Labelled(row.index, row.seconds, stem, name, labels, instances, partial(save_picture, row.index))
            on_frame()
    source.cache_clear()  # the writer may still hold the last frame, and with it a decoder
