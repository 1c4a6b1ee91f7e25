"""A folder of results against labelled frames: figures by class and by video, and the worst frames."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.dataset import MaskValues
from fewvos.formats.documents import grouped
from fewvos.formats.truth import open_truth
from fewvos.media.sheets import grid
from fewvos.records import VOID, Labels, Picture
from fewvos.results.reader import VideoResults, find_results
from fewvos.scoring.comparison import NO_RESULT, Comparison, ScoredFrame
from fewvos.scoring.figures import CONFIDENCE, METRICS, ByClass, Figure, figure, only_class
from fewvos.scoring.pairing import assign_videos
from fewvos.scoring.scorer import total
from fewvos.text import folded

Figures: TypeAlias = Mapping[str, Figure]  # by the names in `METRICS`

_STRETCHES = 6  # that a lone video is cut into, for its intervals
_WORST_FRAMES = 6


@dataclass(frozen=True)
class ScoreReport:
    """Shares are in 0..1. A metric that has nothing to be taken on is absent."""

    overall: Figures  # the mean over classes
    by_class: Mapping[str, Figures]
    by_video: Mapping[str, Figures]  # without intervals
    frames: Mapping[str, int]  # that were scored, by video
    left_out: Mapping[str, Sequence[str]]  # the names of labelled frames, by reason
    notes: Sequence[str]
    worst: Sequence[tuple[str, int, float]]  # video, frame and J
    sheet: Picture | None  # the worst frames beside their truth; None if every frame is right

    def as_record(self) -> dict[str, Any]:
        """For JSON."""

        def plain(figures: Figures) -> dict[str, Any]:
            return {metric: each._asdict() for metric, each in figures.items()}

        return {
            "confidence": CONFIDENCE,
            "intervals_over": "videos" if len(self.frames) > 1 else "stretches",
            "frames": sum(self.frames.values()),
            "overall": plain(self.overall),
            "classes": {name: plain(figures) for name, figures in self.by_class.items()},
            "videos": {name: {"frames": self.frames[name], **plain(each)} for name, each in self.by_video.items()},
            "left_out": self.left_out,
            "notes": self.notes,
            "worst": [{"video": video, "frame": frame, "J": j} for video, frame, j in self.worst],
        }


def score(
    results: str | os.PathLike[str],
    truth: str | os.PathLike[str],
    *,
    mask_values: MaskValues | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ScoreReport:
    """Score results against labelled frames. Frames that were examples or corrections are left out.

    Args:
        results: The `--out` folder of `fewvos segment`, or one video's folder in it.
        truth: Labelled frames in any format of examples, or masks alone. Their folders or names say which video and
            frame each one is.
        mask_values: What the values in mask files stand for, where that is ambiguous.
        on_progress: Gets the frames done, and their total.

    Returns:
        The figures with their intervals, overall, by class and by video, and a sheet of the worst frames.

    Raises:
        FewvosError: If no labelled frame can be scored.
    """
    notes: list[str] = []
    videos = find_results(results, on_damaged=lambda name, error: notes.append(f"{name} is left out: {error}"))
    if not videos:
        raise FewvosError(notes[0] if notes else f"{results} holds no results; give the --out folder of a run.")
    left_out: dict[str, list[str]] = defaultdict(list)
    comparisons, done = [], count(1)
    with open_truth(Path(truth), classes=videos[0].manifest.classes, mask_values=mask_values) as labelled:
        places = dict(zip(labelled.frames, assign_videos(labelled.frames, videos, Path(truth)), strict=True))
        by_video = grouped(labelled.frames, places.__getitem__)
        if unplaced := by_video.pop(None, None):
            left_out[NO_RESULT] += [frame.name for frame in unplaced]
        for place, video in enumerate(videos):
            if place in by_video:
                comparison = Comparison(video, *_match_classes(labelled.classes, video, notes))
                comparison.score(by_video[place], lambda: on_progress(next(done), len(places)))
                comparisons += [comparison] if comparison.frames else []
                notes += comparison.notes
                for reason, names in comparison.left_out.items():
                    left_out[reason] += names
        if not comparisons:
            raise FewvosError(
                f"No frame of {truth} can be scored: {describe_left_out(left_out)}. "
                "Label frames of the segmented videos that were not examples, under their numbers or names."
            )
        worst = _worst_frames(comparisons)
        sheet = grid([cell for each, frame in worst for cell in each.sheet_row(frame)], columns=3) if worst else None

    sums = {each.results.name: total(frame.sums for frame in each.frames) for each in comparisons}
    totals = list(sums.values())
    units = totals if len(totals) > 1 else [total(f.sums for f in run) for run in _stretches(comparisons[0].frames)]
    classes = dict.fromkeys(name for video in totals for name in video)
    return ScoreReport(
        overall=_figures(totals, units),
        by_class={name: _figures(only_class(totals, name), only_class(units, name)) for name in classes},
        by_video={name: _figures([video]) for name, video in sums.items()},
        frames={each.results.name: len(each.frames) for each in comparisons},
        left_out=dict(left_out),
        notes=list(dict.fromkeys(notes)),
        worst=[(comparison.results.name, frame.row.index, frame.j) for comparison, frame in worst],
        sheet=sheet,
    )


def describe_left_out(left_out: Mapping[str, Sequence[str]]) -> str:
    parts = (f"{len(names):,} {why} ({names[0]}{', ...' * (len(names) > 1)})" for why, names in left_out.items())
    return "; ".join(parts) or "it has no labelled frame"


def _match_classes(true_classes: Sequence[str], video: VideoResults, notes: list[str]) -> tuple[Labels, list[str]]:
    """A table [256] from the truth's labels to the results', and the names of the classes that both know."""
    classes = video.manifest.classes
    known = {folded(name): name for name in classes}
    names = [name if name in classes else known.get(folded(name)) for name in true_classes]
    if names == [None] and len(classes) == 1:
        names = [classes[0]]
        notes.append(f"The truth's only class, {true_classes[0]}, is taken to be {classes[0]}.")
    if names and not any(names):
        raise FewvosError(
            f"The truth's classes ({', '.join(true_classes[:8])}) are none of the results' ({', '.join(classes[:8])}). "
            "Give them the same names."
        )
    if extra := [true for true, name in zip(true_classes, names, strict=True) if name is None]:
        notes.append(f"The results have no class {', '.join(extra)}, so that counts as background.")
    scored = [name for name in classes if name in names or not names]
    if unscored := [name for name in classes if name not in scored]:
        notes.append(f"The truth has no class {', '.join(unscored)}, so that is not scored.")
    table = np.zeros(256, np.uint8)
    table[1 : len(names) + 1], table[VOID] = [classes.index(name) + 1 if name else 0 for name in names], VOID
    return table, scored


def _figures(videos: Sequence[ByClass], units: Sequence[ByClass] = ()) -> Figures:
    return {name: found for name, metric in METRICS.items() if (found := figure(metric, videos, units))}


def _stretches(frames: Sequence[ScoredFrame]) -> list[Sequence[ScoredFrame]]:
    runs = np.array_split(np.arange(len(frames)), min(_STRETCHES, len(frames)))
    return [frames[run[0] : run[-1] + 1] for run in runs]


def _worst_frames(comparisons: Sequence[Comparison]) -> list[tuple[Comparison, ScoredFrame]]:
    """At most one from each stretch of a video, or one mistake's frames would fill the sheet."""
    worst = [(each, min(run, key=lambda frame: frame.j)) for each in comparisons for run in _stretches(each.frames)]
    return sorted((pair for pair in worst if pair[1].j < 1), key=lambda pair: pair[1].j)[:_WORST_FRAMES]
