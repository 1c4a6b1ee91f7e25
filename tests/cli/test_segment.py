"""The command line, on the real engine."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import socket
import sys
import time

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import (
    BIKES,
    CARPHONE,
    contents,
    demo_examples,
    fewvos_process,
    noise,
    pictures,
    write_examples,
    write_frames,
    write_video,
)

from fewvos import ExampleSet, find_results, segment_videos
from fewvos.backbones.weights import stored_file
from fewvos.cli.app import run

UNTRAINED = ("--preset", "fast", "--set", "familiarity_threshold=2")  # the specialist never runs


def fewvos(*arguments):
    return run(list(map(str, arguments)))


@pytest.fixture(scope="module")
def whole(rough_person, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    segment_videos(rough_person, CARPHONE, out)
    return contents(out)


def finish(process):
    """Its output and its errors, without the lines of progress that a slow machine adds."""
    output, errors = process.communicate()
    return output, re.sub(r"(?m)^Video \d+ of .*\n", "", errors)


def wait_for_rows(process, out, count):
    rows = out / CARPHONE.stem / "frames.jsonl"
    while not rows.exists() or rows.read_bytes().count(b"\n") < count:
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)


def test_a_full_disk_ctrl_c_and_a_kill_all_end_in_the_results_of_one_run(person_file, whole, tmp_path):
    """Also: a saved fit, in new processes, gives the masks of the fit that was saved."""
    command = ("segment", person_file, CARPHONE, "--out", tmp_path, "--json")
    # The system lets no file grow beyond this, and tears the row that would.
    process = fewvos_process(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    output, errors = finish(process)
    assert (process.returncode, errors.count("\n")) == (1, 1) and "File too large" in errors
    (full,) = json.loads(output)["videos"]
    assert full["status"] == "failed" and full["frames"] > 5

    process = fewvos_process(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for_rows(process, tmp_path, full["frames"] + 2)
    process.send_signal(signal.SIGINT)
    output, errors = finish(process)
    (stopped,) = json.loads(output)["videos"]
    assert (process.returncode, errors, stopped["status"]) == (130, "", "stopped")

    process = fewvos_process(*command)
    wait_for_rows(process, tmp_path, stopped["frames"] + 1)
    process.kill()
    process.communicate()

    assert fewvos(*command) == 0
    assert contents(tmp_path) == whole


def test_the_order_of_the_videos_does_not_matter(person_file, tmp_path):
    videos = [write_video(tmp_path / video.name, pictures(video, 40, 43)) for video in (CARPHONE, BIKES)]
    assert fewvos("segment", person_file, *videos, "--out", tmp_path / "a") == 0
    assert fewvos("segment", person_file, *videos[::-1], "--out", tmp_path / "b") == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert [len(video.rows) for video in find_results(tmp_path / "a")] == [3, 3]


def test_odd_names_a_photograph_and_bad_files_in_one_run(tmp_path, capsys):
    name = '猫 é <b>&" [red] ../x'
    examples = write_examples(tmp_path / "my é 猫", ExampleSet((name,), demo_examples().examples))
    videos = tmp_path / "[bold]footage"
    good = write_video(videos / '猫 <b>&"\x1b[2J.mp4', pictures()[:6])
    (videos / "cut.mp4").write_bytes(good.read_bytes()[:-200])
    (videos / "text.mp4").write_text("not a video")
    Image.fromarray(pictures()[50]).save(videos / "photo.jpg")
    assert fewvos("segment", examples, videos, "--out", tmp_path / "out", *UNTRAINED) == 1
    output, errors = capsys.readouterr()
    understood, cut, text = errors.splitlines()
    assert understood.startswith("Examples: 1 picture") and "cut.mp4" in cut and "text.mp4" in text
    assert f"{name} in 6 of 6 frames" in output and "2 failed" in output and "\x1b" not in output
    results = {video.name: video for video in find_results(tmp_path / "out")}
    assert {key: video.manifest.complete for key, video in results.items()} == {
        "cut": False,
        "photo": True,
        good.stem: True,
    }
    assert results["photo"].rows[0].area[name] > 3000 and (tmp_path / "out/photo/masks/photo.png").exists()


def test_shards_part_the_videos_between_them(simple, tmp_path, capsys):
    simple.save(tmp_path / "a.fewvos")
    videos = [write_video(tmp_path / f"{number}.mp4", pictures()[:1]) for number in range(5)]
    shares = []
    for share, order in enumerate((videos, videos[::-1])):
        fewvos("segment", tmp_path / "a.fewvos", *order, "--out", tmp_path / "out", "--shard", f"{share}/2", "--json")
        shares.append([video["name"] for video in json.loads(capsys.readouterr().out)["videos"]])
    assert shares == [["0", "2", "4"], ["1", "3"]]


def test_threshold_changes_finished_results(person_file, tmp_path, capsys):
    command = ("segment", person_file, CARPHONE, "--out", tmp_path, "--start", "0.1s", "--end", 9, "--every", 2)
    assert fewvos(*command) == 0
    assert fewvos("threshold", tmp_path, 0) == 0
    assert "person in 3 of 3 frames" in capsys.readouterr().out
    assert fewvos(*command) == 1
    assert fewvos(*command, "--threshold", 0) == 0
    assert "(done before)" in capsys.readouterr().out


def test_cached_weights_need_no_network(person_file, tmp_path, monkeypatch):
    def refuse(*_):
        raise AssertionError("the network was used")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    # Another precision, so that the weights are loaded anew.
    video = write_video(tmp_path / "clip.mp4", pictures()[:1])
    assert fewvos("segment", person_file, video, "--out", tmp_path, "--precision", "float32") == 0


def test_without_a_cache_or_a_network_local_weights_work(person_file, whole, tmp_path):
    command = ("segment", person_file, CARPHONE, "--out", tmp_path / "out", "--end", 1)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache"), "HF_HUB_CACHE": str(tmp_path / "cache")}
    process = fewvos_process(*command, env=offline)
    _, errors = finish(process)
    assert (process.returncode, errors.count("\n")) == (1, 1) and "--weights FOLDER" in errors
    for name in ("facebook/dinov2-small", "facebook/sam2.1-hiera-tiny"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "model.safetensors").symlink_to(stored_file(name))
    process = fewvos_process(*command, "--weights", tmp_path / "facebook", env=offline)
    assert finish(process)[1] == ""
    first = f"{CARPHONE.stem}/masks/00000.png"
    assert contents(tmp_path / "out")[first] == whole[first]


def test_a_terminal_shows_the_rate_and_the_time_left(simple, tmp_path, monkeypatch):
    simple.save(tmp_path / "a.fewvos")
    video = shutil.copy(CARPHONE, tmp_path / "[red]clip.mp4")
    ours, theirs = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(theirs, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        assert fewvos("segment", tmp_path / "a.fewvos", video, "--out", tmp_path / "out", "--end", 8) == 0
        shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert "[red]clip" in shown and "8/8 frames" in shown and "a second" in shown and "0:00:00" in shown


def test_fit_reports_draws_and_saves(tmp_path, capsys):
    (example,) = demo_examples().examples
    mirrored = type(example)(example.image[:, ::-1], np.ascontiguousarray(example.labels[:, ::-1]), "mirrored")
    folder = write_examples(tmp_path / "examples", ExampleSet(("person",), (example, mirrored)))
    out, sheet = tmp_path / "person.fewvos", tmp_path / "sheet.png"
    assert fewvos("fit", folder, "--out", out, "--sheet", sheet, "--classes", "Person", *UNTRAINED, "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert [row["name"] for row in report["examples"] if row["J"] > 0.7] == ["carphone", "mirrored"]
    with Image.open(sheet) as drawn:
        assert drawn.width > example.image.shape[1]
    assert fewvos("segment", out, folder / "images" / "mirrored.png", "--out", tmp_path / "out") == 0
    assert find_results(tmp_path / "out")[0].manifest.fingerprint == report["fingerprint"]


def test_a_run_says_what_it_understood_of_the_examples(simple_method, colour_examples, tmp_path, capsys):
    folder = write_examples(tmp_path / "examples", colour_examples)
    assert fewvos("segment", folder, folder, "--out", tmp_path / "out") == 0
    output, errors = capsys.readouterr()
    assert errors.startswith("Examples: 1 picture (0 negative); red: ") and errors.count("\n") == 1
    assert "red in 1, green in 1 of 1 frame" in output


def test_fit_asks_what_masks_mean_and_says_what_it_understood(simple_method, tmp_path, capsys):
    write_frames(tmp_path / "examples/images", [noise(0)])
    write_frames(tmp_path / "examples/masks", [np.pad(np.zeros((12, 16), np.uint8), [(6,), (8,)], constant_values=255)])
    command = ("fit", tmp_path / "examples", "--out", tmp_path / "a.fewvos")
    assert fewvos(*command) == 1 and "--mask-values inverted" in capsys.readouterr().err
    assert fewvos(*command, "--mask-values", "inverted") == 0
    understood = "Examples: 1 picture (0 negative); object: 1 region in 1 picture, 25% of the pixels\n"
    assert capsys.readouterr().err == understood


def test_a_box_becomes_an_outline(simple_method, tmp_path):
    (example,) = demo_examples().examples
    Image.fromarray(example.image).save(tmp_path / "man.png")
    shape = {"label": "man", "shape_type": "rectangle", "points": [[30, 14], [175, 143]]}
    document = {"shapes": [shape], "imagePath": "man.png", "imageData": None, "imageHeight": 144, "imageWidth": 176}
    (tmp_path / "man.json").write_text(json.dumps(document))
    assert fewvos("fit", tmp_path / "man.json", "--out", tmp_path / "man.fewvos") == 0
    labels = simple_method[0].fitted_on.examples[0].labels
    assert labels[60, 88] and labels[130, 70] and not labels[30, 150] and not labels[60, 40]


def test_the_demo_finds_people_where_they_are(tmp_path):
    (tmp_path / "bikes-overlay.mp4").write_text("the user's own")
    assert fewvos("demo", "--out", tmp_path, "--preset", "fast") == 0
    assert (tmp_path / "bikes-overlay-kept.mp4").read_text() == "the user's own"
    found = [row.area["person"] > 0 for row in find_results(tmp_path)[0].rows]
    assert len(found) == len(pictures(tmp_path / "bikes-overlay.mp4")) == 250
    assert sum(found[:28]) <= 3 and sum(found[36:50]) >= 10


def test_every_file_of_a_folder_is_accounted_for(simple, tmp_path, capsys):
    simple.save(tmp_path / "a.fewvos")
    trap = write_frames(tmp_path / "card/trap", map(noise, range(4)))
    (trap / "frame_2.png").write_bytes(b"")
    (trap / "log.txt").write_text("battery low")
    tifffile.imwrite(tmp_path / "card/cells.tif", np.zeros((5, 2, 9, 9), np.uint8), imagej=True)
    command = ("segment", tmp_path / "a.fewvos", tmp_path / "card", "--out", tmp_path / "out", "--threshold", "red=0.9")
    assert fewvos(*command) == 1
    output, errors = capsys.readouterr()
    assert "frame_2.png" in errors and "of 3 frames; 1 more UNREADABLE" in output
    assert "Passed over trap/log.txt: not a video" in output and "in cells, 2 channels" in output
    assert "in cells, trap, there is no frame rate" in output
    assert fewvos(*command, "--json") == 1
    report = json.loads(capsys.readouterr().out)
    assert [(each["status"], list(each["unreadable"])) for each in report["videos"]] == [
        ("skipped", []),
        ("skipped", ["2"]),
    ]
    assert [each["source"] for each in report["passed_over"]] == [str(trap / "log.txt")] and not report["complete"]
    assert find_results(tmp_path / "out")[0].manifest.thresholds == {"red": 0.9, "green": 0.5}


def test_a_notice_about_a_users_file_is_safe_to_print(simple, tmp_path, capsys):
    simple.save(tmp_path / "a.fewvos")
    video = write_video(tmp_path / "\x1b[2J.mp4", [noise(0)])
    command = ("segment", tmp_path / "a.fewvos", video, "--out", tmp_path / "out")
    assert fewvos(*command) == 0
    Image.fromarray(noise(1)).save(tmp_path / "out" / video.stem / "masks/00000.png")
    assert fewvos(*command, "--threshold", 0.9, "--overwrite") == 0
    errors = capsys.readouterr().err
    assert errors.count("\n") == 1 and "\\x1b[2J" in errors and "\x1b" not in errors
