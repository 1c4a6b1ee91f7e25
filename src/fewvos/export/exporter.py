"""From a results folder to a data set, a table, a report or overlays."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from pkgutil import resolve_name

from fewvos.errors import FewvosError
from fewvos.export.clips import Clip
from fewvos.export.destination import check_free, staged
from fewvos.export.inputs import ExportInputs, gather
from fewvos.export.options import ExportOptions
from fewvos.export.selection import Selection, add_negatives, held_out
from fewvos.export.target import Shapes, Target
from fewvos.export.units import Units, parse_duration, parse_pixel_size
from fewvos.file_names import UniqueNames, slug
from fewvos.media.paths import IGNORE_MARK
from fewvos.records import MAX_CLASSES
from fewvos.text import one_line

NEGATIVES = 0.25  # empty frames for each that shows something: enough to teach the background, too few to swamp it

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    """What an export wrote. Its problems and notes are also logged as warnings."""

    path: Path
    videos: int
    frames: int
    unfinished: tuple[str, ...]  # videos that were left out, or that the table marks as not complete
    problems: tuple[str, ...] = ()  # a line for each video that could not be exported, or not wholly
    notes: tuple[str, ...] = ()


def export(
    results_dir: Path | str,
    *,
    format: str,
    out: Path | str,
    videos: Collection[str] | None = None,
    frames: Mapping[str, Collection[int]] | None = None,
    every: int = 1,
    min_score: float | None = None,
    negatives: float | None = None,
    shapes: Shapes | None = None,
    validation: float = 0,
    pictures: bool = True,
    pixel_size: float | str | None = None,
    interval: float | str | None = None,
    gap: float | str | None = None,
    skip_unfinished: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Exported:
    """Write results in another format. A video or frame that cannot be read is left out, and named in `problems`.

    Args:
        results_dir: The `--out` folder of `fewvos segment`, or one video's folder in it.
        format: One of `FORMATS`.
        out: A file or folder that does not exist yet, or an empty folder.
        videos: Only the results of these names.
        frames: Only these frame numbers, of the results of these names.
        every: Keep each n-th frame, and the corrected ones.
        min_score: In a data set or overlay, keep the frames whose classes all score so much; otherwise, such objects.
        negatives: With `min_score`, how many empty frames a data set keeps for each that shows something.
        shapes: How a data set holds its objects, if not in its format's default way.
        validation: The share of a data set's videos that is held out.
        pictures: Whether a data set has the frames, and a report thumbnails.
        pixel_size: In micrometres, or with a unit, as in "2mm". It overrides the source's own.
        interval: Between the source's frames: seconds, or with a unit, as in "5min". It overrides the source's own.
        gap: In a report, the longest pause within an event, given like `interval`.
        skip_unfinished: Leave out unfinished results, which otherwise stop the export.
        on_progress: Gets the frames done, and their total. An exception from it ends the export.

    Returns:
        What was written, and what had to be left out.

    Raises:
        FewvosError: Nothing could be exported, and nothing was written.
    """
    options = ExportOptions(
        format=format,
        every=every,
        min_score=min_score,
        negatives=negatives,
        shapes=shapes,
        validation=validation,
        pictures=pictures,
        pixel_size=None if pixel_size is None else parse_pixel_size(pixel_size),
        interval=None if interval is None else parse_duration(interval, "--interval"),
        gap=None if gap is None else parse_duration(gap, "--gap"),
        skip_unfinished=skip_unfinished,
    )
    kind, results_dir = options.kind, Path(results_dir)
    folder, file_name = options.place(Path(out))
    path = folder / (file_name or "")
    check_free(path, folder=not file_name)

    inputs = gather(results_dir, _wanted(videos, frames), options)
    selections = _selections(inputs, options, results_dir)
    if file_name and kind.one_video_a_file and len(selections) > 1:
        raise FewvosError(f"{out} can hold one video, but {results_dir} has {len(selections)}. Give a folder as --out.")
    classes = list(dict.fromkeys(name for each in selections for name in each.results.manifest.classes))
    if len(classes) > MAX_CLASSES and kind.shapes:
        raise FewvosError(f"{results_dir} has over {MAX_CLASSES} classes in all. Export its videos apart.")
    total, done = sum(len(each.frames) for each in selections), count(1)
    clips = _clips(selections, classes, options, lambda: on_progress(next(done), total))

    with staged(folder) as draft:
        names = list(map(one_line, classes)) if kind.shapes else classes
        target = Target(draft, file_name, names, shapes, pictures, options.gap, inputs.unusable + inputs.unsegmented)
        if kind.shapes and file_name and pictures:
            check_free(folder / target.pictures_beside)
        if format == "report" and file_name:
            check_free(path.with_suffix(".csv"))
        resolve_name(f"{__package__}.{kind.writer}")(target, clips)
        problems, written = _problems(inputs, clips), total - sum(len(clip.skipped) for clip in clips)
        if not written and not kind.lists_every_input:
            raise FewvosError(problems[0])
        if kind.shapes and (picture_folder := draft / (target.pictures_beside if file_name else "")).is_dir():
            (picture_folder / IGNORE_MARK).touch()  # or a later run would take these pictures for footage

    notes = tuple(_notes(inputs, clips, options))
    for line in (*notes, *problems):
        _log.warning(line)
    whole_or_part = sum(kind.lists_every_input or len(clip.skipped) < len(clip.selection.frames) for clip in clips)
    return Exported(path, whole_or_part, written, tuple(inputs.unfinished), problems, notes)


def _wanted(
    videos: Collection[str] | None, frames: Mapping[str, Collection[int]] | None
) -> Mapping[str, Collection[int] | None] | None:
    if frames is None:
        return None if videos is None else dict.fromkeys(videos)
    return {name: set(indices) for name, indices in frames.items() if videos is None or name in videos}


def _selections(inputs: ExportInputs, options: ExportOptions, results_dir: Path) -> list[Selection]:
    if options.kind.lists_every_input:
        return inputs.selections
    if options.kind.shapes and options.min_score is not None:
        default = NEGATIVES if options.min_score else 0  # a score of 0 asks just for the frames that show something
        add_negatives(inputs.selections, default if options.negatives is None else options.negatives)
    if selections := [each for each in inputs.selections if each.frames]:
        return selections
    if inputs.unusable:
        raise FewvosError(inputs.unusable[0].reason)
    if options.min_score is None:
        raise FewvosError(f"{results_dir} has none of the frames that were asked for. Ask for others.")
    taken, cure = (f" that --every {options.every} takes", " or --every") if options.every > 1 else ("", "")
    raise FewvosError(
        f"No frame in {results_dir}{taken} shows a class with a score of {options.min_score}. Lower --min-score{cure}."
    )


def _clips(
    selections: Sequence[Selection], classes: Sequence[str], options: ExportOptions, on_frame: Callable[[], None]
) -> list[Clip]:
    slugs = UniqueNames()
    validated = held_out(selections, options.validation) if options.validation else set()
    return [
        Clip(
            selection=each,
            slug=slugs.take(slug(each.results.name)),
            split="val" if each.results.manifest.identity in validated else "train",
            units=Units(each.results.manifest, each.first_captured, options.pixel_size, options.interval),
            classes=classes,
            min_object_score=0 if options.takes_whole_frames else options.min_score or 0,
            on_frame=on_frame,
        )
        for each in selections
    ]


def _problems(inputs: ExportInputs, clips: Sequence[Clip]) -> tuple[str, ...]:
    return (
        *(f"{each.name} is left out: {each.reason}" for each in inputs.unusable),
        *(f"{clip.results.name}: {clip.describe(clip.skipped)}" for clip in clips if clip.skipped),
    )


def _notes(inputs: ExportInputs, clips: Sequence[Clip], options: ExportOptions) -> Iterator[str]:
    if options.skip_unfinished or options.kind.lists_every_input:
        fate = "left out" if options.skip_unfinished else "marked so in the table"
        yield from (f"{name} is not complete, and is {fate}." for name in inputs.unfinished)
    for each in inputs.unsegmented:
        if each.status != "passed over":
            yield f"{each.name} has no results ({each.status}): {each.reason}"
    if lacking := [clip for clip in clips if clip.thumbnail_error]:
        yield f"There are thumbnails missing for {_some(lacking)}: {lacking[0].thumbnail_error}"
    untimed = [clip for clip in clips if clip.lacks_times]
    if untimed and not options.takes_whole_frames:
        rate = float(untimed[0].results.manifest.rate)
        fate = f"assume {rate:g} frames a second" if options.format == "csv" else "are left out"
        yield f"The frames of {_some(untimed)} carry no times, so their seconds {fate}. Give --interval for real ones."
    if options.validation:
        validated = {name for clip in clips if clip.split == "val" for name in clip.selection.classes}
        if lone := sorted({name for clip in clips for name in clip.selection.classes} - validated):
            yield f"No video of {', '.join(lone)} can be spared for validation. Segment more videos."


def _some(clips: Sequence[Clip]) -> str:
    return clips[0].results.name + (f" and {len(clips) - 1} more" if len(clips) > 1 else "")
