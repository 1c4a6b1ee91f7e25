import runpy

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import SHARED, needs_shared

from fewvos.media.masks import read_labels
from fewvos.metrics import contour_accuracy, foreground_consistency, label_consistency, overlap, region_similarity

mask_pairs = st.tuples(st.just(2), st.integers(1, 12), st.integers(1, 12)).flatmap(lambda shape: arrays(bool, shape))


def square(left, size=241, side=60):
    mask = np.zeros((size, 425), bool)
    mask[90 : 90 + side, left : left + side] = True
    return mask


def test_known_values():
    assert overlap(square(100), square(130)) == (1800, 5400)
    assert region_similarity(square(100), square(130)) == pytest.approx(1 / 3)
    assert contour_accuracy(square(100), square(104)) == 1  # the tolerance is 4 pixels at this size
    assert 0.5 < contour_accuracy(square(100), square(105)) < 0.6
    assert contour_accuracy(square(0), square(300)) == 0


def test_empty_masks():
    empty = square(0, side=0)
    assert region_similarity(empty, empty) == contour_accuracy(empty, empty) == 1
    assert region_similarity(empty, square(9)) == contour_accuracy(empty, square(9)) == 0


@settings(derandomize=True, deadline=None)
@given(mask_pairs)
def test_scores_are_symmetric_and_bounded(masks):
    for score in (region_similarity, contour_accuracy):
        assert 0 <= score(*masks) == pytest.approx(score(*masks[::-1]))
        assert score(*masks) <= score(masks[0], masks[0]) == 1


@needs_shared
def test_j_and_f_equal_the_benchmark_scorer():
    scorer = runpy.run_path(str(SHARED / "bench" / "score.py"))
    pairs = [
        [read_labels(SHARED / "bench" / "truth" / video / f"{frame:05}.png") == 1 for frame in (first, first + 3)]
        for video in ("bus", "libby", "street", "cuts-dog", "parkour")
        for first in (0, 18, 40)
    ]
    noise = np.random.default_rng(0).random((20, 2, 30, 41))
    pairs += [[cv2.blur(values, (5, 5)) > 0.55 for values in pair] for pair in noise]
    for pair in pairs:
        assert region_similarity(*pair) == scorer["region_score"](*pair)
        assert contour_accuracy(*pair) == pytest.approx(scorer["contour_score"](*pair), abs=1e-12)


def test_the_two_consistencies_differ_as_defined():
    truth = np.array([[[1, 1, 1, 0, 0]], [[1, 1, 0, 0, 0]]], bool)
    predicted = np.array([[[1, 1, 0, 1, 1]], [[1, 0, 0, 1, 1]]], bool)
    assert foreground_consistency(predicted, truth) == 1 / 2
    assert label_consistency(predicted, truth) == 3 / 4  # the two steady mistakes count
    assert foreground_consistency(np.ones_like(truth), truth) == 1
    flickering = np.array([[[True]], [[False]]])
    assert foreground_consistency(flickering, flickering) == 0
    assert label_consistency(flickering, flickering) is None
