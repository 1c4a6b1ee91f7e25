"""The guide's walk-throughs, command for command, on small made-up footage."""

import numpy as np
import pytest
import tifffile
from export_support import DISC, NOTHING, columns, photograph, read_table
from formats_support import disc, put, save

from fewvos.cli.app import run


@pytest.fixture
def fewvos(tmp_path, monkeypatch, simple_method):
    monkeypatch.chdir(tmp_path)
    return lambda line: run(line.split()[1:])


def test_cells_to_a_table(tmp_path, fewvos):
    cells = [disc(15, 20, 12), disc(45, 22, 12), disc(64, 46, 12)]
    numbered = np.uint16([sum(n * cell for n, cell in enumerate(cells[:count], 1)) for count in (2, 2, 3)])
    pages = np.uint16(100 + 900 * (numbered > 0))
    tifffile.imwrite("movie.tif", pages, imagej=True, metadata={"axes": "TYX"})
    (tmp_path / "cells").mkdir()
    tifffile.imwrite("cells/a.tif", pages[2])
    tifffile.imwrite("cells/a_masks.tif", numbered[2])

    assert fewvos("fewvos segment cells movie.tif --out results --threshold 0") == 0
    assert fewvos("fewvos export results --format overlay --out check.mp4") == 0
    assert fewvos("fewvos export results --format objects --out cells.csv --pixel-size 0.65um --interval 5min") == 0
    assert fewvos("fewvos export results --format counts --out counts.csv --interval 5min") == 0
    assert fewvos("fewvos export results --format labels --out tracks.tif") == 0

    counts = columns(read_table(tmp_path / "counts.csv"), "seconds", "count")
    assert counts == [("0.000", "2"), ("300.000", "2"), ("600.000", "3")]
    objects = read_table(tmp_path / "cells.csv")
    assert "".join(row["track"] for row in objects) == "1212123"
    assert float(objects[0]["area"]) == pytest.approx(cells[0].sum() * 0.65**2)
    assert (tifffile.imread("tracks.tif") == numbered).all()


def test_camera_card_to_a_report(tmp_path, fewvos):
    def scene(mask):
        return np.uint8([(20, 90, 30), (230, 120, 20)])[np.uint8(mask)]

    save(tmp_path / "animals/images/a.png", scene(DISC))
    save(tmp_path / "animals/masks/a.png", np.uint8(DISC))
    put(tmp_path / "animals/classes.txt", "background\nfox\n")
    shots = {0: DISC, 2: disc(18, 30, 16) | disc(60, 30, 16), 4000: NOTHING, 86_400: DISC, 86_401: DISC}
    files = [photograph(tmp_path / f"card/DCIM/100/P{n}.JPG", s, scene(shots[s])) for n, s in enumerate(shots)]
    files[-1].write_bytes(files[-1].read_bytes()[:-300])
    put(tmp_path / "card/DCIM/101/V1.MP4", "not a video")

    assert fewvos("fewvos segment animals card --out results --threshold 0") == 1
    assert fewvos("fewvos export results --format report --out report.html") == 0

    assert columns(read_table(tmp_path / "report.csv"), "status", "captured", "class", "individuals") == [
        ("event", "2026-05-01 05:30:00", "fox", "2"),
        ("empty", "2026-05-01 06:36:40", "", "0"),
        ("event", "2026-05-02 05:30:00", "fox", "1"),
        ("damaged", "", "", ""),
        ("failed", "", "", ""),
    ]
