import csv
import json
import subprocess
import sys
from typing import get_args, get_type_hints

import numpy as np
import pytest
from formats_support import HEIGHT, ODD_NAMES, WIDTH, disc, encode, moving, put, refusal, write_results
from support import contents

from fewvos.cli.app import run
from fewvos.cli.export import export as command
from fewvos.export import FORMATS, export
from fewvos.export.sheet import contact_sheet
from fewvos.formats import read_examples
from fewvos.media.drawing import class_colour
from fewvos.media.video import open_video
from fewvos.records import Example, ExampleSet
from fewvos.results.corrections import amend_frame
from fewvos.results.reader import read_results
from fewvos.results.threshold import set_threshold

DISC, NOTHING = disc(), np.zeros((HEIGHT, WIDTH), bool)
DATA_SETS = [name for name, kind in FORMATS.items() if kind.shapes]


def filmed(root, name, masks, **options):
    video = encode(
        root / "videos" / f"{name}.mp4", moving(len(masks), HEIGHT, WIDTH), options={"crf": str(10 + len(name))}
    )
    return write_results(root / "results" / name, masks, source=video, **options)


def coco_of(results, out, **options):
    return json.loads(export(results, format="coco", out=out, pictures=False, **options).path.read_text())


def table_of(results, out, **options):
    with export(results, format="csv", out=out, **options).path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_only_confident_frames_or_every_nth(tmp_path):
    results = write_results(tmp_path / "clip", [DISC, DISC, NOTHING, DISC, DISC], scores=[0.9, 0.6, 0.1, 0.95, 0.8])
    for number, (options, frames) in enumerate(
        [({"min_score": 0.8}, [0, 3, 4]), ({"min_score": 0}, [0, 1, 3, 4]), ({"every": 2}, [0, 2, 4])]
    ):
        assert [
            image["frame"] for image in coco_of(results, tmp_path / f"{number}.json", **options)["images"]
        ] == frames
    assert "Lower --min-score" in refusal(coco_of, results, tmp_path / "none.json", min_score=0.99)
    assert "or --every" in refusal(coco_of, results, tmp_path / "none.json", min_score=0.95, every=2)


@pytest.mark.parametrize("name", DATA_SETS)
def test_videos_of_like_names_and_other_fits_are_split_whole_and_kept_apart(tmp_path, name):
    names = ["a/clip", "a_clip", "A clip <b>", "b/clip.mov"]
    for number, video in enumerate(names):
        filmed(tmp_path, video, [DISC] * (number + 1), classes=("dog",) if number else ("cat", "dog"))
    out = export(tmp_path / "results", format=name, out=tmp_path / "out", validation=0.25).path
    examples = read_examples(out)
    assert sorted(examples.classes) == ["cat", "dog"]
    assert sorted(examples.classes[each.labels.max() - 1] for each in examples.examples) == ["cat"] + ["dog"] * 9
    if name == "voc":
        sides = [(out / f"ImageSets/Main/{side}.txt").read_text().split() for side in ("train", "val")]
    else:
        pictures = [path.relative_to(out).as_posix() for path in out.rglob("*.jpg")]
        sides = [[path.split(f"{side}/")[1] for path in pictures if f"{side}/" in path] for side in ("train", "val")]
    train, val = ({path.removeprefix("JPEGImages/").split("__")[0].split("/")[0] for path in side} for side in sides)
    assert (len(train), len(val), train & val) == (3, 1, set())


def test_the_table_says_which_clips_show_what(tmp_path):
    write_results(tmp_path / "results/empty", [NOTHING] * 2, ("dog", "猫"))
    write_results(
        tmp_path / "results/walk", [NOTHING, DISC, DISC, NOTHING, DISC], scores=[0, 0.6, 0.95, 0, 0.7], start=50
    )
    write_results(tmp_path / "results/wrecked", [DISC], complete=False)
    rows = table_of(tmp_path / "results", tmp_path / "clips.csv")
    assert [list(row.values())[:-1] for row in rows] == [
        ["empty", "dog", "0", "2", "", "", "0.100", "0", "0.000", "yes"],
        ["empty", "猫", "0", "2", "", "", "0.100", "0", "0.000", "yes"],
        ["walk", "dog", "3", "5", "2.040", "2.160", "0.950", "52", "2.080", "yes"],
        ["wrecked", "dog", "1", "1", "0.000", "0.000", "0.900", "0", "0.000", "no"],
    ]
    assert (tmp_path / "clips.csv").read_bytes().startswith(b"\xef\xbb\xbfvideo,class,")
    assert table_of(tmp_path / "results/walk", tmp_path / "sure.csv", min_score=0.9)[0]["frames_present"] == "1"


def test_names_in_the_table_stay_text(tmp_path):
    changed = ["=1+1", "@SUM(A1)", "-x", "+x", "0012", "1E5", "2024-01-05", "1-2", "MARCH1", "12:30", "TRUE"]
    plain = [*ODD_NAMES, "a,b", "IMG_0001", "marten", "team2"]
    rows = table_of(write_results(tmp_path / "=cmd", [DISC], changed + plain), tmp_path / "clips.csv")
    assert [row["class"] for row in rows] == [f"'{name}" for name in changed] + plain
    assert rows[0]["video"] == "'=cmd"


def test_an_overlay_shows_the_masks_on_their_frames(tmp_path):
    filmed(tmp_path, "clip", [NOTHING, disc(50, 45, 12), NOTHING])
    path = export(tmp_path / "results", format="overlay", out=tmp_path / "look.mp4").path
    for frame, picture in zip(open_video(path).frames(), moving(3, HEIGHT, WIDTH), strict=True):
        expected = 0.55 * picture[45, 50] + 0.45 * np.array(class_colour(1)) if frame.index == 1 else picture[45, 50]
        assert frame.image[45, 50] == pytest.approx(expected, abs=20)
    filmed(tmp_path, "other", [DISC])
    assert "Give a folder" in refusal(export, tmp_path / "results", format="overlay", out=tmp_path / "both.mp4")
    assert sorted(contents(export(tmp_path / "results", format="overlay", out=tmp_path / "both").path)) == [
        "clip.mp4",
        "other.mp4",
    ]


def test_an_overlay_of_odd_sized_frames(tmp_path):
    video = encode(tmp_path / "odd.mkv", moving(2, 75, 101), "ffv1", pixels="yuv420p10le")
    results = write_results(tmp_path / "odd", [disc(height=75, width=101)] * 2, source=video)
    assert open_video(export(results, format="overlay", out=tmp_path / "look.mp4").path).count_frames() == 2


@pytest.mark.parametrize("name", FORMATS)
def test_nothing_that_is_there_is_replaced_or_mixed_in(tmp_path, name):
    results = filmed(tmp_path, "clip", [DISC])
    file = put(tmp_path / f"mine/notes{FORMATS[name].suffix or ''}", "mine")
    put(tmp_path / "mine/videos.csv", "mine")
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


@pytest.mark.parametrize("name", [*DATA_SETS, "overlay"])
def test_a_failure_on_the_way_leaves_nothing(tmp_path, name):
    results = filmed(tmp_path, "clip", [DISC] * 3)
    (results / "masks/00002.png").unlink()
    assert "00002.png cannot be read" in refusal(export, results, format=name, out=tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results", "videos"]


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


def test_the_sheet_shows_each_example_in_its_classes_colour():
    grey = np.full((HEIGHT, WIDTH, 3), 100, np.uint8)
    examples = ExampleSet(("a", "猫"), tuple(Example(grey, (n * DISC).astype(np.uint8), "x") for n in (2, 0, 1, 1)))
    sheet = contact_sheet(examples, [0.9, None, 0.1, 0.5])
    cells = [cell for row in np.array_split(sheet, 2) for cell in np.array_split(row, 2, axis=1)]
    shown = [[n for n in (1, 2) if (cell == class_colour(n)).all(axis=2).any()] for cell in cells]
    assert shown == [[2], [], [1], [1]]
    assert (contact_sheet(examples) != sheet).any()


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
        amend_frame(read_results(results), 0, [(NOTHING.astype(np.uint8), None)])

    assert len(coco_of(results, tmp_path / "out.json", on_progress=correct)["images"]) == 3
