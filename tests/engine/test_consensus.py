"""What the video's own frames, and several examples together, change about a verdict. No network runs here."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from fewvos.engine.consensus import consensus
from fewvos.engine.moments import Sighting, Survey
from fewvos.engine.patches import View
from fewvos.engine.presence import NEEDED_ONE, Likeness
from fewvos.engine.verdicts import POOLING, appearances, pooled

seeds = st.integers(0, 2**16)


def things(count, seed=0):
    """Unit features that are all unlike each other."""
    return F.normalize(torch.randn(count, 384, generator=torch.Generator().manual_seed(seed)), dim=1)


def sighting(features, shares, likeness=2.0):
    shares = np.float32(shares).reshape(-1, 1, len(features))
    likeness = np.broadcast_to(likeness, len(shares))
    return Sighting(features[None], likeness, shares, np.zeros(shares.shape[1:]))


def survey(*arguments):
    seen = sighting(*arguments)
    return Survey(seen, seen.shares, {})


def decided(seen, *surveys):
    return (consensus(seen, seen.shares, surveys)[0, 0] > 0.5).tolist()


def test_a_stray_part_and_a_missing_one_are_outvoted_wherever_they_moved():
    patches = things(4)
    agreed = [survey(patches[[3, 2, 1, 0]], [0, 0, 1, 1]), survey(patches[[1, 0, 3, 2]], [1, 1, 0, 0])]
    wrong = survey(patches, [1, 0, 1, 0])
    assert decided(wrong.sighting, *agreed, wrong) == [True, True, False, False]


def test_what_no_survey_has_seen_stays():
    patches = things(4)
    assert decided(sighting(patches[:3], [1, 0, 1]), survey(patches[[0, 1, 3]], [1, 0, 0])) == [True, False, True]


@pytest.mark.parametrize(("likeness", "heard"), [(0.8, False), (1.1, False), (1.9, True)])
def test_what_was_outlined_for_want_of_the_class_does_not_spread(likeness, heard):
    patches = things(3)
    assert decided(sighting(patches, [1, 0, 0]), survey(patches[1:], [1, 0], likeness)) == [True, heard, False]


@given(seeds, st.integers(1, 4), st.integers(0, 5))
def test_a_consensus_is_a_set_of_shares(seed, classes, count):
    random, patches = np.random.default_rng(seed), things(6, seed)
    own, *others = (
        survey(
            patches[random.integers(6, size=6)],
            random.dirichlet([0.2] * (classes + 1), 6).T[1:],
            random.uniform(0.5, 2, classes),
        )
        for _ in range(count + 1)
    )
    shares = consensus(own.sighting, own.shares, others)
    assert shares.dtype == np.float32 and shares.min() >= 0
    assert shares.sum(0).max() <= 1 + 1e-5


def likeness_of(objects):
    views = [View(each[None], torch.ones(1, 1), torch.ones(1, 1, dtype=torch.bool)) for each in objects]
    return Likeness.fit(views, {1: list(objects)})


def test_more_is_asked_of_a_find_for_each_different_example_but_not_for_a_repeated_one():
    objects = F.normalize(things(5) + things(1, seed=1), dim=1)
    needed = [float(likeness_of(objects[:count]).needed) for count in range(1, 6)]
    assert needed == sorted(set(needed))
    assert needed[0] == float(likeness_of(objects[[0] * 5]).needed) == pytest.approx(NEEDED_ONE)


def test_a_second_look_only_lowers_and_is_not_taken_with_one_example():
    first = np.array([0.4, 1.2])
    lowered = likeness_of(things(5)).doubted(1, first, 0.5)
    assert lowered[0] == first[0] and 0.5 < lowered[1] < 1
    assert np.array_equal(likeness_of(things(1)).doubted(1, first, 0.5), first)


def test_an_appearance_ends_where_the_class_or_the_flow_does():
    outlined = np.array([[1, 0], [1, 1], [0, 1], [1, 0], [1, 0]], bool)
    found = [(label, places.tolist()) for label, places in appearances(outlined, np.array([0, 0, 0, 0, 1]))]
    assert found == [(1, [0, 1]), (1, [3]), (1, [4]), (2, [1, 2])]


@given(seeds)
def test_pooling_is_bounded_and_stays_within_a_shot(seed):
    likeness, shots = np.random.default_rng(seed).uniform(0, 3, (7, 2)), np.array([0, 0, 0, 1, 3, 3, 3])
    drawn = pooled(likeness, shots)
    assert np.abs(drawn - likeness).max() <= POOLING + 1e-9
    assert np.allclose(drawn[:3], pooled(likeness[:3], shots[:3])) and np.allclose(drawn[3], likeness[3])
