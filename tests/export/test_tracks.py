"""Tracks in the formats that have them."""

import json
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from export_support import (
    DISC,
    NOTHING,
    coco_of,
    filmed,
    instance,
    write_results,
)
from formats_support import WIDTH, disc, save
from support import contents

from fewvos.export import export
from fewvos.export.writers import ytvis


def cvat_marks(results, out, **options):
    export(results, format="cvat", out=out, shapes="boxes", **options)
    (track,) = ElementTree.parse(out / "annotations.xml").iterfind("track")
    return " ".join(box.get("frame") + "x" * int(box.get("outside")) for box in track)


def test_coco_has_one_annotation_for_each_object_and_frame(tmp_path):
    behind_a_post, neighbour = DISC & (np.arange(WIDTH) != 30), disc(55, 28, 9) & ~DISC
    results = write_results(tmp_path / "clip", [[instance(behind_a_post, 1, 0.9), instance(neighbour, 1, 0.7)]] * 2)
    for shapes in ("masks", "polygons", "boxes"):
        annotations = coco_of(results, tmp_path / f"{shapes}.json", shapes=shapes)["annotations"]
        found = [(each["image_id"], each["attributes"]["track_id"], each["score"]) for each in annotations]
        assert found == [(1, 1, 0.9), (1, 2, 0.7), (2, 1, 0.9), (2, 2, 0.7)]


def test_cvat_tracks_without_pictures_end_on_the_videos_own_frames(tmp_path):
    results = filmed(tmp_path, "clip", [DISC] * 7, scores=[0.9, 0.9, 0.6, 0.6, 0.9, 0.9, 0.6])
    assert cvat_marks(results, tmp_path / "all", pictures=False) == "0 1 2 3 4 5 6"
    assert cvat_marks(results, tmp_path / "sure", pictures=False, min_score=0.8) == "0 1 2x 4 5 6x"
    assert cvat_marks(results, tmp_path / "some", pictures=False, every=4) == "0 4 5x"
    for stop, marks in [(3, "0 1 2 3x"), (100, "0 1 2 3 4 5 6")]:
        part = write_results(
            tmp_path / f"to{stop}", [DISC] * min(stop, 7), source=tmp_path / "videos/clip.mp4", stop=stop
        )
        assert cvat_marks(part, tmp_path / f"{stop}", pictures=False) == marks


def test_cvat_tracks_with_pictures_are_numbered_as_those(tmp_path):
    results = filmed(tmp_path, "clip", [DISC] * 4 + [NOTHING] * 2 + [DISC])
    assert cvat_marks(results, tmp_path / "set", every=2) == "0 1 2x 3"
    assert sorted(contents(tmp_path / "set/images")) == [f"frame_00000{number}.jpg" for number in range(4)]


def test_cvats_default_is_what_every_reader_takes(tmp_path):
    export(filmed(tmp_path, "clip", [DISC] * 3), format="cvat", out=tmp_path / "set", every=2)
    images = ElementTree.parse(tmp_path / "set/annotations.xml").findall("image")
    assert [(image.get("name"), image[0].tag, image[0].get("group_id")) for image in images] == [
        ("frame_000000.jpg", "polygon", "1"),
        ("frame_000002.jpg", "polygon", "1"),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_cvat_names_the_files_that_it_wrote(tmp_path):
    for stem in ("a\nb", "a_b", "c  d&'", "\udcff"):
        save(tmp_path / f"frames/{stem}.png", np.uint8(DISC))
    export(
        write_results(tmp_path / "clip", [DISC] * 4, source=tmp_path / "frames"), format="cvat", out=tmp_path / "set"
    )
    names = sorted(image.get("name") for image in ElementTree.parse(tmp_path / "set/annotations.xml").iter("image"))
    assert names == sorted(contents(tmp_path / "set/images")) == ["_.jpg", "a_b-2.jpg", "a_b.jpg", "c  d&'.jpg"]


def test_a_youtube_vis_track_spans_the_frames_that_are_left_out(tmp_path):
    results = write_results(tmp_path / "clip", [disc(10 + 2 * step, 20, 6) for step in range(20)] + [NOTHING])
    export(results, format="ytvis", out=tmp_path / "set.json", every=10, pictures=False)
    (track,) = json.loads((tmp_path / "set.json").read_text())["annotations"]
    assert track["bboxes"] == [[4, 14, 13, 13], [24, 14, 13, 13], None]
    assert track["areas"] == [113, 113, None]


def test_youtube_vis_does_not_grow_with_frames_times_specks(tmp_path):
    places = np.random.default_rng(0).integers(0, 500, (500, 3, 2))
    frames = np.zeros((500, 502, 502), bool)
    for frame, specks in zip(frames, places, strict=True):
        frame[specks[:, 0], specks[:, 1]] = True
    results = write_results(tmp_path / "clip", frames)
    coco, tracks = (
        export(results, format=f, out=tmp_path / f"{f}.json", pictures=False).path for f in ("coco", "ytvis")
    )
    assert tracks.stat().st_size < 12 * coco.stat().st_size
    document = json.loads(tracks.read_text())
    assert [index for video in document["videos"] for index in video["frames"]] == list(range(500))
    assert sum(area or 0 for track in document["annotations"] for area in track["areas"]) == frames.sum()


def test_a_long_recording_becomes_several_youtube_vis_videos(tmp_path, monkeypatch):
    monkeypatch.setattr(ytvis, "MAX_VIDEO_FRAMES", 2)
    export(write_results(tmp_path / "clip", [DISC] * 5), format="ytvis", out=tmp_path / "set.json", pictures=False)
    document = json.loads((tmp_path / "set.json").read_text())
    assert [video["frames"] for video in document["videos"]] == [[0, 1], [2, 3], [4]]
    tracks = [
        (each["video_id"], each["attributes"]["track_id"], len(each["areas"])) for each in document["annotations"]
    ]
    assert tracks == [(1, 1, 2), (2, 1, 2), (3, 1, 1)]
