import json
from collections import Counter
from random import Random

import numpy as np
import papers_support as mini
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SHARED, needs_shared

from fewvos.errors import FewvosError
from fewvos.papers.datasets import tasks
from fewvos.papers.datasets.episode_list import read_episode_list
from fewvos.papers.datasets.pascal import FOLDS
from fewvos.papers.datasets.readers import open_dataset
from fewvos.papers.datasets.tasks import TaskSampler
from fewvos.papers.datasets.vspw import PUBLISHED_FRAMES, listed_frames, read_minivspw


@pytest.fixture(scope="module")
def youtube(tmp_path_factory):
    return open_dataset(mini.write_youtube_vis(tmp_path_factory.mktemp("youtube"), videos_a_class=4))


@pytest.fixture(scope="module")
def pascal(tmp_path_factory):
    root = tmp_path_factory.mktemp("pascal")
    mini.write_pascal(root / "VOCdevkit" / "VOC2012")
    return root


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_youtube_vis(youtube):
    assert youtube.folds[0] == ("person", "skateboard", "deer") and youtube.folds[3] == ("parrot", "tennis_racket")
    assert "32 videos, not 2,238" in youtube.notes[0]
    clip = youtube.clips[0]
    assert clip.class_frames == {"person": [0, 2, 3, 4, 5]}
    for frame in (2, 3):
        assert np.array_equal(clip.example(frame, ("deer", "person")).labels, 2 * mini.labelled_frames(1)[frame][1])
    assert not clip.labels(1, ("person",)).any()


def test_youtube_vis_unites_instances(tmp_path):
    ring = [[0, 0, 8, 0, 8, 8, 0, 8]]
    track = {"video_id": 1, "category_id": 1, "segmentations": [ring] * 6}
    edit_json(mini.write_youtube_vis(tmp_path, 1) / "train" / "train.json", lambda d: d["annotations"].append(track))
    expected = mini.labelled_frames(1)[0][1].copy()
    expected[:8, :8] = True
    assert np.array_equal(open_dataset(tmp_path).clips[0].labels(0, ("person",)), expected)


def test_ids_may_be_written_as_floats(tmp_path):
    path = mini.write_youtube_vis(tmp_path, 1) / "train" / "train.json"
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert open_dataset(path).folds[0] == ("person", "skateboard", "deer")


def test_an_empty_list_is_refused(pascal, tmp_path):
    for name in ("val.txt", "0.txt"):
        (tmp_path / name).touch()
    with pytest.raises(FewvosError, match="is empty"):
        open_dataset(pascal, lists=tmp_path)
    with pytest.raises(FewvosError, match="lists none"):
        listed_frames(tmp_path, 1)


def test_one_support_set_serves_the_other_videos_on_their_annotated_frames(youtube):
    drawn = list(tasks.youtube_vis_tasks(youtube, TaskSampler("1", ["person", "deer"], 1, 2, 0)))
    first, second = (task for task in drawn if task.classes == ("deer",))
    assert first.support == second.support and first.frames == (0, 2, 3, 4, 5)
    assert len({first.query, second.query, *dict(first.support)}) == 4
    assert list(tasks.youtube_vis_tasks(youtube, TaskSampler("1", ["deer"], 1, 2, 0))) == [first, second]
    assert list(tasks.youtube_vis_tasks(youtube, TaskSampler("1", ["person", "deer"], 2, 2, 0))) != drawn
    with pytest.raises(FewvosError, match=r"Only 4 .* 'deer'"):
        list(tasks.youtube_vis_tasks(youtube, TaskSampler("1", ["deer"], 1, 4, 0)))


def test_pascal(pascal, tmp_path):
    validation, training = open_dataset(pascal), open_dataset(pascal, training=True)
    assert (len(validation.clips), len(training.clips)) == (12, 8)
    assert validation.clips[1].class_frames == {"car": [0]}
    labels = validation.clips[1].labels(0, ("car",))
    assert (labels[:3] == 255).all() and np.array_equal(labels[3:], mini.labelled_frames(1, 240, 180)[1][1][3:])
    (tmp_path / "train.txt").write_text("JPEGImages/2007_000013.jpg SegmentationClassAug/2007_000013.png\r\n\r\n")
    assert [clip.name for clip in open_dataset(pascal, lists=tmp_path, training=True).clips] == ["2007_000013"]


def test_a_photograph_is_never_its_own_example(pascal):
    drawn = list(tasks.photograph_tasks(open_dataset(pascal), TaskSampler("2", FOLDS[1], 1, 2, 0), 7))
    assert len(drawn) == 7 and {task.classes for task in drawn} == {("car",)}
    assert all(len({task.query, *dict(task.support)}) == 3 for task in drawn)


@pytest.fixture(scope="module")
def vspw(tmp_path_factory, pascal):
    root = tmp_path_factory.mktemp("vspw")
    return read_minivspw(mini.write_vspw(root, root / "lists"), root / "lists", 3), open_dataset(pascal)


def test_vspw_takes_void_for_background(vspw):
    labels = vspw[0].clips[0].labels(0, ("dog",))
    assert not labels[:3].any() and np.array_equal(labels[3:], mini.labelled_frames(2)[0][1][3:])


@settings(derandomize=True, deadline=None, max_examples=20)
@given(count=st.integers(1, 30))
def test_minivspw_runs_follow_one_another_round_the_list(vspw, count):
    videos, photographs = vspw
    runs = [
        list(tasks.minivspw_tasks(videos.clips, photographs, TaskSampler("3", FOLDS[2], run, 1, 0), count))
        for run in (1, 2, 3)
    ]
    listed = [(clip.name, frame) for clip in videos.clips for frame in range(len(clip))]
    assert [(task.query, frame) for run in runs for task in run for frame in task.frames] == (listed * 9)[: 3 * count]


@needs_shared
def test_the_published_lists_give_the_papers_videos():
    folds = [listed_frames(SHARED / "reference" / "minivspw", fold) for fold in (1, 2, 3, 4)]
    assert tuple(sum(map(len, fold.values())) for fold in folds) == PUBLISHED_FRAMES
    assert len({video for fold in folds for video in fold}) == 128
    assert len({(video, stem) for fold in folds for video in fold for stem in fold[video]}) == 8890


@pytest.mark.parametrize("value", [1, 255])
def test_each_davis_object_is_a_class_whose_first_frame_is_the_example(tmp_path, value):
    data = open_dataset(mini.write_davis(tmp_path, (value, value), level=""))
    assert data.classes == ("video0", "video1")
    assert np.array_equal(data.clips[1].labels(4, ("video1",)), mini.labelled_frames(1)[4][1])
    first, _ = tasks.video_tasks(data, TaskSampler("all", data.classes, 1, 5, 0))
    assert (first.support, first.frames) == ((("video0", 0),), (1, 2, 3, 4, 5))


def test_davis_with_classes_takes_examples_from_other_videos(tmp_path):
    data = open_dataset(mini.write_davis(tmp_path, (1, 1, 1, 2), classes=("猫", "fox")))
    first = next(tasks.video_tasks(data, TaskSampler("all", ["猫"], 1, 4, 0)))
    assert Counter(clip for clip, _ in first.support) == {"video1": 2, "video2": 2}
    (tmp_path / "ImageSets" / "2017").mkdir(parents=True)
    (tmp_path / "ImageSets" / "2017" / "val.txt").write_text("video3\n")
    assert open_dataset(tmp_path, split="val").classes == ("fox",)


def test_coco_counts_a_class_from_so_many_pixels(tmp_path):
    path = mini.write_coco(tmp_path)
    assert {name: len(clips) for name, clips in open_dataset(path).clips_by_class.items()} == {"cat": 4, "fox": 3}
    assert not any(open_dataset(path, min_pixels=240 * 180).clips_by_class.values())


def test_saved_tasks_come_back(youtube, tmp_path):
    drawn = list(tasks.youtube_vis_tasks(youtube, TaskSampler("1", youtube.folds[0], 1, 2, 0)))
    tasks.save_tasks(tmp_path / "episodes.json", drawn)
    assert tasks.load_tasks(tmp_path / "episodes.json") == drawn


@pytest.mark.parametrize(
    ("write", "lost", "message"),
    [
        (mini.write_youtube_vis, "train/JPEGImages/v2/0001*", r"00010.jpg is missing, as are 1 more"),
        (mini.write_youtube_vis, "train/train.json", "train.json is missing"),
        (mini.write_pascal, "SegmentationClassAug/2007_000002.png", "000002.png is missing"),
        (mini.write_pascal, "ImageSets/*/val.txt", "val.txt is missing"),
        (mini.write_davis, "JPEGImages/480p/video1/00003.jpg", "00003.png has no frame"),
        (mini.write_davis, "Annotations/480p/video1/*", "video1 holds no masks"),
        (mini.write_coco, "images/3.jpg", "3.jpg"),
    ],
)
def test_what_is_missing_is_named(tmp_path, write, lost, message):
    path = write(tmp_path)
    for file in tmp_path.glob(lost):
        file.unlink()
    with pytest.raises(FewvosError, match=message):
        open_dataset(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["videos"][0].update(file_names=["../../a.jpg"] * 6), "outside"),
        (lambda d: d["annotations"][0]["segmentations"].append([[0, 0, 8, 0, 8, 8]]), "malformed"),
        (lambda d: d.pop("annotations"), "lacks 'annotations'"),
    ],
)
def test_a_broken_annotation_file(tmp_path, change, message):
    edit_json(mini.write_youtube_vis(tmp_path, 1) / "train" / "train.json", change)
    with pytest.raises(FewvosError, match=message):
        open_dataset(tmp_path)


def test_an_episode_list_needs_a_mask_for_each_frame(tmp_path):
    path = mini.write_episode_list(tmp_path)
    (tmp_path / "truth" / "clip" / "00002.png").unlink()
    with pytest.raises(FewvosError, match="5 masks for 6 frames"):
        read_episode_list(path, json.loads(path.read_text()))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(videos=st.integers(1, 4), count=st.integers(1, 25), seed=st.integers())
def test_no_frame_is_drawn_twice(youtube, videos, count, seed):
    shots = tasks.sample_shots(Random(seed), youtube.clips_by_class["deer"][:videos], "deer", count)
    assert len(shots) == len(set(shots)) == min(count, 5 * videos)
    turns = Counter(clip for clip, _ in shots).values()
    assert len(turns) == min(count, videos) and max(turns) - min(turns) <= 1
