import os

import numpy as np
import tifffile
from formats_support import blank, encode, moving, put

from fewvos.media.images import write_picture
from fewvos.media.paths import EXPORT_TAG, IGNORE_MARK
from fewvos.media.search import search_videos
from fewvos.media.video import open_video


def searched(top, **options):
    """Also checks that each file is accounted for, by itself or by a folder that it lies in."""
    found = search_videos(top, **options)
    named = {*found.videos, *found.passed_over, *options.get("ignore", ())}
    assert all(named & {file, *file.parents} for file in top.rglob("*") if not file.is_dir())
    reasons = {path.relative_to(top).as_posix(): reason for path, reason in found.passed_over.items()}
    return [path.relative_to(top).as_posix() for path in found.videos], reasons


def test_a_search_finds_footage_and_says_why_it_leaves_the_rest(tmp_path):
    for name in ("b/clip.mp4", "a/clip10.MOV", "a/clip2.mp4", "a/._clip2.mp4", ".trash/old.mp4", "exports/x.mp4"):
        put(tmp_path / name, "")
    for name in ("a/clip2.jpg", "a/photo.jpg", "frames/1.png", "frames/2.png", "album/1.jpg"):
        blank(tmp_path / name)
    blank(tmp_path / "album/2.jpg", height=20)
    for name in ("examples/images/x.jpg", "examples/masks/x.png", "out/clip/masks/0.png", "out/clip/candidates/0.png"):
        blank(tmp_path / name)
    for name in ("out/clip/manifest.json", f"exports/{IGNORE_MARK}", "frames/notes.txt", "b/clip.LRV", "mine/x.mp4"):
        put(tmp_path / name, "{}")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "b/pipe")
    videos, reasons = searched(tmp_path, ignore=[tmp_path / "mine"])
    assert videos == [
        "a/clip2.mp4",
        "a/clip10.MOV",
        "a/photo.jpg",
        "album/1.jpg",
        "album/2.jpg",
        "b/clip.mp4",
        "frames",
    ]
    expected = {
        ".trash": "hidden",
        "a/._clip2.mp4": "hidden",
        "a/clip2.jpg": "thumbnail",
        "b/clip.LRV": "preview",
        "b/loop": "link",
        "b/pipe": "not a video",
        "examples": "labelled examples",
        "exports": "export",
        "frames/notes.txt": "not a video",
        "out/clip": "results",
    }
    assert reasons.keys() == expected.keys() and all(word in reasons[name] for name, word in expected.items())
    assert search_videos(tmp_path / "frames").videos == [tmp_path / "frames"]


def test_ffmpeg_and_not_the_suffix_says_what_is_video(tmp_path):
    encode(tmp_path / "clip.nut", moving(2))
    encode(tmp_path / "clip.h264", moving(2)).rename(tmp_path / "recorder.264")
    encode(tmp_path / "clip.mp4", moving(2)).rename(tmp_path / "no suffix")
    (tmp_path / "data.bin").write_bytes(np.random.default_rng(0).bytes(9000))
    (tmp_path / "scan.dcm").write_bytes(bytes(128) + b"DICM")
    videos, reasons = searched(tmp_path)
    assert videos == ["clip.nut", "no suffix", "recorder.264"]
    assert "not a video" in reasons["data.bin"] and "DICOM" in reasons["scan.dcm"]


def test_one_stack_among_many_pictures_is_a_video_of_its_own(tmp_path):
    for index in range(40):
        tifffile.imwrite(tmp_path / f"{index}.tif", np.zeros((8, 9, 12) if index == 1 else (9, 12), np.uint8))
    assert searched(tmp_path)[0] == [f"{index}.tif" for index in range(40)]


def test_namesakes_do_not_stop_a_folder(tmp_path):
    for name in ("a.jpg", "a.png", "b.jpg"):
        blank(tmp_path / name)
    assert searched(tmp_path) == (["a.jpg", "a.png", "b.jpg"], {})


def test_exports_are_footage_only_when_they_are_named(tmp_path):
    encode(tmp_path / "clip.mp4", moving(2))
    tag = {"handler_name": EXPORT_TAG}
    encode(tmp_path / "x.mp4", moving(2), muxer={"movflags": "faststart"}, prepare=lambda s: s.metadata.update(tag))
    tifffile.imwrite(tmp_path / "labels.tif", np.zeros((5, 9, 12), np.uint16), software=EXPORT_TAG)
    for name in ("sheet.jpg", "sheet.png"):
        write_picture(tmp_path / name, next(moving(1)), tagged=True)
    videos, reasons = searched(tmp_path)
    assert (videos, len(reasons), set(reasons.values())) == (["clip.mp4"], 4, {"an export of fewvos"})
    assert search_videos(tmp_path / "x.mp4").videos == [tmp_path / "x.mp4"]


def test_labelled_pictures_are_segmented_without_their_masks(tmp_path):
    for name in ("set/1/images/a.png", "set/1/masks/a.png", "cells/a.png", "cells/a_cp_masks.png", "cells/b_masks.png"):
        blank(tmp_path / name)
    assert searched(tmp_path / "set") == (["1/images"], {"1/masks": "a folder of masks"})
    assert searched(tmp_path / "cells") == (["."], {"a_cp_masks.png": "the mask of a picture beside it"})
    assert [frame.stem for frame in open_video(tmp_path / "cells").frames()] == ["a", "b_masks"]


def test_the_pages_own_folder_is_not_worth_a_word(tmp_path):
    blank(tmp_path / ".fewvos/photos/a.png")
    found = search_videos(put(tmp_path / "clip.mp4", "").parent)
    assert (found.videos, found.passed_over) == ([tmp_path / "clip.mp4"], {})
