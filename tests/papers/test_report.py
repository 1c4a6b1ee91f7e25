import numpy as np
import pytest

from fewvos.papers.datasets.tasks import Task
from fewvos.papers.evaluation.report import summarise
from fewvos.scoring.scorer import Scorer, Sums


def scored(sums, name="a", group="1", run=1):
    return Task(group, run, (name,), "video", tuple(range(sums.frames))), {name: sums}


def figures(pairs, published):
    return {metric: f["mean"] for metric, f in summarise(pairs, published, 3)["groups"]["1"]["figures"].items()}


def test_each_metric_is_accumulated_its_own_way():
    long = Sums(
        8, 8, 4, intersection=900, union=900, tti_windows=5, tti_consistency=5, vspw_windows=5, vspw_consistency=5
    )
    short = Sums(2, union=100)
    other = Sums(
        4, 2, 2, intersection=1, union=2, tti_windows=1, tti_consistency=0, vspw_windows=1, vspw_consistency=0.4
    )
    pairs = [scored(long), scored(short), scored(other, "b")]
    assert figures(pairs, True) == pytest.approx({"J": 65, "F": 45, "mIoU": 70, "VC3_tti": 25, "VC3_vspw": 90})
    assert figures(pairs, False)["J"] == pytest.approx(50)


def test_the_spread_is_over_runs_of_the_mean_over_folds():
    pairs = [
        scored(Sums(1, j), group=g, run=r) for g, r, j in (("1", 1, 0.2), ("1", 2, 0.4), ("2", 1, 0.6), ("2", 2, 0.8))
    ]
    mean = summarise(pairs, True, 3)["mean"]["J"]
    assert mean["runs"] == pytest.approx([40, 60]) and mean["deviation"] == pytest.approx(200**0.5)
    assert summarise(pairs, False, 3)["mean"] is None


def sums_of(frames, **kind):
    scorer = Scorer(1, **{"alone": True, "present": True, "window": 2} | kind)
    for predicted, truth in frames:
        scorer.add(np.array([predicted], np.uint8), np.array([truth], np.uint8))
    return scorer.sums


def test_the_scorer_ignores_void_and_the_last_window():
    sums = sums_of([([1, 1, 1], [1, 1, 255]), ([1, 0, 1], [1, 1, 255]), ([0, 0, 0], [1, 1, 0])])
    assert (sums.frames, sums.j, sums.intersection, sums.union) == (3, 1.5, 3, 6)
    assert (sums.tti_windows, sums.tti_consistency) == (1, 0.5)


def test_frames_without_the_class():
    frames = [([0, 2], [0, 2]), ([1, 0], [0, 0])]
    assert (sums_of(frames).frames, sums_of(frames).j) == (2, 1)
    assert sums_of(frames, alone=False).frames == 1
    assert figures([scored(sums_of(frames, present=False))], False) == {"false_alarms": 50}
    assert "false_alarms" not in figures([scored(sums_of(frames))], False)
