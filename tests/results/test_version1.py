"""On the files in version1/, which release 0.1.0 wrote with `NearestColour`: two red squares and a faint green one."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from objects_support import described
from simple_method import NearestColour
from support import contents

from fewvos import FewvosError, Segmenter, find_results, segment_videos, set_threshold
from fewvos.media.masks import write_labels
from fewvos.results.corrections import amend_frame
from fewvos.results.rows import pack
from fewvos.results.writer import ResultsWriter


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "old")


def test_results_open_with_objects_and_are_left_as_they_are(old):
    before, (results,) = contents(old), find_results(old / "out")
    assert (results.manifest.timed, results.manifest.thresholds) == (False, {"red": 0.35, "green": 0.35})
    for row in reversed(results.rows):
        objects = results.objects(row)
        assert [(each.track, each.box.left) for each in objects] == [(1, row.index), (2, 20 - row.index)]
        assert np.array_equal(objects[0].mask + objects[1].mask, results.labels(row))
        assert [each.class_name for each in results.candidate_objects(row)] == ["red", "red", "green"]
    assert contents(old) == before


def test_a_new_threshold_keeps_the_tracks(old):
    (results,) = find_results(old / "out")
    before = [described(results.candidate_objects(row)) for row in results.rows]
    (results,) = set_threshold(old / "out", {"green": 0.1})
    assert [described(results.objects(row)) for row in results.rows] == before
    assert results.manifest.found == {"red": 6, "green": 6} and results.manifest.last_track == 3
    assert not (results.folder / "set-aside").exists()


def test_only_edited_masks_outlast_an_overwrite(simple_method, old):
    write_labels(edited := old / "out" / "clip" / "masks" / "1.png", np.ones((24, 32), np.uint8))
    data = edited.read_bytes()
    segment_videos(Segmenter.load(old / "colours.fewvos"), old / "clip", old / "out", overwrite=True)
    assert contents(old / "out" / "clip" / "set-aside") == {"masks/1.png": data}


def test_an_unfinished_run_carries_on(simple_method, old):
    (results,) = find_results(old / "out")
    expected = [described(results.objects(row)) for row in results.rows]
    results.mask_path(results.rows[4]).write_bytes(b"")
    with ResultsWriter(results.folder, replace(results.manifest, complete=False)) as writer:
        for frame in Segmenter.load(old / "colours.fewvos").segment(
            old / "clip", start=writer.next_index, threshold=0.35
        ):
            writer.add(pack(frame))
        writer.finish()
    (results,) = find_results(old / "out")
    assert [described(results.objects(row)) for row in results.rows] == expected
    assert json.loads((results.folder / "manifest.json").read_text())["version"] == 2


def test_a_correction_from_then_can_be_undone(old):
    (amended,), (plain,) = find_results(old / "amended"), find_results(old / "out")
    assert len(amended.objects(amended.rows[2])) == 1 and amended.amended_frames() == {2}
    undone = amend_frame(amended, 2, [])
    assert np.array_equal(undone.labels(undone.rows[2]), plain.labels(plain.rows[2]))
    assert not undone.rows[2].corrected and not undone.amended_frames()
    assert [each.track for each in undone.objects(undone.rows[2])] == [1, 4]


def test_a_fit_loads_without_fitting_again(simple_method, old):
    segmenter = Segmenter.load(old / "colours.fewvos")
    assert simple_method[-1].fitted_on is None and len(segmenter.fitted.signatures) == 1
    assert segmenter.fitted.fingerprint("cpu/bfloat16") == find_results(old / "out")[0].manifest.fingerprint
    assert segmenter.examples.examples[0].objects is None


def test_a_fit_whose_setting_is_gone_is_fitted_again_without_it(monkeypatch, old, caplog):
    @dataclass
    class Settings:
        patches: int = 64

    class Later(NearestColour):
        def __init__(self, choice, runtime):
            super().__init__(choice, runtime)
            self.description = vars(choice.applied_to(Settings()))

    monkeypatch.setattr("fewvos.segmenter.segmenter.create_method", Later)
    segmenter = Segmenter.load(old / "colours.fewvos")
    assert segmenter.fitted.choice.settings == {} and "crop_cells" in caplog.text
    assert len(next(segmenter.segment(old / "clip", threshold=0)).objects) == 3
    with pytest.raises(FewvosError, match="no setting 'crop_cells'"):
        Segmenter.load(old / "colours.fewvos", settings={"crop_cells": 49})
