"""Which videos of a results folder go into an export, and why each of the others does not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.export.options import ExportOptions
from fewvos.export.selection import Selection, select_frames
from fewvos.export.target import MissingInput
from fewvos.results.left_out import read_left_out
from fewvos.results.reader import VideoResults, find_results


@dataclass
class ExportInputs:
    selections: list[Selection] = field(default_factory=list)
    unusable: list[MissingInput] = field(default_factory=list)  # results that should have been exported
    unsegmented: list[MissingInput] = field(default_factory=list)  # what the runs made no results for
    unfinished: list[str] = field(default_factory=list)


def gather(folder: Path, wanted: Mapping[str, Collection[int] | None] | None, options: ExportOptions) -> ExportInputs:
    """Read every row, and open every video that is needed, so that trouble shows now and not after an hour.

    `wanted` limits it to these videos, and to these frames of each.
    """
    inputs = ExportInputs()

    def is_wanted(name: str) -> bool:
        return wanted is None or name in wanted

    def on_damaged(name: str, error: Exception) -> None:
        if is_wanted(name):
            inputs.unusable.append(MissingInput(name, None, "damaged", str(error)))

    videos = [results for results in find_results(folder, on_damaged=on_damaged) if is_wanted(results.name)]
    inputs.unsegmented = [
        MissingInput(each.name, each.source, each.status, each.reason)
        for each in read_left_out(folder)
        if is_wanted(each.name)
    ]
    if not (videos or inputs.unusable or (inputs.unsegmented and options.kind.lists_every_input)):
        raise FewvosError(f"{folder} holds no results. Give the --out folder of `fewvos segment`.")

    inputs.unfinished = [results.name for results in videos if not results.manifest.complete]
    if options.skip_unfinished or not options.kind.lists_every_input:
        videos = _finished(videos, folder, options, inputs)
    min_score = options.min_score if options.takes_whole_frames else None
    for results in videos:
        try:
            among = wanted[results.name] if wanted else None
            corrected = options.format != "labels"  # a stack's pages must be evenly spaced
            selection = select_frames(results, among, every=options.every, min_score=min_score, corrected=corrected)
            if options.takes_whole_frames and options.pictures and (selection.frames or selection.negatives):
                _check_source(results, options)
            inputs.selections.append(selection)
        except (FewvosError, OSError) as error:
            inputs.unusable.append(MissingInput(results.name, results.source, "damaged", str(error)))
    return inputs


def _check_source(results: VideoResults, options: ExportOptions) -> None:
    try:
        results.open_source()
    except FewvosError as error:
        cure = " With --no-pictures it is not needed." if options.kind.shapes else ""
        raise FewvosError(f"{error}{cure}") from error


def _finished(
    videos: list[VideoResults], folder: Path, options: ExportOptions, inputs: ExportInputs
) -> list[VideoResults]:
    """A run that was only interrupted can be finished first, so it stops the export. One that failed cannot."""
    finished = [results for results in videos if results.manifest.complete]
    waiting = [results.name for results in videos if not (results.manifest.complete or results.manifest.error)]
    if waiting and not (options.skip_unfinished and finished):
        more = f" and {len(waiting) - 1} more" if len(waiting) > 1 else ""
        cure = ", or add --skip-unfinished" if finished else ""
        raise FewvosError(
            f"In {folder}, the results of {waiting[0]}{more} are not finished. Run `fewvos segment` again{cure}."
        )
    if not (options.skip_unfinished and finished):
        failed = (results for results in videos if not results.manifest.complete)
        inputs.unusable += [
            MissingInput(each.name, each.source, "failed", each.manifest.error or "") for each in failed
        ]
    return finished
