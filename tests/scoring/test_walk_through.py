"""The documented walk-through, command by command."""

import json
import re
import shlex
from pathlib import Path

from footage import example_set, scene, write_clip
from support import write_examples

from fewvos.annotate import representative_frames
from fewvos.cli.app import run

DOCS = Path(__file__).parents[2] / "docs"


def test_accuracy_for_a_methods_section(simple_method, tmp_path, monkeypatch, capsys):
    pages = "\n".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    (section,) = re.findall(r"^#+ Accuracy for a methods section\n(.*?)^#", pages, re.MULTILINE | re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(representative_frames, "_PATCHES", 48)
    write_examples(tmp_path / "examples", example_set(*(scene(seed, seed, (1, 1)) for seed in (0, 4, 8))))
    for seed in range(10, 15):
        write_clip(tmp_path / f"videos/well-{seed}", seed, count=3, labels=(1, 1))

    printed = []
    for command in re.findall(r"^fewvos (.*)", section, re.MULTILINE):
        assert run(shlex.split(command)) == 0
        printed.append(capsys.readouterr().out)
    assert re.search(r"Expected J .*: \d+ \(95% interval", printed[0])
    assert len(list((tmp_path / "next/images").iterdir())) == 10
    assert "Scored 5 frames of 5 videos" in printed[-2]
    low, high = json.loads(printed[-1])["overall"]["dice"]["interval"]
    assert 0.9 < low <= high <= 1
