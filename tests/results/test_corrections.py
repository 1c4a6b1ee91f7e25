import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from objects_support import described, squares
from support import contents, noise

from fewvos import Example, Segmenter, find_results
from fewvos.media.video import open_video
from fewvos.records import VOID, Box, Estimate, Instance
from fewvos.results.components import label_map
from fewvos.results.corrections import Drawing, amend_frame, amend_frames, corrected

RED = frozenset({1})


def red(*boxes, background=0):
    labels = np.full((48, 64), background, np.uint8)
    for box in boxes:
        labels[Box(*box).slices] = 0 if background else 1
    return labels


def test_a_correction_keeps_its_objects_through_a_saved_fit(bright, colour_examples, clip, tmp_path):
    objects = red((0, 0, 10, 10)) + 300 * red((10, 0, 20, 10)).astype(np.uint16)
    fix = Example(squares(3), red((0, 0, 20, 10)), "fix", RED, open_video(clip).identity, 3, objects)
    Segmenter.fit(replace(colour_examples, examples=(*colour_examples.examples, fix))).save(tmp_path / "a.fewvos")
    (frame,) = Segmenter.load(tmp_path / "a.fewvos").segment(clip, start=3, stop=4)
    drawn = [(each.box, each.score) for each in frame.objects if each.class_name == "red"]
    assert drawn == [((0, 0, 10, 10), 1), ((10, 0, 20, 10), 1)]


def test_drawn_objects_take_over_tracks(results):
    amended = amend_frames(results, {2: [Drawing(red((7, 3, 15, 13), (40, 30, 50, 40)), RED)]})
    assert [each.track for each in amended.objects(amended.rows[2])] == [3, 1, 7]
    amended = amend_frames(
        amended, {index: [Drawing(red((2 + 2 * index, 4, 10 + 2 * index, 12)), RED)] for index in (8, 9)}
    )
    assert [each.track for each in amended.objects(amended.rows[9])] == [3, 1]
    assert amended.amended_frames() == {2, 8, 9}


def test_a_track_is_taken_out_and_put_back(results):
    before, everywhere = contents(results.folder), {index: [] for index in range(24)}
    original = described(results.candidate_objects(results.rows[0]))
    assert amend_frames(results, everywhere).manifest == results.manifest
    amended = amend_frames(results, everywhere, without_tracks={1})
    assert amended.manifest.found["red"] == 4 and not any(row.corrected for row in amended.rows)
    assert described(amended.original_objects(amended.rows[0])) == original
    assert not amend_frames(amended, everywhere).amended_frames()
    assert {name for name, data in contents(results.folder).items() if before.get(name) != data} == {"manifest.json"}


def test_the_same_correction_again_changes_nothing(results):
    drawings = [Drawing(red((40, 30, 50, 40)), RED)]
    amended = amend_frame(results, 2, drawings)
    assert amend_frame(amended, 2, drawings).manifest == amended.manifest


def test_an_amendment_that_was_killed_can_be_read_and_repeated(results, monkeypatch):
    drawings = {2: [Drawing(red((40, 30, 50, 40)), RED)], 3: [Drawing(red(), None)]}
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("fewvos.results.corrections._save", lambda *_: sys.exit())
        amend_frames(results, drawings)
    for found in (lambda: find_results(results.folder)[0], lambda: amend_frames(results, drawings)):
        now = found()
        assert [[each.area for each in now.objects(row)] for row in now.rows[2:4]] in ([[64, 100], []], [[100, 64], []])
    assert not (results.folder / "set-aside").exists()


def test_a_look_alike_takes_out_whole_objects_and_no_part_of_others(results):
    amended = amend_frame(results, 0, [Drawing(red((3, 5, 10, 21), (50, 20, 52, 28), background=VOID), RED)])
    assert [(each.track, each.area) for each in amended.candidate_objects(amended.rows[0])] == [(2, 64), (3, 64)]
    assert amended.rows[0].presence["red"] == 0.3922


def test_a_mask_of_classes_alone_leaves_touching_objects_apart():
    pair = tuple(Instance(1, Box(x, 0, x + 10, 10), np.ones((10, 10), bool), 0.6) for x in (0, 10))
    fixed = corrected(Estimate(label_map(pair, (48, 64)), (0.6,), pair), [Drawing(red((0, 0, 20, 13)), None)])
    assert [each.box for each in fixed.objects] == [(0, 0, 10, 13), (10, 0, 20, 13)]


@given(st.integers(0, 10_000), st.sampled_from([None, RED]), st.booleans())
def test_corrected_objects_cover_exactly_the_corrected_labels(seed, speaks_for, has_objects):
    predicted, drawn, objects = noise(seed, 5, 6).repeat(3, 0).repeat(3, 1).transpose(2, 0, 1)
    drawing = Drawing(np.uint8([0, 1, 2, VOID])[drawn % 4], speaks_for, np.uint16(objects % 3) if has_objects else None)
    fixed = corrected(Estimate(predicted % 3, (0.3, 0.7)), [drawing])
    assert np.array_equal(label_map(fixed.objects, drawn.shape), fixed.labels)
    assert sum(each.area for each in fixed.objects) == np.count_nonzero(fixed.labels)
    assert np.array_equal((fixed.labels == 1)[drawing.labels != VOID], (drawing.labels == 1)[drawing.labels != VOID])
