"""Properties of the engine's steps that need no network."""

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BIKES, pictures

from fewvos import FewvosError
from fewvos.engine.classifier import Classifier, shares_from
from fewvos.engine.edges import along_edges
from fewvos.engine.motion import step_between
from fewvos.engine.planes import labels_of
from fewvos.engine.regions import MOST_CROPS, find_regions, plan_crops
from fewvos.engine.settings import Settings
from fewvos.engine.steadying import carried_votes
from fewvos.engine.workers import workers

seeds = st.integers(0, 2**16)


def grey(index):
    return cv2.cvtColor(pictures(BIKES, index, index + 1)[0], cv2.COLOR_RGB2GRAY)


@given(seeds, st.integers(1, 9), st.floats(0, 2))
def test_shares_are_probabilities_that_rank_classes_as_the_scores_do(seed, classes, scale):
    scores = scale * torch.rand(classes, 35, generator=torch.Generator().manual_seed(seed))
    shares = shares_from(scores, scores.flip(1))
    assert shares.min() >= 0
    assert shares.sum(0).max() <= 1 + 1e-5
    assert (shares.gather(0, scores.argmax(0, keepdim=True)) >= shares.amax(0) - 1e-6).all()


def test_a_part_that_the_examples_lack_joins_the_object_that_it_resembles():
    head, this_one, legs, grass = torch.eye(4)
    classifier = Classifier(torch.stack([head, grass]), torch.tensor([[1.0, -0.4]]))
    patches = F.normalize(torch.stack([head + 2 * this_one] * 8 + [legs + 2 * this_one] * 2 + [grass] * 20))
    plain, spread = classifier(patches)
    assert shares_from(plain, plain)[0, 8] + 0.1 < shares_from(plain, spread)[0, 8]
    assert torch.equal(plain[:, 10:], spread[:, 10:])


@given(seeds, st.sets(st.integers(1, 254), min_size=1, max_size=4))
def test_labels_are_the_likeliest_class(seed, names):
    blocks = np.random.default_rng(seed).choice([0, *names], (3, 4)).astype(np.uint8)
    truth = blocks.repeat(8, 0).repeat(8, 1)
    labels = labels_of({label: np.float32(truth == label) * 0.9 for label in names}, (48, 64))
    assert np.array_equal(labels[8::16, 8::16], blocks)


@settings(max_examples=30)
@given(seeds, st.integers(1, 12))
def test_each_region_lies_in_one_of_a_few_crops(seed, most):
    spots = np.float32(np.random.default_rng(seed).random((12, 20)) > 0.95).repeat(10, 0).repeat(10, 1)
    regions = find_regions({1: spots}, most)
    crops = plan_crops(regions)
    assert len(crops) <= MOST_CROPS
    assert sum(len(crop.regions) for crop in crops) == len(regions) <= most
    assert all(crop.box.joined(region.box) == crop.box for crop in crops for region in crop.regions)


def test_coarse_shares_snap_to_a_colour_edge():
    picture = np.full((120, 200, 3), (200, 40, 40), np.uint8)
    picture[:, 87:] = (40, 40, 200)
    coarse = cv2.resize(np.float32(picture[..., 0] > 100), (10, 6), interpolation=cv2.INTER_AREA)
    assert np.array_equal(along_edges({1: coarse}, picture)[1] > 0.5, picture[..., 0] > 100)


def test_a_mask_moves_with_the_picture():
    before, after = grey(100)[:, 20:420], grey(100)[:, 14:414]
    plane = np.zeros(np.multiply(before.shape, 2), np.float32)
    plane[200:320, 200:400] = 1
    carried = step_between(before.copy(), after.copy()).carry(plane) > 0.5
    assert (carried != np.roll(plane > 0.5, 12, 1)).sum() < 0.03 * plane.sum()


def test_votes_stop_at_a_cut_and_not_at_a_change_of_exposure():
    steps = [step_between(grey(120), grey(121) // 4 * 3), step_between(grey(121), grey(200))]
    assert not steps[0].leap
    planes = {1: np.ones_like(steps[0].memory)}
    assert [votes is not None for votes in carried_votes([planes] * 3, steps)] == [False, True, False]


def test_the_workers_leave_the_callers_threads_alone():
    before = torch.get_num_threads()
    assert workers.__wrapped__(torch.device("cpu")).submit(torch.get_num_threads).result() == 1
    assert torch.get_num_threads() == before


def test_a_setting_out_of_range_is_named():
    with pytest.raises(FewvosError, match=r"key_every must be one of .* not 3"):
        Settings(key_every=3)
