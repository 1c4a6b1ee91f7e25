import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fewvos import files


@pytest.fixture
def no_flock(monkeypatch):
    """As on Lustre, or on NFS without its lock daemon."""
    fcntl = pytest.importorskip("fcntl")

    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)


def test_a_file_that_is_set_aside_replaces_none(tmp_path, caplog):
    for text in "ab":
        (tmp_path / "table.csv").write_text(text)
        files.set_aside(tmp_path / "table.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "table-kept.csv": "a",
        "table-kept-2.csv": "b",
    }
    assert "table-kept-2.csv" in caplog.text


def test_a_killed_draft_is_removed_and_a_living_one_is_not(tmp_path):
    script = "import os, sys, pathlib, fewvos.files as f\nwith f.drafting(pathlib.Path(sys.argv[1])) as d:\n"
    (tmp_path / ".draft-of-my-thesis").write_text("mine")
    with files.drafting(tmp_path, ".mp4") as living:
        living.write_text("going on")
        subprocess.run([sys.executable, "-c", script + " d.mkdir(); os._exit(0)", tmp_path], check=True)
        assert len(list(tmp_path.iterdir())) > 3
        with files.drafting(tmp_path):
            assert living.read_text() == "going on"
    assert [path.name for path in tmp_path.iterdir()] == [".draft-of-my-thesis"]


def test_replacing_waits_for_a_reader_on_windows(tmp_path, monkeypatch):
    refusal, refusals, replace = PermissionError(errno.EACCES, "Access is denied"), [2], Path.replace
    refusal.winerror = 5

    def refusing(source, target):
        refusals[0] -= 1
        if refusals[0] >= 0:
            raise refusal
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    with files.replacing(tmp_path / "manifest.json") as draft:
        draft.write_text("new")
    assert (tmp_path / "manifest.json").read_text() == "new"


def test_without_flock_a_lock_still_excludes_and_is_freed(tmp_path, no_flock):
    with files.exclusive(tmp_path / ".lock"), pytest.raises(TimeoutError), files.exclusive(tmp_path / ".lock"):
        pass
    with files.exclusive(tmp_path / ".lock"):
        assert len(list(tmp_path.glob(".lock-*"))) == 1
    assert not list(tmp_path.glob(".lock-*"))


def test_without_flock_the_lock_of_a_killed_run_lapses(tmp_path, no_flock):
    (claim := tmp_path / f".lock-{'0' * 32}").touch()
    with pytest.raises(TimeoutError), files.exclusive(tmp_path / ".lock"):
        pass
    os.utime(claim, (time.time() - 60,) * 2)
    with files.exclusive(tmp_path / ".lock"):
        assert not claim.exists()
