"""Nothing is replaced, lost in silence or left behind."""

import json
import subprocess
import sys
from typing import get_args, get_type_hints

import numpy as np
import pytest
from export_support import (
    DATA_SETS,
    DISC,
    NOTHING,
    as_version_1,
    coco_of,
    columns,
    filmed,
    table_of,
    write_results,
)
from formats_support import HEIGHT, WIDTH, disc, encode, moving, put, refusal, save
from support import contents

from fewvos.cli.app import run
from fewvos.cli.export import export as command
from fewvos.export import FORMATS, export
from fewvos.media.search import search_videos
from fewvos.results.corrections import Drawing, amend_frame
from fewvos.results.left_out import LeftOut, record_left_out
from fewvos.results.reader import read_results
from fewvos.results.threshold import set_threshold


@pytest.mark.parametrize("name", FORMATS)
def test_nothing_that_is_there_is_replaced_or_mixed_in(tmp_path, name):
    results = filmed(tmp_path, "clip", [DISC])
    file = put(tmp_path / f"mine/notes{FORMATS[name].suffix or ''}", "mine")
    for table in ("videos", "objects", "counts"):
        put(tmp_path / f"mine/{table}.csv", "mine")
    before = contents(tmp_path)
    for out in (file, file.parent):
        assert "new --out" in refusal(export, results, format=name, out=out)
    assert contents(tmp_path) == before
    (tmp_path / "empty").mkdir()
    assert contents(export(results, format=name, out=tmp_path / "empty").path.parent)


def test_the_pictures_of_a_named_file_do_not_replace_others(tmp_path):
    put(tmp_path / "set_images/mine.jpg", "mine")
    assert "set_images exists" in refusal(
        export, filmed(tmp_path, "clip", [DISC]), format="coco", out=tmp_path / "set.json"
    )


def test_the_table_of_a_report_does_not_replace_another(tmp_path):
    put(tmp_path / "card.csv", "mine")
    assert "card.csv exists" in refusal(
        export, filmed(tmp_path, "clip", [DISC]), format="report", out=tmp_path / "card.html"
    )


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_that_is_stopped_leaves_nothing(tmp_path, name):
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export(filmed(tmp_path, "clip", [DISC] * 3), format=name, out=tmp_path / "out", on_progress=stop)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results", "videos"]


@pytest.mark.parametrize("out_exists", [False, True])
def test_the_next_export_clears_what_a_killed_one_left(tmp_path, out_exists):
    filmed(tmp_path, "clip", [DISC] * 3)
    if out_exists:
        (tmp_path / "set").mkdir()
    script = """import os, fewvos
fewvos.export_results("results", format="yolo", out="set", on_progress=lambda *_: os._exit(9))"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert list(tmp_path.rglob(".draft*"))
    export(tmp_path / "results", format="yolo", out=tmp_path / "set")
    assert not list(tmp_path.rglob(".draft*"))


def test_two_exports_side_by_side_leave_each_others_drafts_alone(tmp_path):
    results = filmed(tmp_path, "clip", [DISC])
    export(
        results,
        format="yolo",
        out=tmp_path / "a",
        on_progress=lambda *_: export(results, format="yolo", out=tmp_path / "b"),
    )
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != {}


def test_no_export_is_taken_for_footage(tmp_path):
    results = filmed(tmp_path, "clip", [DISC] * 2)
    for name, kind in FORMATS.items():
        export(results, format=name, out=tmp_path / name)
        export(results, format=name, out=tmp_path / f"{name}-file{kind.suffix or ''}")
    assert search_videos(tmp_path).videos == [tmp_path / "videos/clip.mp4"]


@pytest.mark.parametrize("name", [*DATA_SETS, "overlay", "objects", "labels"])
def test_a_bad_frame_is_named_and_the_rest_exported(tmp_path, name):
    results = filmed(tmp_path, "clip", [DISC] * 4)
    (results / "masks/00001.png").unlink()
    (results / "masks/00002.png").write_bytes(b"\x89PNG")
    (filmed(tmp_path, "ruined", [DISC]) / "masks/00000.png").unlink()
    exported = export(tmp_path / "results", format=name, out=tmp_path / "out")
    assert (exported.videos, exported.frames) == (1, 2)
    assert exported.problems[0].startswith("clip: Frame 1 and 1 more are left out")
    assert exported.problems[1].startswith("ruined: Frame 0 is left out")
    assert "00000.png" in refusal(export, tmp_path / "results/ruined", format=name, out=tmp_path / "nothing")
    assert not (tmp_path / "nothing").exists()


@pytest.mark.parametrize("name", FORMATS)
def test_a_bad_video_is_named_and_the_rest_exported(tmp_path, capsys, caplog, name):
    for video in ("good", "no-rows", "garbled"):
        filmed(tmp_path, video, [DISC])
    filmed(tmp_path, "truncated", [DISC], complete=False)
    manifest = tmp_path / "results/truncated/manifest.json"
    put(manifest, json.loads(manifest.read_text()) | {"error": "It is cut short."})
    (tmp_path / "results/no-rows/frames.jsonl").unlink()
    put(tmp_path / "results/garbled/manifest.json", "{")
    assert run(["export", str(tmp_path / "results"), "--format", name, "--out", str(tmp_path / "out")]) == 1
    printed = capsys.readouterr()
    assert all(video in caplog.text for video in ("no-rows", "garbled", "truncated"))
    assert ("2 frames of 2 videos" if FORMATS[name].lists_every_input else "1 frame of 1 video") in printed.out


@pytest.mark.parametrize("name", FORMATS)
def test_results_of_version_1_give_the_same_export(tmp_path, name):
    results = filmed(tmp_path, "clip", [DISC, NOTHING, DISC + 2 * disc(65, 15, 8)], classes=("dog", "cat"))
    for version in ("new", "old"):
        (tmp_path / version).mkdir()
        export(as_version_1(results) if version == "old" else results, format=name, out=tmp_path / version)
    assert contents(tmp_path / "old") == contents(tmp_path / "new")


def test_a_mask_of_another_size_is_left_out(tmp_path):
    results = as_version_1(filmed(tmp_path, "clip", [DISC] * 2))
    save(results / "masks/00001.png", np.uint8(DISC[:40]))
    assert "not the size of its video" in export(results, format="overlay", out=tmp_path / "look.mp4").problems[0]


def test_files_without_results_are_listed_or_named(tmp_path):
    results = filmed(tmp_path, "clip", [DISC]).parent
    broken = LeftOut(tmp_path / "=a.mp4", "=a", "failed", "It is no video.")
    record_left_out(results, [broken, LeftOut(tmp_path / "notes.txt", "notes.txt", "passed over", "not footage")])
    rows = table_of(results, tmp_path / "clips.csv")
    assert columns(rows, "video", "status", "note") == [
        ("clip", "done", ""),
        ("'=a", "failed", "It is no video."),
        ("notes.txt", "passed over", "not footage"),
    ]
    assert export(results, format="coco", out=tmp_path / "set").notes == (
        "=a has no results (failed): It is no video.",
    )


def test_a_video_that_was_renamed_or_deleted_does_not_stop_the_others(tmp_path):
    for video in ("kept", "renamed"):
        filmed(tmp_path, video, [DISC])
    (tmp_path / "videos/renamed.mp4").rename(tmp_path / "videos/other.mp4")
    exported = export(tmp_path / "results", format="yolo", out=tmp_path / "set")
    assert list(contents(exported.path / "images/train")) == ["kept__00000.jpg"]
    assert "renamed.mp4" in exported.problems[0]


def test_unfinished_results_are_never_passed_off_as_whole(tmp_path):
    write_results(tmp_path / "results/cut", [DISC], complete=False)
    assert "cut are not finished" in refusal(coco_of, tmp_path / "results", tmp_path / "set.json", skip_unfinished=True)
    whole = write_results(tmp_path / "results/whole", [DISC] * 2)
    assert "--skip-unfinished" in refusal(coco_of, tmp_path / "results", tmp_path / "set.json")
    document = coco_of(tmp_path / "results", tmp_path / "set.json", skip_unfinished=True)
    assert {image["video"] for image in document["images"]} == {"whole"}
    rows = whole / "frames.jsonl"
    rows.write_bytes(rows.read_bytes().splitlines(keepends=True)[0])
    assert "for 2 frames" in refusal(coco_of, whole, tmp_path / "short.json")


def test_pictures_come_only_from_the_video_that_was_segmented(tmp_path):
    results = filmed(tmp_path, "clip", [DISC])
    video = encode(tmp_path / "videos/clip.mp4", moving(2, HEIGHT, WIDTH))
    assert "has changed" in refusal(export, results, format="yolo", out=tmp_path / "out")
    video.unlink()
    assert "--no-pictures" in refusal(export, results, format="yolo", out=tmp_path / "out")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("yolo --out set.zip", "Give a folder"),
        ("coco --out set.json --val 0.2", "Give a folder"),
        ("coco --out set --val 0.2", "One video cannot be split"),
        ("voc --out set --polygons", "cannot hold polygons"),
        ("coco --out set --polygons --boxes", "not both"),
        ("overlay --out set --no-pictures", "needs its pictures"),
        ("coco --out set --pixel-size 2mm", "no real lengths"),
        ("coco --out set --negatives 1", "Without --min-score"),
        ("counts --out set.csv --gap 5s", "has no events"),
        ("labels --out set.png", "a .tif file"),
        ("overlay --out set --boxes", "not a data set"),
    ],
)
def test_the_command_refuses_what_makes_no_sense(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    filmed(tmp_path, "clip", [DISC])
    assert run(["export", "results", "--format", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("*set*"))


def test_the_command_offers_every_format_and_needs_no_torch(tmp_path):
    assert get_args(get_type_hints(command)["format"]) == tuple(FORMATS)
    script = (
        "import sys; from fewvos.cli.app import run; from fewvos.export import FORMATS\n"
        "assert not any(run(['export', 'results', '--format', name, '--out', name]) for name in FORMATS)\n"
        "assert 'torch' not in sys.modules"
    )
    filmed(tmp_path, "clip", [DISC] * 2)
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.splitlines() == [f"Wrote {name}: 2 frames of 1 video." for name in FORMATS]


@pytest.mark.parametrize("name", ["coco", "ytvis", "overlay"])
def test_results_that_are_replaced_during_an_export_are_not_mixed(tmp_path, name):
    results = filmed(tmp_path, "clip", [DISC] * 4)

    def replace_them(done, total):
        if done == 2:
            set_threshold(results, 0.95)

    assert "replaced" in refusal(export, results, format=name, out=tmp_path / "out", on_progress=replace_them)
    assert not (tmp_path / "out").exists()


def test_a_correction_during_an_export_does_not_end_it(tmp_path):
    results = write_results(tmp_path / "clip", [DISC] * 3)

    def correct(done, total):
        amend_frame(read_results(results), 0, [Drawing(NOTHING.astype(np.uint8), None)])

    assert len(coco_of(results, tmp_path / "out.json", on_progress=correct)["images"]) == 3
