import itertools
import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support import contents, noise, write_frames

from fewvos import FewvosError, find_results, segment_videos, set_threshold
from fewvos.results.corrections import amend_frame
from fewvos.results.reader import read_results


class Crash(BaseException):
    pass


@pytest.fixture
def clip(tmp_path):
    return write_frames(tmp_path / "clip", map(noise, range(6)))


@pytest.fixture
def results(simple, clip, tmp_path):
    segment_videos(simple, clip, tmp_path / "out", threshold=0.8)
    return find_results(tmp_path / "out")[0]


def test_results_read_back_as_they_were_predicted(simple, clip, results):
    predictions = list(simple.segment(clip, threshold=0.8))
    assert (results.name, results.source, results.manifest.complete) == ("clip", clip, True)
    assert {row.withheld for row in results.rows} == {True, False}
    for row, frame in zip(results.rows, predictions, strict=True):
        assert (row.index, row.seconds, row.presence) == (frame.index, frame.seconds, frame.presence)
        assert row.area == {"red": (frame.labels == 1).sum(), "green": (frame.labels == 2).sum()}
        assert np.array_equal(results.labels(row), frame.labels)
        assert np.array_equal(results.candidates(row), frame.candidates)
        assert (results.folder / "candidates" / row.file_name).exists() == (frame.labels != frame.candidates).any()
        with Image.open(results.folder / "masks" / f"frame_{row.index}.png") as mask:
            assert (mask.mode, mask.size) == ("P", (32, 24))


def test_a_new_threshold_equals_a_fresh_run(simple, clip, results, tmp_path):
    seen = []
    for threshold in (0, 1, 0.7, 0.8):
        (changed,) = set_threshold(tmp_path / "out", threshold)
        segment_videos(simple, clip, tmp_path / str(threshold), threshold=threshold)
        assert contents(tmp_path / "out") == contents(tmp_path / str(threshold))
        seen.append(changed.manifest.found["red"])
    assert seen[0] == 6 > seen[3] > seen[1] == 0


def test_a_crash_at_any_step_leaves_the_old_results_or_the_new(results, tmp_path, monkeypatch):
    def view(top):
        (video,) = find_results(top)
        return video.manifest, video.rows, [video.mask_path(row).read_bytes() for row in video.rows]

    shutil.copytree(tmp_path / "out", tmp_path / "new")
    set_threshold(tmp_path / "new", 0.7)
    old, new, sides = view(tmp_path / "out"), view(tmp_path / "new"), set()
    for step in itertools.count():
        top, steps = shutil.copytree(tmp_path / "out", tmp_path / f"crash-{step}"), itertools.count()

        def dying(real, step=step, steps=steps):
            def call(*arguments, **options):
                if next(steps) >= step:
                    raise Crash
                return real(*arguments, **options)

            return call

        try:
            with monkeypatch.context() as patch:
                for name in ("rename", "replace", "rmdir"):
                    patch.setattr(os, name, dying(getattr(os, name)))
                set_threshold(top, 0.7)
            break
        except Crash:
            assert view(top) in (old, new)
            sides.add(view(top) == new)
            set_threshold(top, 0.7)
            assert contents(top) == contents(tmp_path / "new")
    assert sides == {True, False}


def test_a_correction_is_put_in_and_taken_out_again(simple, clip, results):
    before, drawn = results.labels(results.rows[2]), np.zeros((24, 32), np.uint8)
    drawn[:2, :3] = 1
    amended = amend_frame(results, 2, [(drawn, frozenset({1}))])
    row = amended.rows[2]
    assert (row.corrected, row.area["red"], row.presence["red"]) == (True, 6, 1)
    assert np.array_equal(amended.labels(row) == 1, drawn == 1)
    assert segment_videos(simple, clip, results.folder.parent, threshold=0.8)[0].status == "failed"
    undone = amend_frame(amended, 2, [])
    assert (undone.rows, undone.manifest.found) == (results.rows, results.manifest.found)
    assert np.array_equal(undone.labels(undone.rows[2]), before)


def test_a_correction_can_be_undone_after_a_change_of_threshold(results):
    before = results.labels(results.rows[2])
    amend_frame(results, 2, [(np.ones((24, 32), np.uint8), None)])
    for threshold in (0.1, results.manifest.threshold):
        set_threshold(results.folder, threshold)
    undone = amend_frame(results, 2, [])
    assert undone.rows == results.rows
    assert np.array_equal(undone.labels(undone.rows[2]), before)


def test_the_video_is_found_after_both_were_moved(results, tmp_path):
    (tmp_path / "moved").mkdir()
    for name in ("clip", "out"):
        (tmp_path / name).rename(tmp_path / "moved" / name)
    assert find_results(tmp_path / "moved" / "out")[0].source == tmp_path / "moved" / "clip"


def test_a_row_that_is_still_being_written_is_left_out(results):
    with (results.folder / "frames.jsonl").open("a") as rows:
        rows.write('{"index": 6, "sec')
    assert len(results.rows) == 6


def test_complete_results_that_lack_rows_are_not_passed_off_as_whole(results):
    (results.folder / "frames.jsonl").write_bytes(results.rows[0].line() + b"\r\n")
    with pytest.raises(FewvosError, match="1 whole rows for 6 frames"):
        list(results.iter_rows())


def test_a_stem_cannot_lead_out_of_the_folder(results):
    (results.folder / "frames.jsonl").write_bytes(replace(results.rows[0], stem="../../x").line())
    with pytest.raises(FewvosError, match="damaged row"):
        list(results.iter_rows())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "upgrade fewvos"),
        ({"rate": "1/0"}, "damaged"),
        ({"x": 1}, "damaged"),
        ({"threshold": {"red": 7}}, "damaged"),
    ],
)
def test_a_manifest_that_is_not_understood_is_refused(results, change, message):
    path = results.folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(FewvosError, match=message):
        read_results(results.folder)
