"""The tables, their units, and the stack of labels."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from export_support import DISC, NOTHING, columns, instance, read_table, table_of, write_results
from formats_support import HEIGHT, ODD_NAMES, WIDTH, disc, moving, refusal, save
from support import write_frames

from fewvos.export import export
from fewvos.results.reader import read_results

PAIR = [instance(disc(20, 20, 8), 1, 0.9), instance(disc(35, 20, 8) & ~disc(20, 20, 8), 1, 0.6)]  # they touch
BAR = np.zeros((HEIGHT, WIDTH), bool)
BAR[40:44, 10:30] = True


def test_the_table_says_which_clips_show_what(tmp_path):
    write_results(tmp_path / "results/empty", [NOTHING] * 2, ("dog", "猫"))
    write_results(
        tmp_path / "results/walk", [NOTHING, DISC, DISC, NOTHING, DISC], scores=[0, 0.6, 0.95, 0, 0.7], start=50
    )
    write_results(tmp_path / "results/wrecked", [DISC], complete=False)
    rows = table_of(tmp_path / "results", tmp_path / "clips.csv")
    assert [list(row.values())[:-3] for row in rows] == [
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


@pytest.mark.parametrize("name", ["objects", "counts"])
def test_names_in_the_measurements_stay_text(tmp_path, name):
    save(tmp_path / "frames/+1.png", np.uint8(DISC))
    results = write_results(tmp_path / "=cmd", [DISC], ['@a,\n"b'], source=tmp_path / "frames")
    rows = table_of(results, tmp_path / "table.csv", name)
    assert columns(rows, "video", "picture", "class") == [("'=cmd", "'+1", "'@a,\n\"b")]


def test_objects_that_touch_are_counted_apart_with_their_own_scores(tmp_path):
    results = write_results(tmp_path / "clip", [PAIR, [], [*PAIR, instance(BAR, 2)]], ("dog", "cat"))
    rows = table_of(results, tmp_path / "objects.csv", "objects")
    assert columns(rows, "frame", "seconds", "class", "track", "score") == [
        ("0", "0.000", "dog", "1", "0.900"),
        ("0", "0.000", "dog", "2", "0.600"),
        ("2", "0.080", "dog", "1", "0.900"),
        ("2", "0.080", "dog", "2", "0.600"),
        ("2", "0.080", "cat", "3", "0.900"),
    ]
    assert list(rows[-1].values())[-8:] == ["80", "19.5", "41.5", "10", "40", "20", "4", "px"]
    for min_score, counts in [(None, "200021"), (0.8, "100011")]:
        rows = table_of(results, tmp_path / f"{min_score}.csv", "counts", min_score=min_score)
        assert "".join(row["count"] for row in rows) == counts


@pytest.mark.parametrize(
    ("pixel_size", "interval", "expected"),
    [
        (0.5, 30, ("20", "um", "30.000")),
        (" 2 MM", "1.5min", ("320", "mm", "90.000")),
        ("1e-1µm", "20ms", ("0.8", "um", "0.020")),
    ],
)
def test_units_that_are_given(tmp_path, pixel_size, interval, expected):
    results = write_results(tmp_path / "clip", [NOTHING, BAR])
    for name in ("objects", "counts"):
        rows = table_of(results, tmp_path / f"{name}.csv", name, pixel_size=pixel_size, interval=interval)
        assert columns(rows, "area", "unit", "seconds")[-1] == expected


@pytest.mark.parametrize("option", ["pixel_size", "interval"])
@pytest.mark.parametrize("value", ["0,65", "", 0, -1, "nan", "1e999", "1e200", "3 parsecs"])
def test_units_that_make_no_sense(tmp_path, option, value):
    assert "Give a number" in refusal(export, tmp_path, format="objects", out=tmp_path / "t.csv", **{option: value})


def test_a_stacks_own_units_reach_the_table_and_the_labels(tmp_path):
    metadata = {"axes": "TYX", "unit": "um", "finterval": 300}
    pages = np.uint16([DISC] * 3)
    tifffile.imwrite(tmp_path / "cells.tif", pages, imagej=True, resolution=(2, 4), metadata=metadata)
    results = write_results(tmp_path / "cells", [PAIR, [], [*PAIR, instance(BAR)]], source=tmp_path / "cells.tif")
    rows = table_of(results, tmp_path / "objects.csv", "objects")
    assert columns(rows, "seconds", "area", "box_width", "box_height", "unit")[-1] == ("600.000", "10", "10", "1", "um")

    path = export(results, format="labels", out=tmp_path / "labels.tiff").path
    with tifffile.TiffFile(path) as file:
        stack = file.asarray()
        assert (file.series[0].axes, stack.dtype, file.pages[0].resolution) == ("TYX", np.uint16, (2, 4))
        assert (file.imagej_metadata["unit"], file.imagej_metadata["finterval"]) == ("um", 300)
    areas = [(frame, track, area) for frame in range(3) for track, area in enumerate(np.bincount(stack[frame].ravel()))]
    assert [(str(f), str(t), area / 8) for f, t, area in areas if t and area] == [
        (row["frame"], row["track"], float(row["area"])) for row in rows
    ]


def test_labels_stay_in_step_with_the_source_past_a_bad_frame(tmp_path):
    results = write_results(tmp_path / "clip", [DISC] * 5)
    (results / "masks/00002.png").unlink()
    stack = tifffile.imread(export(results, format="labels", out=tmp_path / "labels.tif", every=2).path)
    assert stack.any(axis=(1, 2)).tolist() == [True, False, True]


def test_labels_hold_any_track_number(tmp_path, monkeypatch):
    results = write_results(tmp_path / "clip", [DISC] * 2)
    objects = type(read_results(results)).objects
    monkeypatch.setattr(
        type(read_results(results)),
        "objects",
        lambda self, row: [replace(each, track=65_535 + row.index) for each in objects(self, row)],
    )
    stack = tifffile.imread(export(results, format="labels", out=tmp_path / "labels.tif").path)
    assert stack.max(axis=(1, 2)).tolist() == [65_535, 65_536]


def test_time_is_never_invented_in_silence(tmp_path):
    results = write_results(
        tmp_path / "clip", [DISC] * 2, source=write_frames(tmp_path / "frames", moving(2, HEIGHT, WIDTH))
    )
    exported = export(results, format="objects", out=tmp_path / "objects.csv")
    assert columns(read_table(exported.path), "picture", "seconds") == [("frame_0", ""), ("frame_1", "")]
    assert "Give --interval" in exported.notes[0]
    assert "assume 25 frames a second" in table_of(results, tmp_path / "clips.csv")[0]["note"]
    assert columns(table_of(results, tmp_path / "timed.csv", interval=60), "last_seconds", "note") == [("60.000", "")]
