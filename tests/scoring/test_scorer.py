import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from fewvos.records import VOID
from fewvos.scoring.scorer import Scorer, Sums, score_frame


def sums_of(pairs, **options):
    scorer = Scorer(1, **options)
    for labels, truth in pairs:
        scorer.add(np.uint8([labels]), np.uint8([truth]))
    return scorer.sums


def test_known_values_and_void():
    sums = sums_of([([1, 1, 0, 1, 2], [0, 1, 1, VOID, 1])], alone=False)
    assert (sums.j, sums.dice, sums.predicted_area, sums.true_area) == (1 / 4, 2 / 5, 2, 3)


def test_empty_masks_count_only_for_a_lone_class_in_a_video_that_shows_it():
    pairs = [([0, 0], [0, 0]), ([1, 0], [0, 0])]
    alone, beside, absent = (
        sums_of(pairs, alone=alone, present=present) for alone, present in ((True, True), (False, True), (True, False))
    )
    assert [(each.frames, each.j) for each in (alone, beside, absent)] == [(2, 1), (1, 0), (0, 0)]
    assert {(each.absent_frames, each.alarms) for each in (alone, beside, absent)} == {(2, 1)}


def test_consistency_leaves_out_the_last_window():
    sums = sums_of([([1, 1], [1, 1]), ([1, 0], [1, 1]), ([0, 0], [1, 1])], alone=True, window=2)
    assert (sums.tti_windows, sums.tti_consistency) == (1, 0.5)


@given(arrays(bool, (2, 5, 7)))
def test_dice_follows_from_j(masks):
    sums = Sums() + score_frame(*masks, alone=True)
    assert sums.frames == 1 and sums.dice == pytest.approx(2 * sums.j / (1 + sums.j))
