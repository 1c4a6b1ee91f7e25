"""From the tasks' sums to figures: per class, per fold or track, and overall, each with its spread over the runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from fewvos.formats.documents import grouped
from fewvos.papers.datasets.tasks import Task
from fewvos.papers.evaluation.score_log import Scores
from fewvos.scoring.scorer import Sums

Figures = dict[str, float]  # in percent, by metric


def summarise(scored: Sequence[tuple[Task, Scores]], published: bool, window: int) -> dict[str, Any]:
    """One method's part of the report. The papers average their folds; tracks are not averaged."""
    groups, by_run = {}, defaultdict(list)
    for group, in_group in grouped(scored, lambda pair: pair[0].group).items():
        classes, runs = defaultdict(list), []
        for run, in_run in grouped(in_group, lambda pair: pair[0].run).items():
            figures = _run_figures(in_run, published, window)
            for name in figures:
                classes[name].append(figures[name])
            runs.append(_mean(figures.values()))
            windows = [(sums.vspw_consistency, sums.vspw_windows) for _, scores in in_run for sums in scores.values()]
            if (consistency := _pooled(windows)) is not None:  # VSPW's script knows no classes
                runs[-1][f"VC{window}_vspw"] = 100 * consistency
            by_run[run].append(runs[-1])
        groups[group] = {
            "figures": _mean_and_deviation(runs),
            "classes": {name: _mean_and_deviation(classes[name]) for name in classes},
        }
    overall = (
        _mean_and_deviation([_mean(folds) for folds in by_run.values()]) if published and len(groups) > 1 else None
    )
    return {"mean": overall, "groups": groups}


def _run_figures(scored: Sequence[tuple[Task, Scores]], published: bool, window: int) -> dict[str, Figures]:
    classes = grouped((pair for _, scores in scored for pair in scores.items()), lambda pair: pair[0])
    videos = any(len(task.frames) > window for task, _ in scored)
    return {name: _class_figures([sums for _, sums in classes[name]], published, window, videos) for name in classes}


def _class_figures(tasks: Sequence[Sums], published: bool, window: int, videos: bool) -> Figures:
    """The papers average J and F over all frames of a class. On other data, as in DAVIS, each video counts once."""
    average = _pooled if published else _by_task
    present = [sums for sums in tasks if sums.frames]
    figures = {
        "J": average([(sums.j, sums.frames) for sums in tasks]),
        "F": average([(sums.f, sums.frames) for sums in tasks]),
        "mIoU": _pooled([(sums.intersection, sums.union) for sums in tasks]),
        # TTI scores a video that is too short for a window as 0.
        f"VC{window}_tti": _by_task([(s.tti_consistency, max(s.tti_windows, 1)) for s in present]) if videos else None,
        f"VC{window}_vspw": _pooled([(sums.vspw_consistency, sums.vspw_windows) for sums in tasks]),
        "false_alarms": _by_task([(sums.alarms, sums.absent_frames) for sums in tasks if not sums.frames]),
    }
    return {metric: 100 * value for metric, value in figures.items() if value is not None}


def _pooled(fractions: Sequence[tuple[float, int]]) -> float | None:
    total = sum(count for _, count in fractions)
    return sum(part for part, _ in fractions) / total if total else None


def _by_task(fractions: Sequence[tuple[float, int]]) -> float | None:
    shares = [part / count for part, count in fractions if count]
    return fmean(shares) if shares else None


def _columns(rows: Iterable[Mapping[str, float]]) -> dict[str, list[float]]:
    columns = defaultdict(list)
    for row in rows:
        for metric, value in row.items():
            columns[metric].append(value)
    return columns


def _mean(rows: Iterable[Figures]) -> Figures:
    return {metric: fmean(values) for metric, values in _columns(rows).items()}


def _mean_and_deviation(runs: Sequence[Figures]) -> dict[str, Any]:
    return {
        metric: {"mean": fmean(values), "deviation": stdev(values) if len(values) > 1 else None, "runs": values}
        for metric, values in _columns(runs).items()
    }
