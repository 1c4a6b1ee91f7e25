"""What the engine finds, on real footage and on scenes pasted together from it."""

import gc
import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_support import MAN, fitted, masks, meadow, pasted
from support import BIKES, CARPHONE, SHARED, needs_shared, pictures, scaled

from fewvos import Example, Segmenter
from fewvos.engine.types import EncodedFrame
from fewvos.formats import read_examples
from fewvos.media.masks import read_labels
from fewvos.metrics import region_similarity
from fewvos.records import VOID


def test_looks_count_not_position():
    picture, truth = pasted((330, 140, 120))
    picture[10:130, 10:130] = scaled(pictures(BIKES, 0, 1)[0], 120, 120)
    assert region_similarity(masks(fitted(pasted((10, 10, 120))), [picture])[0], truth) > 0.85


def test_every_instance_is_found_and_both_halves(person):
    places = [(10, 100, 160), (220, 20, 110), (380, 170, 70)]
    picture, truth = pasted(*places)
    picture[:, 80:88], truth[:, 80:88] = (90, 60, 20), False
    (found,) = masks(person, [picture])
    assert region_similarity(found, truth) > 0.75
    assert all(found[pasted(place)[1]].mean() > 0.6 for place in places)
    assert min(found[:, side][truth[:, side]].mean() for side in (slice(0, 80), slice(88, 200))) > 0.6


def test_the_class_enters_late_leaves_and_returns(person):
    (left, at_left), (right, at_right) = pasted((20, 100, 150)), pasted((300, 60, 150))
    blank = [np.zeros_like(left), np.full_like(left, 255)]
    frames = [meadow()] * 3 + [left] * 3 + blank + [meadow()] * 3 + [right] * 3
    predictions = list(person.segment(frames))
    assert [bool(each.labels.any()) for each in predictions] == [False] * 3 + [True] * 3 + [False] * 5 + [True] * 3
    assert all(0 <= each.presence["person"] <= 1 for each in predictions)
    assert region_similarity(predictions[4].labels == 1, at_left) > 0.8
    assert region_similarity(predictions[12].labels == 1, at_right) > 0.8


def test_a_grey_fixed_camera_with_a_banner(person):
    def night(picture, second):
        grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        grey[250:] = 0
        return cv2.putText(grey, f"CAM 1  03:14:{second:02}", (5, 266), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))

    scenes = [pasted((60 + 5 * n, 80, 150)) if 11 <= n < 21 else pasted() for n in range(28)]
    found = masks(person, [night(picture, n) for n, (picture, _) in enumerate(scenes)])
    assert [mask.any() for mask in found] == [truth.any() for _, truth in scenes]
    assert np.mean([region_similarity(found[n], scenes[n][1]) for n in range(11, 21)]) > 0.75
    assert not any(mask[252:].any() for mask in found)


def test_a_camera_traps_pictures_are_each_looked_at(person):
    scenes = [pasted(*places) for places in ([], [], [(30, 80, 150)], [], [(300, 60, 130)], [(150, 100, 150)], [], [])]
    found = masks(person, [picture for picture, _ in scenes])
    assert min(region_similarity(mask, truth) for mask, (_, truth) in zip(found, scenes, strict=True)) > 0.8


def test_frames_far_apart_in_time_are_each_looked_at(person):
    frames = pictures(CARPHONE, 0, 41)
    sparse = [prediction.labels == 1 for prediction in person.segment(frames, every=10)]
    alone = [masks(person, [frame])[0] for frame in frames[::10]]
    assert min(map(region_similarity, sparse, alone)) > 0.95


def test_an_object_that_fills_the_frame(person):
    ys, xs = np.nonzero(MAN.labels)
    part = np.s_[ys.min() + 12 : ys.max() - 20, int(xs.mean()) - 22 : int(xs.mean()) + 18]
    truth = scaled(MAN.labels[part], 160, 320) == 1
    assert truth.mean() > 0.8
    assert region_similarity(masks(person, [scaled(MAN.image[part], 160, 320)])[0], truth) > 0.8


def test_stuff_and_things_share_a_frame():
    def scene(left, horizon):
        background = meadow().copy()
        background[horizon:] = scaled(pictures(BIKES, 0, 1)[0][:, :200], 480, 270 - horizon)
        picture, man = pasted((left, 60, 150), background=background)
        return picture, np.where(man, 2, np.arange(270)[:, None] < horizon).astype(np.uint8)

    picture, truth = scene(300, 170)
    (prediction,) = fitted(scene(30, 120), classes=("meadow", "person")).segment([picture])
    assert min(region_similarity(prediction.labels == label, truth == label) for label in (1, 2)) > 0.85


def test_an_example_smaller_than_a_patch_is_seen_close_up():
    background = scaled(pictures(BIKES, 0, 1)[0], 1920, 1080)
    picture, truth = pasted((200, 80, 120))
    assert region_similarity(masks(fitted(pasted((900, 500, 56), background=background)), [picture])[0], truth) > 0.7


@pytest.mark.parametrize("rest", [0, VOID])
def test_a_negative_example_removes_a_look_alike(person, rest):
    shown, later = (pictures(BIKES, n, n + 1)[0] for n in (38, 43))
    (look_alike,) = masks(person, [shown])
    assert look_alike.mean() > 0.01
    segmenter = fitted(MAN, (shown, np.where(look_alike, 0, rest)))
    assert not masks(segmenter, [later])[0].any()
    assert masks(segmenter, pictures(CARPHONE, 60, 61))[0].mean() > 0.2


def test_a_negative_example_removes_a_look_alike_beside_the_object(person):
    shown, later = (pictures(BIKES, n, n + 1)[0] for n in (38, 43))
    (look_alike,) = masks(person, [shown])
    beside, man = pasted((100, 60, 180), background=scaled(meadow(), 320, later.shape[0]))
    (found,) = masks(fitted(MAN, (shown, np.zeros_like(look_alike))), [np.hstack([beside, later])])
    assert region_similarity(found, np.hstack([man, np.zeros_like(look_alike)])) > 0.8


def test_an_example_says_nothing_about_the_classes_it_does_not_speak_for():
    picture, man = pasted((200, 60, 180))
    sky = np.zeros_like(man)
    sky[:40] = True
    examples = [Example(picture, np.uint8(sky) * 2, speaks_for=frozenset({2}))] * 2
    segmenter = fitted(Example(MAN.image, MAN.labels, speaks_for=frozenset({1})), *examples, classes=("person", "sky"))
    assert region_similarity(masks(segmenter, [picture[:, ::-1].copy()])[0], man[:, ::-1]) > 0.8


def test_masks_hold_still_under_sensor_noise():
    random = np.random.default_rng(0)
    frames = [(MAN.image + random.normal(0, 5, MAN.image.shape)).clip(0, 255).astype(np.uint8) for _ in range(9)]

    def flips(**settings):
        found = masks(fitted(pasted((200, 60, 180)), settings=settings), frames)
        return sum(np.count_nonzero(a != b) for a, b in itertools.pairwise(found))

    assert 2 * flips() < flips(key_every=1, survey_every=0, steady=False)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (700, 5), (75, 101)])
def test_frames_of_any_shape(person, shape):
    frames = [scaled(picture, *shape[::-1]) for picture in pictures(CARPHONE, 0, 3)]
    assert [mask.shape for mask in masks(person, frames)] == [shape] * 3


@pytest.mark.parametrize("live", [False, True])
def test_part_of_a_video_gets_the_masks_it_has_in_the_whole(live):
    segmenter, frames = fitted(MAN, live=live), [pictures(BIKES, 0, 1)[0]] * 20 + list(pictures(BIKES, 0, 56))
    whole = list(segmenter.segment(frames))[66:]
    part = list(segmenter.segment(frames, start=66))
    assert any(each.labels.any() for each in part)
    for ours, theirs in zip(part, whole, strict=True):
        assert ours.presence == theirs.presence
        assert np.array_equal(ours.candidates, theirs.candidates)


@pytest.mark.parametrize("preset", ["balanced", "best"])
def test_the_accuracy_floor_of_the_slower_presets(preset):
    scenes = [pasted((100 + 6 * n, 80, 150)) for n in range(3)]
    found = masks(fitted(MAN, preset=preset), [picture for picture, _ in scenes])
    assert min(region_similarity(mask, truth) for mask, (_, truth) in zip(found, scenes, strict=True)) > 0.88


def test_an_object_that_flow_loses_between_two_key_frames_is_found_again(person):
    places = [(20, 150, 110)] * 2 + [(180, 150, 110)] * 5 + [(340, 150, 110)] * 2
    scenes = [pasted(place) for place in places]
    found = masks(person, [picture for picture, _ in scenes])
    assert min(region_similarity(found[n], scenes[n][1]) for n in range(9)) > 0.75


def test_a_frame_that_has_not_changed_repeats_its_result_but_a_visit_of_one_frame_is_seen(person):
    (still, truth), (visit, both) = pasted((20, 100, 150)), pasted((20, 100, 150), (330, 120, 110))
    random = np.random.default_rng(0)
    frames = [visit if n == 13 else still for n in range(20)]
    found = masks(
        person, [(frame + random.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8) for frame in frames]
    )
    assert all(np.array_equal(mask, found[0]) for mask in found[:13] + found[14:])
    assert min(region_similarity(found[0], truth), region_similarity(found[13], both)) > 0.8


def test_frames_are_let_go_without_the_garbage_collector(person):
    gc.collect()
    gc.disable()
    try:
        assert len(masks(person, pictures(BIKES, 36, 48))) == 12
        assert not any(type(each) is EncodedFrame for each in gc.get_objects())
    finally:
        gc.enable()


def test_touching_objects_are_counted_and_keep_their_tracks():
    scenes = [pasted((60 + 4 * n, 80, 170), (170 + 4 * n, 100, 160)) for n in range(6)]
    assert cv2.connectedComponents(scenes[0][1].view(np.uint8))[0] == 2
    predictions = list(fitted(MAN).segment([picture for picture, _ in scenes]))
    tracks = {tuple(each.track for each in sorted(p.objects, key=lambda each: each.centroid)) for p in predictions}
    assert tracks in ({(1, 2)}, {(2, 1)})


def bench_episode(examples, video, frames, **options):
    segmenter = Segmenter.fit(SHARED / "bench/examples" / examples, **options)
    return list(segmenter.segment(pictures(SHARED / "bench/videos" / f"{video}.mp4", 0, frames)))


@needs_shared
def test_the_name_check_tells_a_bear_from_a_dog():
    assert not any(each.objects for each in bench_episode("dog-stills", "bear", 5))
    assert all(each.objects for each in bench_episode("dog-stills", "bear", 5, settings={"names": False}))
    assert all(len(each.objects) == 1 for each in bench_episode("dog-stills", "dog", 5))


@needs_shared
@pytest.mark.parametrize("name", ["class_1", "toaster"])
def test_a_meaningless_or_wrong_name_costs_nothing(name):
    examples = replace(read_examples(SHARED / "bench/examples/person-one"), classes=(name,))
    frames = pictures(SHARED / "bench/videos/hike.mp4", 0, 2)
    assert all(each.objects for each in Segmenter.fit(examples, preset="fast").segment(frames))


@needs_shared
def test_a_walker_does_not_make_the_bear_beside_him_a_person():
    for each in bench_episode("person-stills", "person-beside-bear", 9):
        truth = read_labels(SHARED / f"bench/truth/person-beside-bear/{each.index:05d}.png")
        assert region_similarity(each.labels == 1, truth == 1) > 0.7
