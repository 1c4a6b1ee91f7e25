import json
import subprocess
import sys
from datetime import timedelta

import pytest
from support import CARPHONE

from fewvos.cli.app import COMMANDS, run
from fewvos.cli.options import parse_classes, parse_frame_or_time, parse_settings
from fewvos.errors import FewvosError

SEGMENT = ["segment", ".", str(CARPHONE), "--out", "out"]
SLIPS = [
    (["segment", "nowhere", str(CARPHONE), "--out", "out"], "nowhere does not exist"),
    (["segment", ".", "no\nwhere.mp4", "--out", "out"], r"no\nwhere.mp4 does not exist"),
    ([*SEGMENT[:-1], f"{CARPHONE}/out"], "is a file"),
    ([*SEGMENT, "--start", "1.5"], "--start takes"),
    ([*SEGMENT, "--set", "steps"], "KEY=VALUE"),
    ([*SEGMENT, "--shard", "4/4"], "from 0 to N-1"),
    ([*SEGMENT, "--start", "9", "--end", "3"], "not after the start"),
    ([*SEGMENT, "--start", "9s", "--end", "0:03"], "Nothing lies"),
    ([*SEGMENT, "--method", "magic"], "no method 'magic'"),
    (["fit", ".", "--out", "dog.pt"], "ends in .fewvos"),
    (["fit", ".", "--out", "dog.fewvos", "--sheet", "a.txt"], ".jpg or .png"),
    (["fit", "nowhere.fewvos", "--out", "dog.fewvos"], "does not exist"),
    (["threshold", ".", "0.3"], "holds no results"),
]


@pytest.mark.parametrize(("arguments", "message"), SLIPS)
def test_a_slip_gets_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(arguments) == 1
    errors = capsys.readouterr().err
    assert errors.count("\n") == 1 and message in errors
    assert not list(tmp_path.iterdir())


def test_help_and_slips_do_not_wait_for_pytorch(tmp_path):
    helps = [["--help"], ["--version"], *([name, "--help"] for name in COMMANDS), [*SEGMENT, "--every", "0"]]
    script = f"""
import sys
from fewvos.cli.app import run
assert [run(arguments) for arguments in {helps!r}] == {[0] * (len(helps) - 1) + [2]}
assert not {{"torch", "cv2", "av"}} & set(sys.modules)
assert all(run(arguments) for arguments, _ in {SLIPS!r})
assert "torch" not in sys.modules
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


def test_json_reports_an_error_too(tmp_path, capsys):
    assert run(["segment", str(tmp_path), str(CARPHONE), "--out", str(tmp_path / "out"), "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert not report["complete"] and str(tmp_path) in report["error"]


@pytest.mark.parametrize(
    ("text", "seconds"), [("4.5s", 4.5), ("90 s", 90), ("1:30", 90), ("1:02:03.5", 3723.5), ("100:00", 6000)]
)
def test_times(text, seconds):
    assert parse_frame_or_time(text, "--start") == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "-1", "4.5", "1:75", "1,5s", "1e9s", "9" * 30])
def test_what_is_neither_a_frame_nor_a_time_is_refused(text):
    with pytest.raises(FewvosError, match="--end takes"):
        parse_frame_or_time(text, "--end")


def test_settings_get_their_types():
    parsed = parse_settings(["a=1", "b-c = .5", "d=1e-3", "e=False", "f=x=y", "g=nan"], "paper", True)
    expected = {"a": 1, "b_c": 0.5, "d": 0.001, "e": False, "f": "x=y", "g": "nan", "recipe": "paper"}
    assert repr(parsed) == repr(expected | {"online_learning": True})


def test_classes_are_parted_by_commas_outside_quotes():
    assert parse_classes(["dog, traffic light,", '"tv, old"']) == ["dog", "traffic light", "tv, old"]
    assert parse_classes(["dog\r\ncat"]) == ["dog", "cat"]
