import numpy as np
import pytest
from scipy import stats

from fewvos.scoring.figures import METRICS, figure
from fewvos.scoring.scorer import Sums


def videos_with(values, frames=1):
    return [{"dog": Sums(frames=frames, j=frames * value)} for value in values]


def test_the_interval_of_a_mean_is_students():
    values = [0.5, 0.62, 0.58, 0.7, 0.41]
    found = figure(METRICS["J"], videos_with(values), videos_with(values))
    assert found.interval == pytest.approx(stats.t.interval(0.95, 4, np.mean(values), stats.sem(values)))


@pytest.mark.parametrize("count", [4, 60])
def test_intervals_hold_the_true_mean_about_as_often_as_they_say(count):
    draws = np.random.default_rng(0).beta(7, 3, (200, count))
    intervals = [figure(METRICS["J"], videos, videos).interval for videos in map(videos_with, draws)]
    assert 0.9 <= np.mean([low <= 0.7 <= high for low, high in intervals]) < 1


def test_each_video_and_then_each_class_counts_once():
    videos = [*videos_with([1.0], frames=99), *videos_with([0.0]), {"cat": Sums(frames=1, j=0.1)}]
    assert figure(METRICS["J"], videos) == (pytest.approx(0.3), None)
    assert figure(METRICS["IDF1"], videos) is None
