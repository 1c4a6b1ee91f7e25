import copy
import itertools
import pickle
import shutil
import tracemalloc
from dataclasses import replace
from datetime import datetime, timedelta

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from objects_support import described, squares
from simple_method import BrightObjects
from support import contents, noise, write_video

import fewvos
from fewvos import FewvosError, Frame, find_results, segment_videos, set_threshold
from fewvos.cli.app import run
from fewvos.media.video import open_video
from fewvos.methods.protocol import Chunking
from fewvos.results.components import connected_objects, label_map
from fewvos.results.objects import as_instance, as_record
from fewvos.results.presence import thresholded, thresholded_labels
from fewvos.results.rows import pack
from fewvos.results.writer import ResultsWriter


def test_predictions_have_objects_with_their_own_scores_and_tracks(bright, clip):
    frames = list(bright.segment(clip))
    red, green = frames[0].objects
    assert (red.class_name, red.score, red.box, red.area, red.centroid) == (
        "red",
        0.902,
        (2, 4, 10, 12),
        64,
        (5.5, 7.5),
    )
    assert np.array_equal(red.mask + 2 * green.mask, frames[0].labels)
    assert (frames[0].candidates == 1).sum() == 128 and len(frames[0].candidate_objects) == 3
    tracks = [[each.track for each in frame.objects] for frame in frames]
    assert tracks == [[1, 3]] * 8 + [[3]] * 6 + [[1, 3]] * 6 + [[4, 6]] * 4


def test_stored_objects_equal_the_predicted_ones(bright, clip, results):
    for row, frame in zip(results.rows, bright.segment(clip), strict=True):
        assert described(results.objects(row)) == described(frame.objects)
        assert described(results.candidate_objects(row)) == described(frame.candidate_objects)
    assert (results.rows[9].count, results.rows[20].cut, results.manifest.last_track) == (
        {"red": 0, "green": 1},
        True,
        6,
    )


@pytest.mark.parametrize("lost", [1, 10, 14, 20, 21])
def test_tracks_go_on_alike_after_resuming(bright, clip, results, lost):
    whole = contents(results.folder)
    (results.folder / "objects" / f"{lost}.json").unlink()
    assert segment_videos(bright, clip, results.folder.parent)[0].new_frames == 24 - lost
    assert contents(results.folder) == whole


def test_pieces_from_workers_get_the_tracks_of_a_plain_run(bright, clip, results, tmp_path):
    pieces = (bright.segment(clip, start=start, stop=start + 4, track=False) for start in range(0, 24, 4))
    with ResultsWriter(tmp_path / "pieces", replace(results.manifest, last_track=0)) as writer:
        for frame in itertools.chain(*pieces):
            writer.add(pickle.loads(pickle.dumps(pack(frame))))
        writer.finish()
    assert contents(tmp_path / "pieces") == contents(results.folder)


def test_a_threshold_for_one_class_acts_on_its_objects(bright, clip, results, tmp_path):
    assert run(["threshold", str(results.folder), "red=0.3"]) == 0
    (changed,) = set_threshold(results.folder, {"green": 0.8})
    assert changed.manifest.threshold == {"red": 0.3, "green": 0.8}
    assert [(each.class_name, each.track) for each in changed.objects(changed.rows[0])] == [("red", 1), ("red", 2)]
    segment_videos(bright, clip, tmp_path / "fresh", threshold={"red": 0.3, "*": 0.8})
    assert contents(tmp_path / "fresh") == contents(tmp_path / "out")


@pytest.mark.parametrize(
    ("values", "expected"),
    [(["0.6"], 0.6), ([" red = .3 , 0.7"], {"red": 0.3, "green": 0.7}), (["green=1", "red=1"], 1)],
)
def test_thresholds_as_they_are_typed(results, values, expected):
    assert run(["threshold", str(results.folder), *values]) == 0
    assert find_results(results.folder)[0].manifest.threshold == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("blue=0.5", "no class"),
        ("red=80", "0 to 1"),
        ("nan", "0 to 1"),
        ("0,1", "two"),
        ("=1", "0 to 1"),
        ("", "0 to 1"),
    ],
)
def test_a_bad_threshold_is_explained(results, capsys, value, message):
    assert run(["threshold", str(results.folder), value]) == 1
    assert message in capsys.readouterr().err


def test_a_misspelt_class_is_refused_by_segment(bright):
    with pytest.raises(FewvosError, match="'rde', which is no class"):
        bright.segment([], threshold={"rde": 0.5})


def test_photographs_that_were_taken_apart_share_no_track(bright):
    times = [datetime(2024, 5, 1) + timedelta(seconds=seconds) for seconds in (0, 1, 2, 3, 600, 601)]
    photographs = [Frame(index, index / 25, squares(0), captured=time) for index, time in enumerate(times)]
    assert [frame.objects[0].track for frame in bright.segment(photographs)] == [1, 1, 1, 1, 4, 4]
    assert [frame.cut for frame in bright.segment(photographs, start=4)] == [True, False]


def test_the_image_is_the_frame_in_any_order(bright, tmp_path):
    video = write_video(tmp_path / "clip.mp4", map(squares, range(24)))
    frames, truth = list(bright.segment(video, every=3)), list(open_video(video).frames(0, None, 3))
    for place in (1, 2, 5, 0, 7):
        assert np.array_equal(frames[place].image, truth[place].image)
    for twin in (pickle.loads(pickle.dumps(frames[3])), copy.deepcopy(frames[3])):
        assert np.array_equal(twin.image, truth[3].image)


def test_waiting_pictures_of_an_iterable_do_not_fill_memory(bright, monkeypatch):
    picture = np.zeros((1080, 1920, 3), np.uint8)

    def estimates(self, window, wanted):
        return (fewvos.records.Estimate(np.zeros((1, 1), np.uint8), (0, 0)) for _ in window[wanted])

    monkeypatch.setattr("simple_method.BrightObjects.encode", lambda self, frame: None)
    monkeypatch.setattr("simple_method.BrightObjects.predict", estimates)
    monkeypatch.setattr(bright._method, "chunking", replace(bright.chunking, length=40))
    tracemalloc.start()
    seen = [int(frame.image[0, 0, 0]) for frame in bright.segment(picture + index for index in range(40))]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert seen == list(range(40)) and peak < 28 * picture.nbytes


def test_plot_draws_on_a_copy(bright):
    (frame,) = bright.segment([squares(0)])
    assert (frame.plot() != squares(0)).any(-1)[frame.labels > 0].all()
    assert np.array_equal(frame.image, squares(0))


def test_supervision_takes_the_objects(bright):
    supervision = pytest.importorskip("supervision")
    frame, empty = bright.segment([squares(0), 0 * squares(0)])
    found = frame.to_supervision()
    assert (found.class_id.tolist(), found.tracker_id.tolist(), found.area.tolist()) == ([0, 1], [1, 3], [64, 64])
    assert found.xyxy[0].tolist() == [2, 4, 10, 12] and found["class_name"].tolist() == ["red", "green"]
    assert supervision.MaskAnnotator().annotate(frame.image.copy(), found).any() and not len(empty.to_supervision())


def test_predictions_and_results_give_one_table(bright, clip, results):
    pytest.importorskip("pandas")
    table = results.to_pandas()
    assert table.equals(fewvos.to_pandas(bright.segment(clip))) and len(table) == 42
    assert table.iloc[0].tolist() == [0, 0, "red", 1, 0.902, 64, 5.5, 7.5, 2, 4, 8, 8]
    assert list(fewvos.to_pandas([]).columns) == list(table.columns)


def test_a_missing_library_is_named(bright, monkeypatch):
    monkeypatch.setattr("fewvos.errors.find_spec", lambda name: None)
    with pytest.raises(FewvosError, match="pip install pandas"):
        fewvos.to_pandas([])


def test_results_are_read_after_they_were_copied(results, tmp_path):
    (copied,) = find_results(shutil.copytree(results.folder, tmp_path / "copy"))
    assert described(copied.objects(copied.rows[3])) == described(results.objects(results.rows[3]))


@given(st.integers(0, 10_000), st.integers(1, 5))
def test_connected_objects_cover_each_labelled_pixel_once_and_are_stored_exactly(seed, grain):
    labels = np.uint8([0, 0, 0, 1, 2])[noise(seed, 9, 11)[..., 0] % 5].repeat(grain, 0).repeat(grain, 1)
    objects = [as_instance(as_record(each)) for each in connected_objects(labels, [0.25, 0.5])]
    assert np.array_equal(label_map(objects, labels.shape), labels)
    assert sum(each.area for each in objects) == np.count_nonzero(labels)
    assert all(each.score == each.label / 4 for each in objects)


def test_pieces_are_joined_and_neighbours_are_not():
    labels = np.zeros((200, 400), np.uint8)
    cv2.ellipse(labels, (100, 100), (80, 50), 0, 0, 360, 1, -1)
    labels[:, 60:66] = labels[:, 100:106] = labels[:, 140:146] = 0  # a fence
    labels[154:156, 80:82] = 1  # a speck of it
    for x in (260, 304, 348):
        cv2.circle(labels, (x, 100), 20, 1, -1)
    assert sorted(each.box.left for each in connected_objects(labels, [1])) == [20, 240, 284, 328]


def test_evaluation_takes_out_the_same_objects_as_a_run():
    (estimate,) = BrightObjects(chunking=Chunking(1)).predict([squares(0)], slice(1))
    for each in (estimate, replace(estimate, objects=None, presence=(0.9, 0.2))):
        expected = thresholded(Frame(0, 0, None), each, ("red", "green"), 0.5).labels
        assert (thresholded_labels(each) == expected).all() and 0 < expected.sum() < each.labels.sum()
