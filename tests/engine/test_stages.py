"""Properties of the engine's stages that need no network."""

import dataclasses

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BIKES, pictures

from fewvos import Example, ExampleSet, FewvosError
from fewvos.engine.augmentation import View, augmented
from fewvos.engine.calibration import ClassShapes
from fewvos.engine.config import Config
from fewvos.engine.features import tiled
from fewvos.engine.flow import flow_between, is_unchanged
from fewvos.engine.guided_filter import guided_filter
from fewvos.engine.instances import object_cores, split_by_cores
from fewvos.engine.matching import KernelRidge, LabelledPatches, propagate_labels
from fewvos.engine.regions import MAX_CROPS, find_regions, plan_crops
from fewvos.engine.rendering import labels_at, render
from fewvos.engine.scoring import Similarity
from fewvos.engine.tracking import number_tracklets, running_sums
from fewvos.engine.types import EncodedFrame
from fewvos.engine.workers import workers
from fewvos.records import Frame
from fewvos.results.components import label_map

seeds = st.integers(0, 2**16)
CONFIG = Config()


def encoded(picture, index=0):
    return EncodedFrame.of(Frame(index, index / 25, np.ascontiguousarray(picture)), CONFIG.pixels)


def street(index):
    return pictures(BIKES, index, index + 1)[0]


def unlike_features(count, seed=0):
    return F.normalize(torch.randn(count, 384, generator=torch.Generator().manual_seed(seed)), dim=1)


def discs(centres, radius, shape=(120, 160)):
    objects = np.zeros(shape, np.int32)
    for number, centre in enumerate(centres, 1):
        cv2.circle(objects, centre, radius, number, -1)
    return objects


@given(seeds, st.integers(1, 9))
def test_the_ridge_gives_probabilities(seed, classes):
    weights = torch.randn(classes, 20, generator=torch.Generator().manual_seed(seed))
    soft_labels, _ = KernelRidge(unlike_features(20), weights).predict(unlike_features(35, seed + 1), CONFIG)
    assert soft_labels.min() >= 0
    assert soft_labels.sum(0).max() <= 1 + 1e-5


def test_a_part_that_the_examples_lack_joins_the_object_that_it_resembles():
    head, this_one, legs, grass = torch.eye(4)
    ridge = KernelRidge(torch.stack([head, grass]), torch.tensor([[1.0, -0.4]]))
    patches = F.normalize(torch.stack([head + 2 * this_one] * 8 + [legs + 2 * this_one] * 2 + [grass] * 20))
    plain, diffused = (ridge.predict(patches, config)[0] for config in (Config(affinity_weight=0), CONFIG))
    assert plain[0, 8] + 0.1 < diffused[0, 8]


def propagated(own, *memory):
    """Each frame is its patches and their labels."""
    features, labels = zip(*((each[None], np.float32([[values]])) for each, values in (own, *memory)), strict=True)
    voters = [(*pair, np.array([True])) for pair in zip(features[1:], labels[1:], strict=True)]
    return (propagate_labels(features[0], labels[0], voters, CONFIG)[0, 0] > 0.5).tolist()


def test_a_stray_part_and_a_missing_one_are_outvoted_wherever_they_moved():
    patches = unlike_features(4)
    agreed = (patches[[3, 2, 1, 0]], [0, 0, 1, 1]), (patches[[1, 0, 3, 2]], [1, 1, 0, 0])
    wrong = patches, [1, 0, 1, 0]
    assert propagated(wrong, *agreed, wrong) == [True, True, False, False]


def test_what_no_memory_frame_has_seen_stays():
    patches = unlike_features(4)
    assert propagated((patches[:3], [1, 0, 1]), (patches[[0, 1, 3]], [1, 0, 0])) == [True, False, True]


def test_more_is_asked_of_an_object_for_each_different_example_but_not_for_a_repeated_one():
    def needed(objects):
        examples = [LabelledPatches(each[None], torch.ones(1, 1), torch.ones(1, 1, dtype=bool)) for each in objects]
        return float(Similarity.fit(examples, CONFIG).needed)

    objects = F.normalize(unlike_features(5) + unlike_features(1, seed=1), dim=1)
    rising = [needed(objects[:count]) for count in range(1, 6)]
    assert rising == sorted(set(rising))
    assert rising[0] == needed(objects[[0] * 5])


@given(seeds, st.sets(st.integers(1, 254), min_size=1, max_size=4))
def test_labels_are_the_likeliest_class(seed, names):
    blocks = np.random.default_rng(seed).choice([0, *names], (3, 4)).astype(np.uint8)
    truth = blocks.repeat(8, 0).repeat(8, 1)
    labels = labels_at({label: np.float32(truth == label) * 0.9 for label in names}, (48, 64))
    assert np.array_equal(labels[8::16, 8::16], blocks)


@settings(max_examples=40)
@given(seeds, st.tuples(st.integers(1, 90), st.integers(1, 90)))
def test_rendered_objects_cover_exactly_the_labelled_pixels(seed, shape):
    random = np.random.default_rng(seed)
    keys = np.append(0, random.choice([1, -1, 2], 6))
    ids = random.integers(0, 7, (4, 5)).repeat(6, 0).repeat(6, 1).astype(np.uint16)
    masks = {int(key): np.float32(np.roll(keys[ids] == key, 2, 0)) for key in set(keys[1:])}
    labels, objects = render(masks, ids, keys, random.random(7), shape, None)
    assert np.array_equal(label_map(objects, shape), labels)
    assert sum(each.area for each in objects) == np.count_nonzero(labels)


@settings(max_examples=30)
@given(seeds, st.integers(1, 12))
def test_each_region_lies_in_one_of_a_few_crops(seed, count):
    spots = np.float32(np.random.default_rng(seed).random((12, 20)) > 0.95).repeat(10, 0).repeat(10, 1)
    regions = find_regions({1: spots}, count, CONFIG)
    crops = plan_crops(regions)
    assert len(crops) <= MAX_CROPS
    assert sum(len(crop.regions) for crop in crops) == len(regions) <= count
    assert all(crop.can_use(crop.box) for crop in crops)


def test_coarse_labels_snap_to_a_colour_edge():
    picture = np.full((120, 200, 3), (200, 40, 40), np.uint8)
    picture[:, 87:] = (40, 40, 200)
    coarse = cv2.resize(np.float32(picture[..., 0] > 100), (10, 6), interpolation=cv2.INTER_AREA)
    assert np.array_equal(guided_filter({1: coarse}, picture)[1] > 0.5, picture[..., 0] > 100)


def test_five_hundred_touching_objects_part_at_their_cores():
    truth = discs([(10 + 15 * x, 10 + 15 * y) for x in range(25) for y in range(20)], 8, (310, 385))
    objects = split_by_cores(truth > 0, object_cores(truth), 4)
    assert len(np.unique(objects)) == 501
    assert min(np.bincount(objects[truth == n]).max() / (truth == n).sum() for n in range(1, 501, 7)) > 0.8


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([1, 16]))
@settings(max_examples=25)
def test_tiles_join_into_the_whole(rows, columns, stride):
    whole = torch.arange(rows * columns * (32 // stride) ** 2).view(rows * 32 // stride, -1, 1)
    tiles = tiled(lambda box: whole[type(box)(*np.array(box) // stride).slices], (rows * 32, columns * 32), stride)
    assert torch.equal(tiles, whole)


@settings(max_examples=25)
@given(seeds)
def test_an_augmented_view_keeps_its_labels_on_their_pixels(seed):
    objects = discs([(40, 40), (110, 70)], 22)
    image = np.uint8([[30] * 3, [220] * 3])[np.int32(objects > 0)]
    view = View(image, np.uint8(objects > 0), objects, None)
    changed = augmented(view, [view], (96, 128), np.random.default_rng(seed))
    assert np.array_equal(changed.objects > 0, changed.labels == 1)
    assert np.median(changed.image[changed.labels == 1]) > np.median(changed.image[changed.labels == 0]) + 10


def test_the_examples_decide_the_scale_and_what_is_counted():
    def examples(draw):
        labels = np.zeros((1080, 1920), np.uint8)
        draw(labels)
        return ExampleSet(("it",), (Example(np.zeros((1080, 1920, 3), np.uint8), labels),))

    disc = examples(lambda labels: cv2.circle(labels, (900, 500), 200, 1, -1))
    wire = examples(lambda labels: cv2.line(labels, (300, 200), (1500, 900), 1, 3))
    sky = examples(lambda labels: cv2.rectangle(labels, (0, 0), (1920, 300), 1, -1))
    shapes = [ClassShapes.fit(each, map) for each in (disc, wire, sky)]
    assert shapes[0].working_pixels(disc, CONFIG) == CONFIG.specialist_pixels
    assert shapes[1].working_pixels(wire, CONFIG) == 1920 * 1080
    assert [bool(each.is_stuff) for each in shapes] == [False, False, True]


@pytest.mark.parametrize(("frames", "tracklets"), [(2, 1), (4, 2)])
def test_a_part_that_breaks_off_is_an_object_only_if_it_stays_apart(frames, tracklets):
    first, whole, split, apart = (
        np.array(links) for links in ([[-1], [-1]], [[0], [0]], [[0, -1], [0, 0]], [[0, 1]] * 2)
    )
    links = [first, whole, split, *[apart] * (frames - 1), whole]
    numbers = number_tracklets(links, [np.ones(each.shape[1]) for each in links])
    assert len(np.unique(np.concatenate(numbers))) == tracklets


def test_a_mask_moves_with_the_picture():
    before, after = encoded(street(100)[:, 20:420]), encoded(street(100)[:, 14:414], 1)
    mask = np.zeros((272, 400), np.float32)
    mask[100:160, 100:200] = 1
    warped = flow_between(before, after, CONFIG).warp(mask) > 0.5
    assert (warped != np.roll(mask > 0.5, 6, 1)).sum() < 0.03 * mask.sum()


def test_smoothing_stops_at_a_cut_and_not_at_a_change_of_exposure():
    frames = [encoded(street(120)), encoded(street(121) // 4 * 3, 1), encoded(street(200), 2)]
    flows = [flow_between(*frames[n : n + 2], CONFIG) for n in range(2)]
    assert not flows[0].failed
    masks = {1: np.ones_like(flows[0].confidence)}
    assert [total is not None for total in running_sums([masks] * 3, flows)] == [False, True, False]


@pytest.mark.parametrize("brightness", [1, 0.1])
def test_a_small_visitor_is_a_change_by_day_and_by_night(brightness):
    scene, visited = street(0).copy(), street(0).copy()
    visited[100:108, 300:308] ^= 128
    scene, visited = (encoded(np.uint8(each * brightness)) for each in (scene, visited))
    assert is_unchanged(scene, scene, CONFIG)
    assert not is_unchanged(visited, scene, CONFIG)


def test_the_workers_leave_the_callers_threads_alone():
    before = torch.get_num_threads()
    assert workers.__wrapped__(torch.device("cpu")).submit(torch.get_num_threads).result() == 1
    assert torch.get_num_threads() == before


def test_there_are_few_tunables_and_one_out_of_range_is_named():
    assert len(dataclasses.fields(Config)) <= 35
    with pytest.raises(FewvosError, match=r"key_every must be one of .* not 3"):
        Config(key_every=3)
