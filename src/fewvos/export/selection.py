"""Which frames go into an export, and which videos are held out for validation."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.images import capture_time
from fewvos.media.paths import is_picture, listing
from fewvos.results.reader import VideoResults
from fewvos.results.rows import Row


@dataclass(eq=False)
class Selection:
    """What is kept of one video."""

    results: VideoResults
    step: int  # the source's frames from one regularly kept frame to the next
    by_score: bool  # whether frames were chosen by their scores
    frames: set[int] = field(default_factory=set)
    negatives: list[int] = field(default_factory=list)  # frames that `min_score` left out, and that are surely empty
    shown: int = 0  # how many of the frames show something
    classes: set[str] = field(default_factory=set)  # that they show
    last_index: int = 0  # of all its rows
    has_stems: bool = False  # whether its frames are files with names of their own
    first_captured: datetime | None = None  # where they are photographs that say when they were taken


def select_frames(
    results: VideoResults, among: Collection[int] | None, *, every: int, min_score: float | None, corrected: bool
) -> Selection:
    """Each n-th frame, if it shows something and all its classes reach `min_score`; with `corrected`, those too."""
    manifest, thresholds = results.manifest, results.manifest.thresholds
    selection = Selection(results, manifest.every * every, min_score is not None, has_stems=results.source.is_dir())
    for row in dated_rows(results):
        selection.last_index = row.index
        selection.has_stems |= row.stem != f"{row.index:05d}"
        selection.first_captured = selection.first_captured or row.captured
        if among is not None and row.index not in among:
            continue
        found = [name for name, area in row.area.items() if area]
        is_due = (row.index - manifest.start) // manifest.every % every == 0
        is_sure = min_score is None or (found and min(row.presence[name] for name in found) >= min_score)
        if (is_due and is_sure) or (corrected and row.corrected):
            selection.frames.add(row.index)
            selection.shown += bool(found)
            selection.classes.update(found)
        elif is_due and not found:
            is_near_miss = row.withheld and any(score > thresholds[name] / 2 for name, score in row.presence.items())
            if not is_near_miss:
                selection.negatives.append(row.index)
    return selection


def add_negatives(selections: Sequence[Selection], ratio: float) -> None:
    """Keep `ratio` empty frames for each that shows something, spread evenly over all the videos."""
    empty = [(selection, index) for selection in selections for index in selection.negatives]
    wanted = min(math.ceil(ratio * sum(selection.shown for selection in selections)), len(empty))
    for number in range(wanted):
        selection, index = empty[(2 * number + 1) * len(empty) // (2 * wanted)]
        selection.frames.add(index)


def held_out(selections: Sequence[Selection], share: float) -> set[str]:
    """The identities of the validation videos, so that copies of a video land on one side.

    Every class stays in training, and is validated too if a second video shows it, even if that exceeds `share`.
    """
    classes: dict[str, set[str]] = {}
    for selection in sorted(selections, key=lambda selection: selection.results.manifest.identity):
        classes.setdefault(selection.results.manifest.identity, set()).update(selection.classes)
    if len(classes) < 2:
        raise FewvosError("One video cannot be split: its frames are too alike to validate on. Segment another too.")
    chosen = _stratified(classes, max(round(share * len(classes)), 1))
    if not chosen:
        raise FewvosError(
            "No video can be held out: each is empty, or the only one that shows one of the classes. "
            "Segment more videos, or leave out --val."
        )
    return chosen


def _stratified(classes: Mapping[str, set[str]], wanted: int) -> set[str]:
    in_training = Counter(name for names in classes.values() for name in names)
    chosen: set[str] = set()
    unvalidated = set(in_training)

    def can_spare(video: str) -> bool:
        return video not in chosen and all(in_training[name] > 1 for name in classes[video])

    def choose(video: str) -> None:
        chosen.add(video)
        in_training.subtract(classes[video])
        unvalidated.difference_update(classes[video])

    while useful := [video for video in classes if classes[video] & unvalidated and can_spare(video)]:
        choose(max(useful, key=lambda video: len(classes[video] & unvalidated)))
    for video in classes:
        if 0 < len(chosen) < wanted and can_spare(video):
            choose(video)
    return chosen


def picture_files(source: Path) -> dict[str, Path]:
    """By stem: a folder's frames, or a photograph itself. A video has none."""
    return {file.stem: file for file in (listing(source)[0] if source.is_dir() else [source]) if is_picture(file)}


def dated_rows(results: VideoResults) -> Iterator[Row]:
    """The rows, with each photograph's capture time. Results of version 1 lack it, so it is read from the file."""
    files = None
    for row in results.iter_rows():
        if row.checksums is None and files is None:
            files = picture_files(results.source)
        file = files.get(row.stem) if files else None
        yield replace(row, captured=capture_time(file)) if file else row
