"""`fewvos suggest`."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from footage import example_set, scene, write_clip
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fewvos import FewvosError, Segmenter, segment_videos
from fewvos.annotate import representative_frames
from fewvos.annotate.representative_frames import medoids, sample_frames, suggest
from fewvos.cli.app import run
from fewvos.formats import read_examples
from fewvos.scoring.report import score


def test_medoids_are_the_centres_of_the_clusters_that_have_no_label_yet():
    points = np.float32([0, 1, 2, 3, 4, 50, 51, 52, 100, 101])[:, None]
    assert list(medoids(points, 3).items())[:2] == [(2, 0.5), (6, 0.3)]
    assert list(medoids(points, 2, fixed=[0])) in ([6, 8], [6, 9])


@given(arrays(np.float32, (8, 2), elements=st.integers(0, 3)), st.integers(1, 9), st.sets(st.integers(0, 7)))
def test_no_medoid_is_a_copy_of_another_or_of_a_label(points, count, fixed):
    chosen = medoids(points, count, fixed=sorted(fixed))
    new = {tuple(points[place]) for place in chosen} - {tuple(points[place]) for place in fixed}
    assert len(new) == len(chosen) <= count and sum(chosen.values()) <= 1


def test_a_short_visit_in_a_long_empty_video_gets_most_of_the_candidates():
    rows = [SimpleNamespace(area={"fox": 500 <= n < 700}, presence={"fox": 0.1}) for n in range(20_000)]
    sample = sample_frames([SimpleNamespace(iter_rows=lambda: iter(rows))], 100)
    assert (len(sample), sum(frame.row.area["fox"] for frame in sample)) == (100, 80)


@pytest.fixture
def project(simple_method, tmp_path, monkeypatch):
    """Three scenes of three frames. The middle frame of the first is the example."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(representative_frames, "_PATCHES", 48)
    for seed, labels in enumerate([(1,), (1, 1), (0, 1)]):
        write_clip(tmp_path / "videos" / "abc"[seed], seed, count=3, labels=labels)
    segment_videos(Segmenter.fit(example_set(scene(0, 1))), "videos", "out", threshold=0)


def test_each_new_scene_gets_a_frame_which_is_written_with_its_masks(project, capsys):
    assert run(["suggest", "out", "-n", "2", "--out", "next", "--json"]) == 0
    assert sorted(frame["video"] for frame in json.loads(capsys.readouterr().out)["frames"]) == ["b", "c"]
    written = read_examples("next")
    assert written.classes == ("red",)
    assert [(each.group, each.objects.max()) for each in written.examples] == [("b", 2), ("c", 1)]
    report = score("out", "next")
    assert report.frames == {"b": 1, "c": 1} and report.overall["J"].value == 1


def test_frames_are_written_for_other_tools_too(project, tmp_path):
    assert run(["suggest", "out", "-n", "2", "--out", "next", "--format", "labelme"]) == 0
    assert sorted(file.name[0] for file in (tmp_path / "next").rglob("*.json")) == ["b", "c"]


def test_a_lost_video_is_passed_over(project, caplog):
    shutil.rmtree("videos/b")
    chosen = {(frame.results.name, frame.row.index) for frame in suggest("out", count=9)}
    assert chosen == {("a", 0), ("a", 2), ("c", 0), ("c", 1), ("c", 2)}
    assert len(caplog.messages) == 1
    shutil.rmtree("videos")
    with pytest.raises(FewvosError, match="No frame"):
        suggest("out")
