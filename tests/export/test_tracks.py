import json
from xml.etree import ElementTree

import numpy as np
from formats_support import disc, write_results

from fewvos.export import export
from fewvos.export.instances import split
from fewvos.export.tracks import Tracker
from fewvos.export.writers import ytvis


def scene(*objects):
    labels = np.zeros((60, 200), np.uint8)
    for x, y, radius, label in objects:
        labels[disc(x, y, radius, 60, 200)] = label
    return labels


def tracks_by_row(scenes):
    """For each height at which something moves, its track's number in each frame that shows it."""
    tracker, numbers = Tracker(), {}
    for labels in scenes:
        for instance in tracker.link(split(labels, {1: 0.9, 2: 0.9})):
            numbers.setdefault(instance.top + len(instance.crop) // 2, []).append(instance.track)
    return numbers


def test_touching_objects_merge_unless_their_classes_differ():
    instances = split(scene((20, 20, 8, 1), (34, 20, 8, 1), (50, 20, 8, 2), (100, 40, 5, 1)), {1: 0.9, 2: 0.8})
    assert [(each.label, each.box, each.score) for each in instances] == [
        (1, (12, 12, 30, 17), 0.9),
        (1, (95, 35, 11, 11), 0.9),
        (2, (42, 12, 17, 17), 0.8),
    ]


def test_objects_that_pass_each_other_keep_their_tracks():
    numbers = tracks_by_row(scene((10 + 12 * t, 22, 6, 1), (190 - 12 * t, 37, 6, 1)) for t in range(15))
    assert numbers == {22: [1] * 15, 37: [2] * 15}


def test_a_short_absence_keeps_a_track_and_a_long_one_or_a_jump_ends_it():
    walk = [scene((10 + 4 * t, 20, 6, 1)) for t in range(40)]
    assert set(tracks_by_row(walk[:10] + [scene()] * 8 + walk[18:])[20]) == {1}
    assert tracks_by_row(walk[:1] + [scene()] * 20 + walk[:1])[20] == [1, 2]
    assert tracks_by_row([walk[0], walk[39]])[20] == [1, 2]
    assert tracks_by_row([walk[0], 2 * walk[0]])[20] == [1, 2]


def test_a_frame_of_specks_loses_none():
    labels = np.zeros((60, 200), np.uint8)
    labels[::2, ::2] = 1
    tracker = Tracker()
    for _ in range(2):
        assert len({instance.track for instance in tracker.link(split(labels, {1: 1}))}) == 3000


def test_tracks_in_the_files_span_the_frames_that_are_left_out(tmp_path):
    results = write_results(tmp_path / "clip", [scene((10 + 8 * t, 20, 6, 1)) for t in range(20)] + [scene()])
    export(results, format="ytvis", out=tmp_path / "set.json", every=10, pictures=False)
    (track,) = json.loads((tmp_path / "set.json").read_text())["annotations"]
    assert track["bboxes"] == [[4, 14, 13, 13], [84, 14, 13, 13], None]
    assert track["areas"] == [113, 113, None]
    export(results, format="cvat", out=tmp_path / "set.xml", every=10, shapes="boxes", pictures=False)
    (track,) = ElementTree.parse(tmp_path / "set.xml").iterfind("track")
    assert [(box.get("frame"), box.get("outside")) for box in track] == [("0", "0"), ("10", "0"), ("20", "1")]


def test_a_long_recording_becomes_several_youtube_vis_videos(tmp_path, monkeypatch):
    monkeypatch.setattr(ytvis, "MAX_VIDEO_FRAMES", 2)
    export(write_results(tmp_path / "clip", [disc()] * 5), format="ytvis", out=tmp_path / "set.json", pictures=False)
    document = json.loads((tmp_path / "set.json").read_text())
    assert [video["frames"] for video in document["videos"]] == [[0, 1], [2, 3], [4]]
    assert [(track["video_id"], len(track["areas"])) for track in document["annotations"]] == [(1, 2), (2, 2), (3, 1)]
