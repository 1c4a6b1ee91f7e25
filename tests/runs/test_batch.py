import errno
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import contents, noise, write_frames, write_video

from fewvos import Segmenter, find_results, segment_videos
from fewvos.results import writer
from fewvos.results.folder import locked
from fewvos.results.left_out import read_left_out


def blocks(seed):
    """Six patches of random colour, so that a frame has few objects."""
    return noise(seed, 2, 3).repeat(12, axis=0).repeat(12, axis=1)


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mp4", map(blocks, range(200)))


@pytest.fixture
def whole(simple, clip, tmp_path):
    segment_videos(simple, clip, tmp_path / "whole")
    return contents(tmp_path / "whole")


def stopped_early(segmenter, videos, out, after=10, **options):
    cancel = threading.Event()
    return segment_videos(
        segmenter, videos, out, cancel=cancel, on_progress=lambda now: now.frames >= after and cancel.set(), **options
    )


@pytest.mark.parametrize("options", [{}, {"start": 7, "stop": 190, "every": 2}])
def test_a_stopped_run_carries_on_to_the_same_results_and_is_then_skipped(simple, clip, tmp_path, options):
    segment_videos(simple, clip, tmp_path / "whole", **options)
    (first,) = stopped_early(simple, clip, tmp_path / "out", **options)
    assert first.status == "stopped" and not find_results(tmp_path / "out")[0].manifest.complete
    (second,) = segment_videos(simple, clip, tmp_path / "out", **options)
    assert (second.status, second.new_frames) == ("done", second.frames - first.frames)
    (third,) = segment_videos(simple, clip, tmp_path / "out", **options)
    assert (third.status, third.new_frames, third.found) == ("skipped", 0, second.found)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def cut_within_a_row(rows, ending=b""):
    rows.write_bytes(b"\n".join(rows.read_bytes().splitlines()[:20])[:-1] + ending)


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "masks" / "00150.png").unlink(),
        lambda folder: (folder / "masks" / "00150.png").write_bytes(b""),
        lambda folder: shutil.rmtree(folder / "masks"),
        lambda folder: cut_within_a_row(folder / "frames.jsonl"),
        lambda folder: cut_within_a_row(folder / "frames.jsonl", b"\0\n"),
    ],
)
def test_complete_results_that_lost_something_are_mended(simple, clip, whole, tmp_path, damage):
    damage(tmp_path / "whole" / "clip")
    assert segment_videos(simple, clip, tmp_path / "whole")[0].status == "done"
    assert contents(tmp_path / "whole") == whole


def test_times_become_frame_numbers_of_the_source(simple, clip, tmp_path):
    segment_videos(simple, clip, tmp_path / "out", start=timedelta(seconds=1), stop=timedelta(seconds=1.5), every=4)
    assert sorted(path.name for path in (tmp_path / "out/clip/masks").iterdir()) == [
        "00028.png",
        "00032.png",
        "00036.png",
    ]
    (beyond,) = segment_videos(simple, clip, tmp_path / "beyond", start=500)
    assert "no frame in that range" in beyond.error
    assert segment_videos(simple, clip, tmp_path / "beyond", start=190)[0].frames == 10


@pytest.mark.parametrize(
    ("fit", "run", "message"),
    [
        ({"preset": "best"}, {}, "other settings"),
        ({}, {"every": 2}, "--every"),
        ({}, {"threshold": 0.7}, "threshold 0.5"),
    ],
)
def test_other_results_stand_until_overwriting_is_complete(colour_examples, clip, whole, tmp_path, fit, run, message):
    other, out = Segmenter.fit(colour_examples, **fit), tmp_path / "whole"
    (refused,) = segment_videos(other, clip, out, **run)
    assert message in refused.error and "--overwrite" in refused.error and contents(out) == whole
    (out / "clip" / "notes.txt").write_text("mine")
    (first,) = stopped_early(other, clip, out, overwrite=True, **run)
    assert whole.items() <= contents(out).items()
    assert len(find_results(out)[0].replacement.rows) == first.frames
    (second,) = segment_videos(other, clip, out, overwrite=True, **run)
    assert second.new_frames == second.frames - first.frames
    segment_videos(other, clip, tmp_path / "fresh", **run)
    assert contents(out) == contents(tmp_path / "fresh") | {"clip/notes.txt": b"mine"}


def test_a_changed_video_is_not_taken_for_done(simple, clip, whole, tmp_path):
    write_video(clip, map(blocks, range(1, 9)))
    assert "of the video as it was" in segment_videos(simple, clip, tmp_path / "whole")[0].error


def test_masks_that_are_not_results_are_never_replaced(simple, clip, tmp_path):
    before = contents(write_frames(tmp_path / "out" / "clip" / "masks", [noise(0)], "00000.png"))
    assert "not part of any" in segment_videos(simple, clip, tmp_path / "out", overwrite=True)[0].error
    assert contents(tmp_path / "out" / "clip" / "masks") == before


def test_results_may_lie_in_the_folder_of_their_frames(simple, tmp_path):
    frames = write_frames(tmp_path / "clip", map(blocks, range(3)))
    before = contents(frames)
    for threshold in (0.5, 0.9):
        assert segment_videos(simple, frames, tmp_path, threshold=threshold, overwrite=True)[0].status == "done"
    assert before.items() <= contents(frames).items()


def test_a_truncated_video_stops_no_other_and_is_taken_up_once_mended(simple, clip, tmp_path):
    videos = [shutil.copy(clip, tmp_path / f"{name}.mp4") for name in "abc"]
    segment_videos(simple, videos, tmp_path / "whole")
    videos[1].write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    for _ in range(2):
        a, b, c = segment_videos(simple, videos, tmp_path / "out")
        assert a.complete and c.complete and b.status == "failed" and "b.mp4" in b.error and 50 < b.frames < 150
    assert [video.manifest.complete for video in find_results(tmp_path / "out")] == [True, False, True]
    shutil.copy(clip, videos[1])
    assert [outcome.status for outcome in segment_videos(simple, videos, tmp_path / "out")] == [
        "skipped",
        "done",
        "skipped",
    ]
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    ("options", "lost"), [({}, [0, 22, 23, 39]), ({"start": 1, "stop": 23}, [22]), ({"every": 2}, [0, 22])]
)
def test_bad_pictures_stop_nothing_and_are_taken_up_once_mended(simple, tmp_path, options, lost):
    frames = write_frames(tmp_path / "clip", map(blocks, range(40)))
    (whole,) = segment_videos(simple, frames, tmp_path / "whole", **options)
    good = {path: path.read_bytes() for path in (frames / f"frame_{index}.png" for index in (0, 22, 23, 39))}
    for path, data in good.items():
        path.write_bytes(data[:60])
    segment_videos(simple, frames, tmp_path / "plain", **options)
    stopped_early(simple, frames, tmp_path / "out", after=3, **options)
    for _ in range(2):
        (outcome,) = segment_videos(simple, frames, tmp_path / "out", **options)
        assert (outcome.complete, outcome.frames, list(outcome.unreadable)) == (True, whole.frames - len(lost), lost)
    assert "frame_22.png" in outcome.unreadable[22] and contents(tmp_path / "out") == contents(tmp_path / "plain")
    for path, data in good.items():
        path.write_bytes(data)
    assert segment_videos(simple, frames, tmp_path / "out", **options)[0].unreadable == {}
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_frame_that_was_unreadable_for_a_moment_is_made_with_those_that_lacked_it(simple, tmp_path):
    frames = write_frames(tmp_path / "clip", map(blocks, range(40)))
    with (frames / "frame_22.png").open("ab") as file:
        file.write(bytes(20_000))  # so that the checksum does not reach its head
    segment_videos(simple, frames, tmp_path / "whole")
    good = (frames / "frame_22.png").read_bytes()
    (frames / "frame_22.png").write_bytes(bytes(99) + good[99:])  # as a network drive may give it
    assert segment_videos(simple, frames, tmp_path / "out")[0].frames == 39
    (frames / "frame_22.png").write_bytes(good)
    assert segment_videos(simple, frames, tmp_path / "out")[0].new_frames < 30
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_replaced_frame_is_not_taken_for_done(simple, tmp_path):
    frames = write_frames(tmp_path / "clip", map(blocks, range(20)), "{}.tif")
    segment_videos(simple, frames, tmp_path / "out")
    Image.fromarray(blocks(50)).save(frames / "1.tif")
    assert "of the video as it was" in segment_videos(simple, frames, tmp_path / "out")[0].error
    assert segment_videos(simple, frames, tmp_path / "out", overwrite=True)[0].new_frames == 20


def test_the_results_keep_what_the_sources_say_of_themselves(simple, tmp_path):
    metadata = {"axes": "TYX", "finterval": 30, "unit": "um"}
    tifffile.imwrite(tmp_path / "cells.tif", np.zeros((5, 9, 9), np.uint8), imagej=True, metadata=metadata)
    (tmp_path / "trap").mkdir()
    for day in (1, 2):
        (exif := Image.Exif())[306] = f"2024:05:0{day} 06:30:00"
        Image.fromarray(noise(day)).save(tmp_path / f"trap/{day}.jpg", exif=exif)
    segment_videos(simple, tmp_path, tmp_path / "out")
    cells, trap = find_results(tmp_path / "out")
    assert (cells.manifest.timed, cells.rows[2].seconds) == (True, 60)
    assert (trap.manifest.timed, trap.manifest.captured) == (False, "2024-05-01T06:30:00")
    assert [row.captured.day for row in trap.rows] == [1, 2]


def test_a_full_disk_ends_the_run_and_loses_nothing(simple, clip, tmp_path, monkeypatch):
    videos, write_files = [clip, shutil.copy(clip, tmp_path / "next.mp4")], writer.write_files
    segment_videos(simple, videos, tmp_path / "whole")

    def full_once(folder, row, files):
        if row.index == 30:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_files(folder, row, files)

    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_files", full_once)
        first, second = segment_videos(simple, videos, tmp_path / "out")
    assert (first.status, first.frames, second.status) == ("failed", 30, "stopped") and "Make room" in first.error
    segment_videos(simple, videos, tmp_path / "out")
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_runs_aimed_at_one_folder_share_the_work(simple, clip, tmp_path):
    videos = [shutil.copy(clip, tmp_path / f"{name}.mp4") for name in "abc"]
    segment_videos(simple, videos, tmp_path / "whole", stop=40)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: segment_videos(simple, videos, tmp_path / "out", stop=40), range(3)))
    assert all(outcome.complete for run in runs for outcome in run)
    assert sum(outcome.new_frames for run in runs for outcome in run) == 120
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_video_that_another_run_holds_is_left_alone(simple, clip, tmp_path):
    free, cancel = shutil.copy(clip, tmp_path / "free.mp4"), threading.Event()
    with locked(tmp_path / "out" / "clip"):
        outcomes = segment_videos(simple, [clip, free], tmp_path / "out", cancel=cancel, on_wait=lambda _: cancel.set())
    assert [outcome.status for outcome in outcomes] == ["stopped", "done"]
    assert contents(tmp_path / "out" / "clip") == {}


def test_inputs_without_results_are_on_record_until_they_have_some(simple, tmp_path):
    card, out = tmp_path / "card", tmp_path / "out"
    for name in "bc":
        write_video(card / f"{name}.mp4", map(blocks, range(99)))
    for name in ("a.mp4", "notes.txt"):
        (card / name).write_text("words")
    stopped_early(simple, card, out)
    assert [(each.name, each.status) for each in read_left_out(out)] == [
        ("a", "failed"),
        ("c", "not begun"),
        ("notes.txt", "passed over"),
    ]
    shutil.copy(card / "b.mp4", card / "a.mp4")
    segment_videos(simple, card, out)
    assert [(each.source, each.reason) for each in read_left_out(out)] == [
        (card / "notes.txt", "not a video or a picture")
    ]


def test_a_run_that_leaves_nothing_out_writes_only_the_videos_folders(simple, tmp_path):
    segment_videos(simple, [write_video(tmp_path / f"{name}.mp4", [noise(0)]) for name in "ab"], tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a", "b"]
