"""`fewvos score`, on results whose masks are exactly the coloured squares."""

import json
import runpy
import shutil
from dataclasses import replace

import numpy as np
import pytest
from footage import example_set, scene, write_clip, write_masks
from PIL import Image
from support import SHARED, needs_shared, scaled, write_examples, write_video

from fewvos import FewvosError, Segmenter, export_results, segment_videos
from fewvos.cli.app import run
from fewvos.media.masks import write_objects
from fewvos.scoring.report import score


@pytest.fixture
def segmented(simple_method, tmp_path, monkeypatch):
    """Segments the folder `videos` into `out`."""
    monkeypatch.chdir(tmp_path)

    def segment(examples=None, **options):
        segment_videos(Segmenter.fit(examples or example_set(scene(99))), "videos", "out", threshold=0, **options)

    return segment


def shifted(masks, pixels=4):
    """Against these, a square has a J of 0.6 and a Dice of 0.75."""
    return [np.roll(mask, pixels, axis=1) for mask in masks]


def values(figures):
    return {metric: round(figure.value, 3) for metric, figure in figures.items()}


def test_figures_by_video_and_overall(segmented, tmp_path):
    write_masks(tmp_path / "truth/a", write_clip(tmp_path / "videos/a", 1))
    write_masks(tmp_path / "truth/b", shifted(write_clip(tmp_path / "videos/b", 2, count=4)))
    write_masks(tmp_path / "truth/c", np.multiply(write_clip(tmp_path / "videos/c", 3, count=2), 0))
    write_masks(tmp_path / "truth/other", [scene(4).labels])
    segmented()
    report = score("out", "truth")
    assert values(report.by_video["b"]).items() >= {"J": 0.6, "dice": 0.75, "precision": 0.75, "recall": 0.75}.items()
    assert values(report.by_video["c"]) == {"precision": 0, "false_alarms": 1, "count_error": 1, "object_F1": 0}
    assert values(report.overall).items() >= {"J": 0.8, "recall": 0.917, "count_error": 0.143}.items()
    assert report.overall["J"].interval == (0, 1) and "IDF1" not in report.overall
    assert report.frames == {"a": 8, "b": 4, "c": 2} and report.left_out == {
        "that match no segmented frame": ["other/00000"]
    }
    assert [(video, j) for video, _, j in report.worst] == [("c", 0)] * 2 + [("b", 0.6)] * 4
    assert score("out", "truth/b").frames == score("out/b", "truth").frames == {"b": 4}


@pytest.mark.parametrize(
    ("name", "first"), [("{:05}.png", 0), ("frame_{:06}.png", 0), ("my clip_{}.png", 0), ("out{:03}.png", 1)]
)
def test_a_videos_frames_are_found_by_their_numbers(segmented, tmp_path, name, first):
    frames = [scene(1, index) for index in range(6)]
    (tmp_path / "videos").mkdir()
    write_video(tmp_path / "videos/my clip.mp4", [frame.image for frame in frames])
    write_masks(tmp_path / "truth", [frame.labels for frame in frames], name, first)
    segmented()
    report = score("out", "truth")
    assert report.frames == {"my clip": 6} and report.overall["J"].value > 0.9


def test_pictures_overrule_names(segmented, tmp_path):
    write_clip(tmp_path / "videos/a", 1)
    segmented()
    write_examples(tmp_path / "truth", example_set(*(replace(scene(1, n), name=f"f{n + 1}") for n in (2, 5))))
    assert score("out", "truth").overall["J"].value == 1
    snapshots = (replace(scene(1, n), name=name) for n, name in ((6, "1"), (2, "snapshot")))
    write_examples(tmp_path / "snapshots", example_set(*snapshots))
    report = score("out", "snapshots")
    assert report.frames == {"a": 2} and report.overall["J"].value == 1
    write_examples(tmp_path / "other", example_set(*(replace(scene(2, n, (0, 1)), name=f"f{n}") for n in (2, 5))))
    with pytest.raises(FewvosError, match="2 that match no segmented frame"):
        score("out", "other")


def test_frames_that_were_examples_are_left_out(segmented, tmp_path):
    write_masks(tmp_path / "truth", write_clip(tmp_path / "videos/a", 1))
    taught = scene(1, 3)
    larger = replace(taught, image=scaled(taught.image, 128, 96), labels=scaled(taught.labels, 128, 96))
    segmented(example_set(larger, scene(99)))
    report = score("out", "truth")
    assert report.left_out == {"used as examples": ["00003"]} and report.frames == {"a": 7}
    shutil.rmtree("videos")
    report = score("out", "truth")
    assert report.frames == {"a": 8} and any("cannot be left out" in note for note in report.notes)


def test_photographs_are_found_by_their_names(segmented, tmp_path):
    for card, seeds in {"one": (1, 2), "two": (3, 4)}.items():
        write_clip(tmp_path / "videos" / card, seeds[0], count=2, name=f"IMG_{seeds[0]}{{}}.png")
    write_masks(tmp_path / "truth", [scene(1, 1).labels], "IMG_11.png")
    write_masks(tmp_path / "truth", shifted([scene(3, 0).labels]), "IMG_30.png")
    segmented()
    assert {name: each["J"].value for name, each in score("out", "truth").by_video.items()} == {"one": 1, "two": 0.6}


@pytest.mark.parametrize("format", ["coco", "ytvis", "cvat", "labelme", "voc"])
def test_results_score_fully_against_their_own_export(segmented, tmp_path, format):
    for seed, name in enumerate(["day 1/a", "day 2/a"]):
        write_clip(tmp_path / "videos" / name, seed, count=3, labels=(1, 2))
    segmented(example_set(scene(99, labels=(1, 2)), classes=("red", "green")))
    export_results("out", format=format, out="truth")
    report = score("out", "truth")
    assert report.frames == {"day 1/a": 3, "day 2/a": 3} and report.overall["J"].value > 0.85
    assert list(report.by_class) == ["red", "green"] and report.overall["object_F1"].value == 1


@pytest.mark.parametrize(("swapped", "idf1"), [((), 1), ((6, 7), 0.75), ((1, 3, 5, 7), None)])
def test_idf1_needs_numbers_that_follow_their_objects(segmented, tmp_path, swapped, idf1):
    masks = write_clip(tmp_path / "videos/a", 1, labels=(1, 1))
    write_masks(tmp_path / "truth/masks", masks)
    (tmp_path / "truth/objects").mkdir()
    for index in range(8):
        numbers = scene(1, index, (2, 1) if index in swapped else (1, 2)).labels
        write_objects(tmp_path / f"truth/objects/{index:05}.png", numbers)
    segmented()
    figures = values(score("out", "truth").overall)
    assert (figures["object_F1"], figures["count_error"], figures.get("IDF1")) == (1, 0, idf1)


def test_bare_masks_hold_the_results_class_numbers(segmented, tmp_path):
    write_masks(tmp_path / "truth", write_clip(tmp_path / "videos/a", 1, labels=(2,)))
    segmented(example_set(scene(99, labels=(1, 2)), classes=("red", "green")))
    report = score("out", "truth")
    assert report.by_class["green"]["J"].value == 1 and values(report.by_class["red"])["false_alarms"] == 0


def test_a_bad_frame_is_reported_and_the_rest_scored(segmented, tmp_path):
    masks = write_clip(tmp_path / "videos/a", 1)
    write_masks(tmp_path / "truth", [masks[0][::2, ::2], *masks[1:]])
    segmented()
    (tmp_path / "out/a/masks/00001.png").write_bytes(b"")
    report = score("out", "truth")
    assert report.frames == {"a": 6} and report.left_out["labelled at 32x24, but segmented at 64x48"] == ["00000"]


def test_truth_that_names_no_video_is_refused_among_several(segmented, tmp_path):
    write_clip(tmp_path / "videos/b", 2)
    write_masks(tmp_path / "truth", write_clip(tmp_path / "videos/a", 1))
    segmented()
    with pytest.raises(FewvosError, match="which video"):
        score("out", "truth")


def test_the_command_prints_and_draws_and_keeps_a_users_file(segmented, tmp_path, capsys):
    write_masks(tmp_path / "truth", shifted(write_clip(tmp_path / "videos/a", 1)))
    segmented()
    assert run(["score", "out", "truth"]) == 0
    assert "60.0 to 60.0" in capsys.readouterr().out
    assert run(["score", "out", "truth", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["videos"]["a"]["dice"] == {"value": 0.75, "interval": None}
    sheet = tmp_path / record["sheet"]
    assert Image.open(sheet).height > 1000 and list(sheet.parent.glob("*.png")) == [sheet]
    sheet.write_bytes(b"with my notes")
    assert run(["score", "out", "truth"]) == 0
    assert sheet.with_stem("worst-frames-kept").read_bytes() == b"with my notes"


@needs_shared
def test_j_and_f_equal_the_benchmarks(segmented, tmp_path):
    field = SHARED / "field"
    shutil.copytree(field / "videos/blood", tmp_path / "videos/blood")
    segmented(field / "examples/blood-5")
    episode = {"examples": "blood-5", "video": "blood", "present": True}
    expected = runpy.run_path(str(SHARED / "bench/score.py"))["score_episode"](
        field, episode, tmp_path / "out/blood/masks"
    )
    for name, figures in score("out", field / "truth/blood").by_class.items():
        assert {metric: 100 * figures[metric].value for metric in "JF"} == pytest.approx(expected.pop(name))
    assert not expected
