"""What an example that is a frame of the video does to the frames around it."""

from unittest.mock import patch

import numpy as np
import pytest
from engine_support import MAN, fitted, masks, pasted
from support import CARPHONE, pictures, scaled

from fewvos.metrics import region_similarity
from fewvos.records import VOID


def untaught(segmenter, frames):
    with patch("fewvos.engine.teaching.REACH", 0):
        return masks(segmenter, frames)


def with_a_bag(left, top):
    """The man and a bag beside him, which belongs to the class. Returns the picture, its mask and the bag's place."""
    picture, truth = pasted((left, top, 180))
    bag = np.s_[top + 20 : top + 70, left + 10 : left + 50]
    picture[bag], truth[bag] = (250, 220, 30), True
    return picture, truth, bag


def test_a_correction_reaches_its_neighbours(person):
    scenes = [pasted((20 + 3 * n, 80, 150), (300, 80 + n, 150)) for n in range(9)]
    left_only = [truth & (np.arange(480) < 280) for _, truth in scenes]
    frames = [picture for picture, _ in scenes]
    assert region_similarity(masks(person, frames)[0], left_only[0]) < 0.6
    found = masks(fitted(MAN, (frames[4], left_only[4])), frames)
    assert min(map(region_similarity, found, left_only)) > 0.8


def test_a_correction_is_learned_where_flow_cannot_carry_it():
    scenes = [with_a_bag(left, top) for left, top in [(20, 80), (250, 30), (130, 70)]]
    frames = [picture for picture, _, _ in scenes]
    segmenter = fitted(MAN, scenes[1][:2])
    taught, plain = masks(segmenter, frames), untaught(segmenter, frames)
    for n in (0, 2):
        _, truth, bag = scenes[n]
        before, after = (1 - region_similarity(found[n], truth) for found in (plain, taught))
        assert plain[n][bag].mean() < 0.5 < taught[n][bag].mean()
        assert after < 0.75 * before


@pytest.mark.parametrize("left", [170, 300])
def test_a_twin_that_was_corrected_away_stays_away(left):
    scenes = [pasted((20 + 3 * n, 80, 150), (left, 80 + n, 150)) for n in range(7)]
    wanted = [pasted((20 + 3 * n, 80, 150))[1] for n in range(7)]
    found = masks(fitted(MAN, (scenes[3][0], wanted[3])), [picture for picture, _ in scenes])
    assert min(map(region_similarity, found, wanted)) > 0.8


def test_a_lesson_ends_at_a_cut():
    scenes = [pasted((100 + 6 * n, 80, 150)) for n in range(3)]
    frames = [picture for picture, _ in scenes] + [scaled(picture, 480, 270) for picture in pictures(CARPHONE, 0, 2)]
    segmenter = fitted(MAN, scenes[2])
    taught, plain = masks(segmenter, frames), untaught(segmenter, frames)
    assert taught[4].any()
    assert [np.array_equal(*pair) for pair in zip(taught, plain, strict=True)] == [False, False, True, True, True]


def test_an_example_that_labels_nothing_outside_its_object_spreads_nothing():
    scenes = [pasted((100 + 6 * n, 80, 150)) for n in range(3)]
    frames = [picture for picture, _ in scenes]
    segmenter = fitted(MAN, (frames[0], np.where(scenes[0][1], 1, VOID)))
    assert np.array_equal(masks(segmenter, frames), untaught(segmenter, frames))


@pytest.mark.parametrize("live", [False, True])
def test_a_lesson_crosses_into_the_next_chunk_whatever_part_is_run(live):
    frames = [scaled(picture, 320, 180) for picture in pictures(CARPHONE, 10, 46)]
    (outline,) = masks(fitted(MAN), frames[16:17])
    segmenter = fitted(MAN, (frames[16], outline), live=live)
    whole = masks(segmenter, frames)[33:]
    assert np.array_equal(whole, [each.labels == 1 for each in segmenter.segment(frames, start=33)])
    assert not np.array_equal(whole, untaught(segmenter, frames)[33:])
