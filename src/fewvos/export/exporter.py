"""From a results folder to a data set, a table or overlays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.export.clips import Selection, clips_of, open_source, slugs
from fewvos.export.destination import check_free, staged
from fewvos.export.table import write_table
from fewvos.export.writers.base import Shapes, Target
from fewvos.formats.documents import one_line
from fewvos.records import MAX_CLASSES
from fewvos.results.reader import VideoResults, find_results


@dataclass(frozen=True)
class Format:
    suffix: str | None = None  # an --out that ends so names a file; any other names a folder
    shapes: tuple[Shapes, ...] = ()  # what a data set can hold, the default first. Its writer is writers/NAME.py.
    one_video_a_file: bool = False


FORMATS = {
    "coco": Format(".json", ("masks", "polygons", "boxes")),
    "ytvis": Format(".json", ("masks", "polygons", "boxes")),
    "cvat": Format(".xml", ("masks", "polygons", "boxes"), one_video_a_file=True),
    "yolo": Format(None, ("polygons", "boxes")),
    "labelme": Format(None, ("polygons", "boxes")),
    "voc": Format(None, ("masks", "boxes")),
    "overlay": Format(".mp4", one_video_a_file=True),
    "csv": Format(".csv"),
}
_FILE_SUFFIXES = {".json", ".xml", ".mp4", ".csv", ".zip", ".yaml", ".txt", ".xlsx", ".mov", ".avi", ".webm", ".gif"}


@dataclass(frozen=True)
class Exported:
    path: Path
    videos: int
    frames: int
    unfinished: tuple[str, ...]  # videos that were left out, or that the table marks as not complete


def export(
    results_dir: Path | str,
    *,
    format: str,
    out: Path | str,
    every: int = 1,
    min_score: float | None = None,
    shapes: Shapes | None = None,
    validation: float = 0,
    pictures: bool = True,
    skip_unfinished: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Exported:
    """Write the results in `format` at `out`, where nothing may be yet.

    `every` keeps each n-th frame, and `min_score` those whose classes all score at least so much. `validation` is the
    share of the videos that is held out. `on_progress` gets the frames done, and their total.
    """
    out, selection = Path(out), Selection(every, min_score)
    kind = _checked(format, selection, shapes, validation, pictures)
    if format == "csv" and out.is_dir():
        out /= "videos.csv"
    is_file = format == "csv" or (out.suffix.lower() == kind.suffix and not out.is_dir())
    if out.suffix.lower() in _FILE_SUFFIXES - {kind.suffix} or (is_file and validation):
        wanted = f"a folder or a {kind.suffix} file" if kind.suffix and not validation else "a folder"
        raise FewvosError(f"This {format} export cannot be written to {out}. Give {wanted} as --out.")
    check_free(out, folder=not is_file)

    videos, unfinished = _videos(Path(results_dir), skip_unfinished, mark_unfinished=format == "csv")
    classes = list(dict.fromkeys(name for results in videos for name in results.manifest.classes))
    if len(classes) > MAX_CLASSES and format != "csv":
        raise FewvosError(f"{results_dir} has over {MAX_CLASSES} classes in all. Export its videos apart.")
    read = Selection(every) if format == "csv" else selection
    counts = [sum(1 for _ in read.rows(results)) for results in videos]
    if format != "csv" and not (videos := [results for results, kept in zip(videos, counts, strict=True) if kept]):
        taken, cure = (f" that --every {every} takes", " or --every") if every > 1 else ("", "")
        raise FewvosError(
            f"No frame in {results_dir}{taken} shows a class with a score of {min_score}. Lower --min-score{cure}."
        )
    if is_file and kind.one_video_a_file and len(videos) > 1:
        raise FewvosError(f"{out} can hold one video, but {results_dir} has {len(videos)}. Give a folder as --out.")
    if pictures and format != "csv":
        for results in videos:  # a missing video is reported now, not after an hour
            open_source(results)

    total, done = sum(counts), count(1)

    def on_frame() -> None:
        on_progress(next(done), total)

    with staged(out.parent if is_file else out) as draft:
        if format == "csv":
            write_table(draft / out.name, videos, selection, on_frame)
        elif format == "overlay":
            from fewvos.export.overlay import write_overlay

            for results, slug in zip(videos, slugs(videos), strict=True):
                write_overlay(draft / (out.name if is_file else f"{slug}.mp4"), results, classes, selection, on_frame)
        else:
            target = Target(
                draft, list(map(one_line, classes)), shapes or kind.shapes[0], out.name if is_file else None
            )
            if is_file and pictures:
                check_free(out.with_name(target.pictures_beside))
            clips = clips_of(videos, classes, selection, validation=validation, pictures=pictures, on_frame=on_frame)
            import_module(f"fewvos.export.writers.{format}").write(target, clips)
    return Exported(out, len(videos), total, unfinished)


def _checked(format: str, selection: Selection, shapes: Shapes | None, validation: float, pictures: bool) -> Format:
    if format not in FORMATS:
        raise FewvosError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
    kind = FORMATS[format]
    if selection.every < 1 or not 0 <= (selection.min_score or 0) <= 1 or not 0 <= validation < 1:
        raise FewvosError("A value is out of range. Give --every from 1, --min-score from 0 to 1, and --val under 1.")
    if not kind.shapes and (shapes or validation or not pictures):
        raise FewvosError(
            f"The format {format} is not a data set. Leave out --boxes, --polygons, --val and --no-pictures."
        )
    if shapes and shapes not in kind.shapes:
        raise FewvosError(f"The format {format} cannot hold {shapes}, only {' or '.join(kind.shapes)}. Choose another.")
    return kind


def _videos(
    folder: Path, skip_unfinished: bool, mark_unfinished: bool
) -> tuple[Sequence[VideoResults], tuple[str, ...]]:
    videos = find_results(folder)
    if not videos:
        raise FewvosError(f"{folder} holds no results. Give the --out folder of `fewvos segment`.")
    finished = [results for results in videos if results.manifest.complete]
    unfinished = tuple(results.name for results in videos if not results.manifest.complete)
    if mark_unfinished and not skip_unfinished:
        return videos, unfinished
    if unfinished and not (skip_unfinished and finished):
        more = f" and {len(unfinished) - 1} more" if len(unfinished) > 1 else ""
        cure = ", or add --skip-unfinished" if finished else ""
        raise FewvosError(
            f"In {folder}, the results of {unfinished[0]}{more} are not finished. Run `fewvos segment` again{cure}."
        )
    return finished, unfinished
