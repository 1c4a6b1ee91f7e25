import json

import numpy as np
import pytest
from PIL import Image
from support import contents

from fewvos import FewvosError, find_results, segment_videos, set_threshold
from fewvos.cli.app import run
from fewvos.media.masks import read_labels
from fewvos.results import writer
from fewvos.results.corrections import Drawing, amend_frame


@pytest.fixture(params=["threshold", "overwrite", "mend"])
def change(request, bright, clip, results):
    """Each command that rewrites results."""

    def mend():
        (results.folder / "masks" / "0.png").unlink()
        assert segment_videos(bright, clip, results.folder.parent)[0].status == "done"

    return {
        "threshold": lambda: set_threshold(results.folder, 0.3),
        "overwrite": lambda: segment_videos(bright, clip, results.folder.parent, every=2, overwrite=True),
        "mend": mend,
    }[request.param]


def edit(path):
    """Paint one more object in, as an image editor would."""
    with Image.open(path) as image:
        image.paste(1, (40, 36, 50, 46))
        image.save(path)
    return path.read_bytes()


def test_added_files_stay_where_they_are(results, change):
    mine = {"masks/3_fixed.png": b"a", "masks/old/3.xcf": b"b", "candidates/notes.txt": b"c", "objects/99.json": b"d"}
    for name, data in mine.items():
        (results.folder / name).parent.mkdir(exist_ok=True)
        (results.folder / name).write_bytes(data)
    change()
    assert mine.items() <= contents(results.folder).items() and not (results.folder / "set-aside").exists()


def test_an_edited_mask_is_kept_and_that_is_said(results, change, caplog):
    edited = edit(results.folder / "masks" / "4.png")
    change()
    assert list(contents(results.folder).values()).count(edited) == 1 and "4.png" in caplog.text


def test_edited_rows_are_kept(results, change):
    rows = results.folder / "frames.jsonl"
    rows.write_bytes(edited := rows.read_bytes().replace(b'"seconds": 0.04', b'"seconds": 60.0'))
    change()
    assert (results.folder / "set-aside" / "frames.jsonl").read_bytes() == edited


def test_a_correction_keeps_the_edited_mask_that_it_replaces(results):
    edited = edit(results.folder / "masks" / "4.png")
    amend_frame(results, 4, [Drawing(np.zeros((48, 64), np.uint8), None)])
    assert (results.folder / "set-aside" / "masks" / "4.png").read_bytes() == edited


def test_objects_follow_an_edited_mask(bright, clip, results):
    edit(results.folder / "masks" / "4.png")
    assert segment_videos(bright, clip, results.folder.parent)[0].status == "skipped"
    objects = results.objects(results.rows[4])
    assert sorted((each.track, each.area) for each in objects) == [(1, 64), (3, 64), (7, 100)]


@pytest.mark.parametrize("name", ["masks/5.png", "candidates/5.png", "objects/5.json"])
def test_a_truncated_file_is_reported_and_made_again(bright, clip, results, name):
    whole = contents(results.folder)
    (results.folder / name).write_bytes(whole[name][:100])
    with pytest.raises(FewvosError, match=f"{name[-6:]} is damaged"):
        set_threshold(results.folder, 0.3)
    assert segment_videos(bright, clip, results.folder.parent)[0].new_frames == 19
    assert contents(results.folder) == whole


def test_a_frame_that_a_kill_left_half_written_is_not_taken_for_the_users(bright, clip, tmp_path, monkeypatch):
    def dying(folder, row, files, write_files=writer.write_files):
        write_files(folder, row, files)
        if row.index == 5:
            raise OSError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_files", dying)
        assert segment_videos(bright, clip, tmp_path / "out")[0].frames == 5
    for out in ("out", "fresh"):
        segment_videos(bright, clip, tmp_path / out, every=2, overwrite=True)
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


@pytest.mark.parametrize("lost", ["frames.jsonl", "manifest.json"])
def test_a_video_that_lost_a_file_is_reported_and_stops_no_other(bright, clip, results, capsys, lost):
    top = results.folder.parent
    segment_videos(bright, clip, top / "other")
    (top / "notes").mkdir()
    (top / "notes" / "manifest.json").write_text('{"name": "not ours"}')
    (results.folder / lost).unlink()
    with pytest.raises(FewvosError, match=f"{lost} is missing"):
        find_results(top)
    assert run(["threshold", str(top), "0.3", "--json"]) == 1
    videos = json.loads(capsys.readouterr().out)["videos"]
    assert [(video["name"], video["threshold"]) for video in videos] == [("other/clip", 0.3), ("clip", None)]


def test_lost_rows_are_made_again(bright, clip, results):
    whole = contents(results.folder)
    (results.folder / "frames.jsonl").unlink()
    assert "--overwrite" in segment_videos(bright, clip, results.folder.parent, every=2)[0].error
    assert segment_videos(bright, clip, results.folder.parent)[0].status == "done"
    assert contents(results.folder) == whole and read_labels(results.folder / "masks" / "0.png").any()
