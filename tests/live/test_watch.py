"""Against a camera on loopback that these tests start. They wait for what happens, and time nothing."""

import gc
import json
import shutil
import signal
import threading
import time
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from queue import SimpleQueue

import cv2
import numpy as np
import pytest
from formats_support import refusal
from stream_server import StreamServer
from support import contents, fewvos_process, guide_commands, pictures, write_video

from fewvos import FewvosError, Segmenter
from fewvos.cli.app import run
from fewvos.live import watching
from fewvos.live.watching import watch
from fewvos.media.images import read_picture
from fewvos.media.search import search_videos

LOGIN = "admin:hunter2@ #"
PATIENCE = 60  # seconds until a test gives up


class Scene:
    """Black, with red on the left half and green on the right half while they are in view."""

    def __init__(self, *shown):
        self.shown = shown

    def __call__(self, number=0):
        image = np.zeros((48, 64, 3), np.uint8)
        image[:, :32, 0], image[:, 32:, 1] = (255 * (name in self.shown) for name in ("red", "green"))
        return image


@pytest.fixture
def live(simple_method, colour_examples):
    return Segmenter.fit(colour_examples, live=True)


@contextmanager
def watched(segmenter, source, out, **options):
    """Yields a function that gives the next line of the log, and checks its type."""
    records, cancel = SimpleQueue(), threading.Event()

    def expect(kind, **fields):
        record = records.get(timeout=PATIENCE)
        assert record.items() >= {"type": kind, **fields}.items()
        return record

    with ThreadPoolExecutor() as pool:
        options = {"gap_seconds": 0.2, "on_record": records.put, "cancel": cancel} | options
        running = pool.submit(watch, segmenter, source, out, **options)
        running.add_done_callback(lambda _: records.put({"type": "returned"}))
        try:
            yield expect
        finally:
            cancel.set()
            running.result()


def logged(out):
    return [json.loads(line) for line in (out / "events.jsonl").read_text().splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_events_through_a_stall_a_drop_and_a_return(live, tmp_path, scheme):
    scene = Scene()
    with StreamServer(scene, login=LOGIN) as camera:
        address = camera.address(scheme, path="/live?pwd=hunter2")
        with watched(live, address, tmp_path, stall_seconds=1) as expect:
            expect("connected", source=f"{scheme}://127.0.0.1:{camera.port}")
            scene.shown = ["red"]
            begin = expect("begin", event=1, count=1, **{"class": "red"})
            assert logged(tmp_path)[-1] == begin and read_picture(tmp_path / begin["picture"])[40, 9, 0] > 150
            scene.shown = ["green"]
            expect("begin", event=2, **{"class": "green"})
            expect("end", event=1, reason="gone", began=begin["time"], picture=begin["picture"])

            camera.stalled = True
            expect("end", event=2, reason="lost")
            expect("lost", reason="nothing came for 1 s")
            camera.stalled = False
            expect("connected")
            expect("begin", event=3)

            camera.stop()
            expect("end", event=3, reason="lost")
            expect("lost")
            time.sleep(0.4)  # so that a try is refused
            camera.start()
            expect("connected")
            expect("begin", event=4)
    assert [(each["type"], each.get("reason")) for each in logged(tmp_path)[-2:]] == [
        ("end", "stopped"),
        ("stopped", None),
    ]
    assert all(datetime.fromisoformat(each["time"]).tzinfo for each in logged(tmp_path))
    files = contents(tmp_path)
    assert sum(name.endswith(".jpg") for name in files) == 4 and not search_videos(tmp_path).videos
    assert not any(b"hunter2" in name.encode() + data for name, data in files.items())


def test_a_slow_segmenter_keeps_to_the_newest_frame_and_holds_few(live, simple_method, tmp_path):
    sent, seen, images = [0], [], []

    def scene(number):
        sent[0] = number
        return Scene("red")()

    def slow(frame):
        wanted = sent[0] + 10
        seen.append(frame.seconds)
        images.append(weakref.ref(frame.image))
        wait_until(lambda: sent[0] >= wanted)
        return frame.image

    simple_method[0].encode = slow
    with StreamServer(scene, rate=200) as camera, watched(live, camera.address("rtsp"), tmp_path):
        wait_until(lambda: len(seen) >= 30)
        gc.collect()
        assert sum(image() is not None for image in images) <= 8
    last = logged(tmp_path)[-1]
    assert last["frames"] > 5 * last["segmented"]


def test_a_recording_is_played_once_and_a_short_absence_ends_no_event(live, tmp_path):
    shown = [(), ("red",), ("red",), (), ("red",), ()]
    video = write_video(tmp_path / "clip.mp4", [Scene(*each)() for each in shown for _ in range(4)])
    for events in (1, 2):
        watch(live, video, tmp_path / "out", gap_seconds=30)
        begin, end, stopped = logged(tmp_path / "out")[-3:]
        assert (begin["event"], end["event"], stopped["type"], stopped["frames"]) == (events, events, "stopped", 24)
        between = datetime.fromisoformat(end["time"]) - datetime.fromisoformat(begin["time"])
        assert end["seconds"] > 0 and end["seconds"] == pytest.approx(between.total_seconds(), abs=0.1)


def test_a_camera_that_is_unplugged_and_plugged_in_again(live, tmp_path, monkeypatch):
    plugged = threading.Event()

    class Capture:
        def __init__(self, device, _):
            assert device == 1

        isOpened = staticmethod(plugged.is_set)

        def read(self):
            time.sleep(0.01)
            return plugged.is_set(), Scene("red")()[..., ::-1]

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    with watched(live, "1", tmp_path) as expect:
        for _ in range(2):
            plugged.set()
            expect("connected", source="camera 1")
            expect("begin", **{"class": "red"})
            plugged.clear()
            expect("end")
            expect("lost")


def test_what_a_crash_left_is_closed_and_a_users_file_is_left_alone(live, tmp_path):
    video, log = write_video(tmp_path / "clip.mp4", [Scene("red")()]), tmp_path / "events.jsonl"
    watch(live, video, tmp_path)
    connected, begin, end, _ = log.read_text().splitlines(keepends=True)
    for tail in (begin + end[:30], begin + "\0\0", begin.strip()):
        log.write_text(connected + tail)
        watch(live, video, tmp_path)
        ends = [(each["event"], each["reason"]) for each in logged(tmp_path) if each["type"] == "end"]
        assert ends == [(1, "crash"), (2, "stopped")]
    for mine in ("my notes", '{"mine": 1}\n', "[1]\n"):
        log.write_text(mine)
        assert "is not from `fewvos watch`" in refusal(watch, live, video, tmp_path) and log.read_text() == mine


def test_two_watches_do_not_share_a_folder(live, tmp_path):
    with StreamServer(Scene()) as camera, watched(live, camera.address("rtsp"), tmp_path) as expect:
        expect("connected")
        assert "Another run is writing" in refusal(watch, live, camera.address("rtsp"), tmp_path)


def test_a_segmenter_that_looks_ahead_is_refused(simple, tmp_path):
    assert "live=True" in refusal(watch, simple, write_video(tmp_path / "clip.mp4", [Scene()()]), tmp_path)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_source_that_never_answers_is_an_error_without_the_password(live, tmp_path, monkeypatch, scheme):
    monkeypatch.setattr(watching, "_CONNECT_SECONDS", 0)
    with StreamServer(Scene(), login="admin:other") as camera:
        address = camera.address(scheme, LOGIN)
        with pytest.raises(FewvosError, match="password was refused") as caught:
            watch(live, address, tmp_path)
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert refusal(watch, live, address, tmp_path).endswith(f"127.0.0.1:{camera.port}: Connection refused.")


def test_no_address_is_opened_but_the_one_that_was_typed(live, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "_CONNECT_SECONDS", 0)
    with StreamServer(Scene()) as other:
        elsewhere = other.address("http", path="/a.ts")
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{elsewhere}\n"
        for page in (f"HTTP/1.1 200 OK\r\n\r\n{playlist}", f"HTTP/1.1 302 Found\r\nLocation: {elsewhere}\r\n\r\n"):
            with StreamServer(Scene(), page=page.encode()) as camera:
                assert "stream's own address" in refusal(watch, live, camera.address("http", path="/a.m3u8"), tmp_path)
        for name, text in (("a.m3u8", playlist), ("a.txt", elsewhere)):
            (tmp_path / name).write_text(text)
            assert "is not a video" in refusal(watch, live, tmp_path / name, tmp_path)
        assert other.paths == []


@pytest.mark.parametrize(
    "command",
    ["segment . {}", "watch {} .", "watch . . {}", "watch . me:hunter2@127.0.0.1/live", "watch . rtsp://me:hunter2"],
)
def test_a_slip_on_the_command_line_does_not_show_the_password(tmp_path, capsys, command):
    with StreamServer(Scene()) as camera:
        assert run([*command.format(camera.address("rtsp", "me:hunter2")).split(), "--out", str(tmp_path)]) == 1
    output, errors = capsys.readouterr()
    assert "address" in errors and "hunter2" not in output + errors


def test_the_guides_walk_through(person_file, tmp_path):
    """The command and the real engine, with the address in the environment, until a service manager stops it."""
    with StreamServer(lambda number: pictures()[number % 120], login=LOGIN) as camera:
        source = {"FEWVOS_SOURCE": camera.address("rtsp")}
        shutil.copy(person_file, tmp_path / "dog.fewvos")
        with fewvos_process(*guide_commands("A stream")[0], env=source, cwd=tmp_path) as process:
            shown = process.stdout.readline() + process.stdout.readline()
            process.send_signal(signal.SIGTERM)
            output, errors = process.communicate()
    assert process.returncode == 0 and "hunter2" not in shown + output + errors
    assert "person came" in shown and "Stopped" in output
    _, begin, end, _ = logged(tmp_path / "yard")
    assert (begin["class"], end["reason"]) == ("person", "stopped")
    assert read_picture(tmp_path / "yard" / end["picture"]).shape == pictures()[0].shape
