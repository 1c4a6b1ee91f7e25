"""The guide's walk-throughs, command for command, on small made-up footage. The stream's is in tests/live."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from export_support import DISC, NOTHING, columns, photograph, read_table
from footage import example_set, scene, write_clip
from formats_support import disc, put, save
from simple_method import NearestColour
from support import guide_commands, write_examples

from fewvos.cli.app import run


class SureColour(NearestColour):
    def predict(self, window, wanted):
        for estimate in super().predict(window, wanted):
            yield replace(estimate, presence=(float(estimate.labels.any()),))


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Runs a section's commands with a method that costs nothing. Returns each one's exit status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fewvos.segmenter.segmenter.create_method", SureColour)
    return lambda title: [(run(command), capsys.readouterr().out) for command in guide_commands(title)]


def test_cells_to_a_table(tmp_path, follow):
    cells = [disc(15, 20, 12), disc(45, 22, 12), disc(64, 46, 12)]
    numbered = np.uint16([sum(n * cell for n, cell in enumerate(cells[:count], 1)) for count in (2, 2, 3)])
    pages = np.uint16(100 + 900 * (numbered > 0))
    tifffile.imwrite("movie.tif", pages, imagej=True, metadata={"axes": "TYX"})
    (tmp_path / "cells").mkdir()
    tifffile.imwrite("cells/a.tif", pages[2])
    tifffile.imwrite("cells/a_masks.tif", numbered[2])

    assert [status for status, _ in follow("Cells to a table")] == [0] * 5

    counts = columns(read_table(tmp_path / "counts.csv"), "seconds", "count")
    assert counts == [("0.000", "2"), ("300.000", "2"), ("600.000", "3")]
    objects = read_table(tmp_path / "cells.csv")
    assert "".join(row["track"] for row in objects) == "1212123"
    assert float(objects[0]["area"]) == pytest.approx(cells[0].sum() * 0.65**2)
    assert (tifffile.imread("tracks.tif") == numbered).all()


def test_camera_card_to_a_report(tmp_path, follow):
    def painted(mask):
        return np.uint8([(20, 90, 30), (230, 120, 20)])[np.uint8(mask)]

    save(tmp_path / "animals/images/a.png", painted(DISC))
    save(tmp_path / "animals/masks/a.png", np.uint8(DISC))
    put(tmp_path / "animals/classes.txt", "background\nfox\n")
    shots = {0: DISC, 2: disc(18, 30, 16) | disc(60, 30, 16), 4000: NOTHING, 86_400: DISC, 86_401: DISC}
    files = [photograph(tmp_path / f"card/DCIM/100/P{n}.JPG", s, painted(shots[s])) for n, s in enumerate(shots)]
    files[-1].write_bytes(files[-1].read_bytes()[:-300])
    put(tmp_path / "card/DCIM/101/V1.MP4", "not a video")

    assert [status for status, _ in follow("A camera card to a report")] == [1, 0]

    assert columns(read_table(tmp_path / "report.csv"), "status", "captured", "class", "individuals") == [
        ("event", "2026-05-01 05:30:00", "fox", "2"),
        ("empty", "2026-05-01 06:36:40", "", "0"),
        ("event", "2026-05-02 05:30:00", "fox", "1"),
        ("damaged", "", "", ""),
        ("failed", "", "", ""),
    ]


def test_accuracy_for_a_methods_section(tmp_path, follow):
    write_examples(tmp_path / "examples", example_set(*(scene(seed, seed, (1, 1)) for seed in (0, 4, 8))))
    for seed in range(10, 15):
        write_clip(tmp_path / f"videos/well-{seed}", seed, count=2, labels=(1, 1))

    statuses, printed = zip(*follow("Accuracy for a methods section"), strict=True)
    assert not any(statuses)
    assert re.search(r"Expected J .*: \d+ \(95% interval", printed[0])
    assert len(list((tmp_path / "next/images").iterdir())) == 10
    assert "Scored 5 frames of 5 videos" in printed[-2]
    low, high = json.loads(printed[-1])["overall"]["dice"]["interval"]
    assert 0.9 < low <= high <= 1
