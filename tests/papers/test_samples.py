import pickle
from dataclasses import replace
from random import Random

import numpy as np
import papers_support as mini
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fewvos.errors import FewvosError
from fewvos.papers.datasets.composites import composite_clips
from fewvos.papers.networks.canvas import Canvas
from fewvos.papers.training.augmentation import augment, preprocess
from fewvos.papers.training.data import open_training_data
from fewvos.papers.training.recipes import choose_recipe
from fewvos.papers.training.samples import CompositeSamples, EpisodeSamples, FrameSamples


def recipe(network, videos=True, clips=1200, **settings):
    return choose_recipe(network, settings, videos=videos, clips=clips)


@pytest.fixture(scope="module")
def youtube(tmp_path_factory):
    return open_training_data([mini.write_youtube_vis(tmp_path_factory.mktemp("youtube"), 10)], fold=1)


def test_the_published_lengths():
    assert [recipe("pspnet", recipe=name).steps for name in ("authors", "paper")] == [20_000, 200_000]
    assert recipe("pspnet", videos=False).steps == 10_000 and not recipe("pspnet", videos=False).contrastive_weight
    authors, paper = recipe("danet"), recipe("danet", recipe="paper")
    assert (authors.steps, authors.encoder_statistics, paper.steps, paper.encoder_statistics) == (
        75_750,
        "drift",
        75_000,
        "fixed",
    )
    assert recipe("danet", passes=2).steps == 600 and recipe("pfenet", steps=7).steps == 7


def test_the_published_schedules():
    assert [recipe("ppnet").rate_at(step) for step in (9_999, 10_000, 20_000)] == pytest.approx([5e-4, 5e-5, 5e-6])
    assert [recipe("pspnet").rate_at(step) for step in (0, 20_000)] == pytest.approx([2.5e-3, 1e-6])
    assert recipe("pmms").rate_at(100_000) == pytest.approx(3.5e-4 * 0.5**0.9)
    assert [recipe("danet", warmup=3).rate_at(step) for step in (0, 3)] == pytest.approx([2.5e-6, 1e-5])


@pytest.mark.parametrize(
    "setting", [{"batch": 0}, {"size": "100x100"}, {"cache_features": True, "augmentation": "danet"}]
)
def test_bad_settings(setting):
    with pytest.raises(FewvosError):
        recipe("danet", **setting)


def test_only_base_classes_train_and_validate(youtube):
    assert youtube.left_out == ("person", "skateboard", "deer") and len(youtube.classes) == 5
    assert (len(youtube.training.clips), len(youtube.validation.clips)) == (45, 5)
    assert all(
        clip.class_frames.keys() <= set(youtube.classes) for clip in youtube.training.clips + youtube.validation.clips
    )
    assert all(int(clip.name.split()[0]) > 72 for clip in youtube.validation.clips)  # the last of each class


def test_an_episode_has_other_videos_for_support_and_consecutive_frames(youtube):
    samples = EpisodeSamples(youtube, recipe("danet", frames=7))
    for seed in range(20):
        support, query = samples.draw("hand", Random(seed))
        assert len({clip for clip, _ in [*support, *query]}) == 6
        assert [frame for _, frame in query] == [0, 2, 3, 4, 5, 5, 5]
    support, query = EpisodeSamples(youtube, recipe("danet"), validating=True).draw("hand", Random(0))
    assert query[0][0] in youtube.validation.clips and support[0][0] in youtube.training.clips


def test_a_lone_video_gives_distant_frames(tmp_path):
    samples = EpisodeSamples(open_training_data([mini.write_davis(tmp_path, (1,))]), recipe("danet", frames=1))
    for seed in range(20):
        support, ((_, frame),) = samples.draw("video0", Random(seed))
        assert all(abs(shot - frame) >= 2 for _, shot in support)


@pytest.mark.parametrize(("kind", "network", "count"), [(EpisodeSamples, "danet", 10), (FrameSamples, "pspnet", 6)])
def test_a_sample_depends_only_on_its_number(youtube, kind, network, count):
    samples = kind(youtube, recipe(network, size="33x49"))
    first, other = samples[4], samples[5]
    again = pickle.loads(pickle.dumps(samples))[4]
    assert first["pictures"].shape == (count, 33, 49, 3) and first["labels"].any()
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not torch.equal(first["pictures"], other["pictures"])


def test_only_the_support_says_what_a_composite_query_is_about(tmp_path):
    data = open_training_data(
        [mini.write_coco(tmp_path, (("cat", 3), ("fox", 3), ("owl", 3), ("novel", 2)))], leave_out=["novel"]
    )
    samples = CompositeSamples(
        data, recipe("danet", size="57x57", composites=12, frames=2, shots=2, augmentation="none")
    )
    present = []
    for number in range(80):
        sample = samples[number]
        support, query = sample["labels"].split(2)
        assert all((labels == sample["label"]).any() for labels in support)
        assert len(set(query.unique().tolist()) - {0}) >= 2 and not torch.equal(query[0], query[1])
        present.append(bool((query == sample["label"]).any()))
    assert 0.8 < np.mean(present) < 1
    assert torch.equal(pickle.loads(pickle.dumps(samples))[79]["pictures"], sample["pictures"])


def test_a_composites_labels_lie_on_its_objects(tmp_path):
    for number in (1, 2, 3):  # each class is a disc of one primary colour
        disc = np.hypot(*np.ogrid[-40:40, -50:70]) < 12 * number
        picture = disc[..., None] * 255 * np.eye(3)[number - 1]
        mini.write_pair(tmp_path / f"images/{number}.png", picture, tmp_path / f"masks/{number}.png", number * disc)
    (tmp_path / "classes.txt").write_text("background\nred\ngreen\nblue")
    data = open_training_data([tmp_path])
    for clip in composite_clips(data.training, data.classes, count=10, frames=3, shape=(70, 112)):
        picture = clip.picture(2)
        seen = np.where(picture.max(2) > 127, picture.argmax(2) + 1, 0)
        assert (seen == clip.labels(2, data.classes)).mean() > 0.97


def test_novel_pixels_are_ignored_or_background(tmp_path):
    root = mini.write_davis(tmp_path, (1,), classes=("base", "novel"))
    for mask in (root / "Annotations" / "480p" / "video0").iterdir():
        mini.write_pair(mask, np.repeat([[1, 2]], 90, 0).repeat(80, 1))
    data, plain = open_training_data([root], leave_out=["Novel"]), recipe("pspnet", augmentation="none", size="33x49")
    assert FrameSamples(data, plain)[0]["labels"].unique().tolist() == [0, 1]
    assert FrameSamples(data, replace(plain, novel_pixels="ignored"))[0]["labels"].unique().tolist() == [0, 1, 255]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["danet", "crop", "flips", "none"]), st.sampled_from(["65x97", "97"]), st.booleans(), st.integers()
)
def test_augmentation_keeps_labels_on_their_pixels(style, size, upright, seed):
    labels = np.zeros((160, 110) if upright else (110, 160), np.uint8)
    labels[20:70, 30:75] = 1
    canvas = Canvas.parse(size)
    pair = preprocess(np.dstack([255 * labels] * 3), labels, style, canvas)
    for picture, moved in augment([pair, pair], style, canvas, Random(seed), mirror=upright):
        assert moved.shape == canvas.shape
        assert ((picture[..., 1] > 127) != (moved == 1))[moved != 255].mean() < 0.025
