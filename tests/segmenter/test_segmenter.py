import itertools
import threading
from dataclasses import replace

import numpy as np
import pytest
from support import BIKES, CARPHONE, demo_examples, noise, pictures, write_frames

import fewvos
from fewvos import Example, ExampleSet, FewvosError, Frame, Segmenter
from fewvos.media.video import open_video
from fewvos.metrics import region_similarity
from fewvos.records import VOID


def same(ours, theirs):
    ours, theirs = list(ours), list(theirs)
    return len(ours) == len(theirs) > 0 and all(
        (a.index, a.presence) == (b.index, b.presence) and np.array_equal(a.candidates, b.candidates)
        for a, b in zip(ours, theirs, strict=True)
    )


def test_the_public_names_exist():
    assert all(getattr(fewvos, name).__module__.startswith("fewvos.") for name in fewvos.__all__)
    assert not hasattr(fewvos, "nothing")


def test_the_engine_finds_the_man_and_a_part_equals_the_whole(person):
    whole = list(person.segment(CARPHONE, every=3))
    assert [frame.index for frame in whole] == list(range(0, 120, 3))
    assert whole[10].seconds == pytest.approx(1.001)
    assert region_similarity(whole[0].labels == 1, demo_examples().examples[0].labels == 1) > 0.7
    assert same(person.segment(CARPHONE, start=104, stop=112, every=3), whole[35:38])


def test_a_fit_and_its_file_agree(rough_person, person_file):
    loaded = Segmenter.fit(person_file)
    assert (loaded.fingerprint, loaded.classes) == (rough_person.fingerprint, ("person",))
    clip = pictures(BIKES, 40, 44)
    assert same(loaded.segment(clip), rough_person.segment(clip))


def test_live_answers_before_the_next_frame_is_pulled(person_file):
    live, pulled = Segmenter.load(person_file, live=True), []

    def camera():
        for image in itertools.cycle(pictures(CARPHONE, 0, 3)):
            pulled.append(threading.current_thread())
            yield image

    assert live.lookahead == 0
    assert [(frame.index, len(pulled)) for frame in itertools.islice(live.segment(camera()), 3)] == [
        (0, 1),
        (1, 2),
        (2, 3),
    ]
    assert set(pulled) == {threading.current_thread()}


def test_a_camera_may_reuse_its_buffer(simple):
    def camera():
        buffer = noise(0)
        for seed in range(12):
            buffer[:] = noise(seed)
            yield buffer

    assert same(simple.segment(camera()), simple.segment([noise(seed) for seed in range(12)]))


def test_frames_keep_their_numbers_times_and_stems(simple, tmp_path):
    (frame,) = simple.segment([Frame(7, 3.5, noise(0), "seven")])
    assert (frame.index, frame.seconds, frame.stem) == (7, 3.5, "seven")
    folder = write_frames(tmp_path / "clip", map(noise, range(12)))
    assert [each.stem for each in simple.segment(folder, start=1, every=5)] == ["frame_5", "frame_10"]


def test_leaving_a_video_early_ends_its_thread(simple):
    predictions = simple.segment(CARPHONE)
    next(predictions)
    predictions.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fewvos-decode")]


def test_the_threshold_withholds_classes(simple):
    frames = list(simple.segment(map(noise, range(20)), threshold=0.8))
    verdicts = set()
    for frame in frames:
        for label, name in enumerate(simple.classes, 1):
            verdicts.add(kept := frame.presence[name] >= 0.8)
            assert np.array_equal(frame.labels == label, (frame.candidates == label) & kept)
    assert verdicts == {True, False}


def test_a_class_that_no_example_shows_is_never_found(simple, colour_examples):
    (example,) = colour_examples.examples
    gap = ExampleSet(("red", "unseen", "green"), (replace(example, labels=np.uint8([0, 1, 3])[example.labels]),))
    (frame,) = Segmenter.fit(gap).segment([example.image], threshold=0)
    assert frame.presence["unseen"] == 0
    assert np.array_equal(frame.labels, gap.examples[0].labels)


def test_a_correction_stands_as_drawn_for_its_classes_only(simple, colour_examples, tmp_path):
    image = colour_examples.examples[0].image.repeat(70, axis=1)  # wider than a fit keeps its pictures
    clip, other = write_frames(tmp_path / "clip", [image] * 3), write_frames(tmp_path / "other", [image] * 4)
    drawn = np.zeros(image.shape[:2], np.uint8)
    drawn[3, 1001], drawn[20:] = 1, VOID
    correction = Example(image, drawn, "fix", frozenset({1}), open_video(clip).identity, 1)
    Segmenter.fit(replace(colour_examples, examples=(*colour_examples.examples, correction))).save(
        tmp_path / "a.fewvos"
    )
    segmenter = Segmenter.load(tmp_path / "a.fewvos")
    assert Segmenter.fit(segmenter.examples).fingerprint == segmenter.fingerprint
    before, fixed, _ = segmenter.segment(clip, threshold=0)
    assert (before.corrected, fixed.corrected, fixed.presence["red"]) == (False, True, 1)
    assert np.array_equal(fixed.labels[:20] == 1, drawn[:20] == 1)
    assert np.array_equal(fixed.labels[20:], before.labels[20:])
    assert np.array_equal(fixed.labels == 2, before.labels == 2) and (before.labels == 2).any()
    assert not any(frame.corrected for frame in segmenter.segment(other))


def test_check_singles_out_the_bad_label(simple_method, colour_examples):
    (good,) = colour_examples.examples
    bad = replace(good, labels=np.uint8([0, 2, 1])[good.labels])
    black = Example(np.zeros_like(good.image), np.zeros_like(good.labels))
    assert Segmenter.fit(colour_examples).check() == [None]
    simple_method.clear()
    scores = Segmenter.fit(replace(colour_examples, examples=(bad, black, *[good] * 18))).check()
    assert scores == [0, 1, *[1] * 18]
    assert len(simple_method) == 1 + 3


@pytest.mark.parametrize(
    ("video", "options", "message"),
    [
        ([noise(0) / 255], {}, "Frame 0 is float64"),
        ([noise(0)[..., 0]], {}, r"shape \(24, 32\)"),
        (noise(0), {}, r"pass \[picture\]"),
        ("nowhere.mp4", {}, "nowhere.mp4 does not exist"),
        ([], {"every": 0}, "every 1 or more"),
        ([], {"start": 5, "stop": 5}, "not after the start"),
        ([], {"threshold": float("nan")}, "from 0 to 1"),
    ],
)
def test_bad_videos_are_explained(simple, video, options, message):
    with pytest.raises(FewvosError, match=message):
        list(simple.segment(video, **options))


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (np.zeros((24, 32), int), {}, "No example has a labelled pixel"),
        (np.full((24, 32), 2), {}, "a has the label 2"),
        (np.full((24, 32), 257), {}, "a has the label 257"),
        (np.ones((5, 5), bool), {}, r"a has bool labels of shape \(5, 5\)"),
        (np.ones((24, 32), bool), {"method": "magic"}, "no method 'magic'"),
        (np.ones((24, 32), bool), {"preset": "slow"}, "no preset 'slow'"),
        (np.ones((24, 32), bool), {"weights": "nowhere"}, "nowhere do not exist"),
        (np.ones((24, 32), bool), {"classes": ["cat"]}, "'cat'"),
    ],
)
def test_bad_examples_are_explained(labels, options, message):
    with pytest.raises(FewvosError, match=message):
        Segmenter.fit(ExampleSet(("dog",), (Example(noise(0), labels, "a"),)), **options)
