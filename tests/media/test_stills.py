import shutil
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
from formats_support import blank, encode, moving, put, refusal, save
from PIL import Image

from fewvos.media import images
from fewvos.media.images import read_picture
from fewvos.media.video import open_video


def test_frames_come_in_natural_order_with_their_stems(tmp_path):
    for shade, name in [(10, "frame_1.png"), (20, "frame_2.PNG"), (100, "frame_10.jpg")]:
        blank(tmp_path / name, shade=shade)
    for clutter in (".DS_Store", "._frame_1.png", "Thumbs.db"):
        put(tmp_path / clutter, "clutter")
    video = open_video(tmp_path)
    assert [(f.index, f.stem, f.image[0, 0, 0]) for f in video.frames()] == [
        (0, "frame_1", 10),
        (1, "frame_2", 20),
        (2, "frame_10", 100),
    ]
    assert [frame.index for frame in video.frames(1, 9, 5)] == [1]
    assert video.index_at(video.frame_at(2).seconds) == 2


def test_frames_that_cannot_be_one_video_are_named(tmp_path):
    blank(tmp_path / "1.png")
    blank(tmp_path / "2.png", height=10)
    put(tmp_path / "3.png", "not a picture")
    video = open_video(tmp_path)
    assert "2.png is 80x10" in refusal(video.frame_at, 1)
    assert "3.png is not a picture" in refusal(video.frame_at, 2)
    blank(tmp_path / "1.jpg")
    assert "same mask" in refusal(open_video, tmp_path)


def test_a_photograph_is_one_frame_and_a_stack_is_many(tmp_path):
    assert [frame.stem for frame in open_video(blank(tmp_path / "photo.jpg")).frames()] == ["photo"]
    first, *rest = map(Image.fromarray, moving(3))
    stack = open_video(save(tmp_path / "stack.tif", first, save_all=True, append_images=rest))
    assert all((frame.image == page).all() for frame, page in zip(stack.frames(), moving(3), strict=True))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied(tmp_path, suffix, orientation, turns):
    upright, exif = next(moving(1)), Image.Exif()
    exif[274] = orientation
    video = open_video(save(tmp_path / f"photo.{suffix}", np.rot90(upright, turns), exif=exif))
    assert (video.height, video.width) == upright.shape[:2]
    assert np.abs(video.frame_at(0).image.astype(int) - upright).mean() < 6


@pytest.mark.parametrize(("suffix", "kind"), [("png", np.uint16), ("tif", np.uint16), ("tif", np.float32)])
def test_deep_grey_keeps_its_contrast(tmp_path, suffix, kind):
    scan = np.tile(np.linspace(1000, 1200, 101), (75, 1)).astype(kind)
    scan[0, 0] = 65535  # a hot pixel
    picture = read_picture(save(tmp_path / f"scan.{suffix}", scan))
    assert picture.shape == (75, 101, 3)
    assert picture[9, [0, 50, 100], 0] == pytest.approx([0, 128, 255], abs=2)


def test_twelve_bit_colour_keeps_its_contrast(tmp_path):
    colour = np.zeros((20, 30, 3), np.uint16)
    colour[:, :15], colour[:, 15:] = (100, 100, 4000), (100, 2050, 100)  # blue, green, red
    cv2.imwrite(str(tmp_path / "raw.png"), colour)
    assert read_picture(tmp_path / "raw.png")[5, [0, 20]].tolist() == [[255, 0, 0], [0, 128, 0]]


def test_a_cut_picture_and_an_oversized_one_are_refused(tmp_path, monkeypatch):
    path = save(tmp_path / "cut.jpg", next(moving(1)))
    path.write_bytes(path.read_bytes()[:-200])
    assert "cut.jpg cannot be read" in refusal(read_picture, path)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    assert "over the limit" in refusal(read_picture, blank(tmp_path / "large.png"))
    assert "over the limit" in refusal(open_video, encode(tmp_path / "large.mp4", moving(1)))


def test_nothing_to_read_is_said(tmp_path):
    assert "does not exist" in refusal(open_video, tmp_path / "gone.mp4")
    assert "holds no frames" in refusal(open_video, tmp_path)


def test_what_must_be_converted_first_says_how(tmp_path):
    (tmp_path / "IM0001").write_bytes(bytes(128) + b"DICM" + bytes(99))
    assert "is DICOM" in refusal(open_video, tmp_path / "IM0001")
    assert "save it as a TIFF stack" in refusal(open_video, put(tmp_path / "cells.nd2", ""))


def test_bad_pictures_are_left_out_and_the_rest_keep_their_numbers(tmp_path):
    files = [save(tmp_path / f"{index}.jpg", image) for index, image in enumerate(moving(8))]
    files[0].write_bytes(b"")
    files[2].write_bytes(files[2].read_bytes()[:-300])
    blank(files[3], height=10)
    files[7].unlink()
    files[7].symlink_to(tmp_path / "gone")
    video = open_video(tmp_path)
    assert [(frame.index, frame.stem) for frame in video.frames()] == [(1, "1"), (4, "4"), (5, "5"), (6, "6")]
    assert [str(files[index]) in reason for index, reason in video.unreadable.items()] == [True] * 4
    assert video.identity and video.checksum


@pytest.mark.parametrize("suffix", ["tif", "bmp", "png"])
def test_the_checksum_sees_any_replaced_frame_and_survives_a_move(tmp_path, suffix):
    frames = list(moving(20, 120, 160))
    files = [save(tmp_path / f"a/{index}.{suffix}", image) for index, image in enumerate(frames)]
    before = open_video(tmp_path / "a").checksum
    assert open_video(shutil.copytree(tmp_path / "a", tmp_path / "b")).checksum == before
    frames[1][60, 80] += 1
    save(files[1], frames[1])
    assert open_video(tmp_path / "a").checksum != before


def test_deep_frames_of_a_folder_share_one_scale(tmp_path):
    for index, top in enumerate((1100, 1200)):
        save(tmp_path / f"{index}.png", np.tile(np.linspace(1000, top, 101), (75, 1)).astype(np.uint16))
    assert [int(frame.image.max()) for frame in open_video(tmp_path).frames()] == pytest.approx([128, 255], abs=1)


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_an_animation_gives_every_frame(tmp_path, suffix):
    first, *rest = map(Image.fromarray, moving(4))
    video = open_video(save(tmp_path / f"clip.{suffix}", first, save_all=True, append_images=rest, lossless=True))
    assert all((frame.image == page).all() for frame, page in zip(video.frames(), moving(4), strict=True))
    assert (video.frame_at(1).image == np.array(rest[0])).all()


def test_a_phones_heic_is_upright_and_dated():
    video = open_video(Path(__file__).with_name("turned.heic"))  # stored with red at the left, and a quarter turn
    assert (video.width, video.height, video.metadata.captured) == (64, 96, datetime(2024, 5, 1, 6, 30))
    assert video.frame_at(0).image[[5, 90], 30].ravel().tolist() == pytest.approx([200, 30, 30, 30, 30, 200], abs=8)


def test_avif(tmp_path):
    assert read_picture(blank(tmp_path / "photo.avif")).mean() == pytest.approx(90, abs=2)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({36867: "2024:05:01 06:30:00"}, "2024-05-01T06:30:00"),
        ({36867: "2024:05:01 06:30:00", 37521: "25", 36881: "+02:00"}, "2024-05-01T06:30:00.250000+02:00"),
        ({36867: "2024/05/01 06:30:00\0", 36881: "   :  "}, "2024-05-01T06:30:00"),
        ({36867: "0000:00:00 00:00:00", 36868: "2023:01:02 03:04:05"}, "2023-01-02T03:04:05"),
        ({36867: "    :  :     :  :  "}, None),
        ({}, None),
    ],
)
def test_the_time_of_a_photograph(tmp_path, tags, expected):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update(tags)
    metadata = open_video(save(tmp_path / "photo.jpg", next(moving(1)), exif=exif.tobytes())).metadata
    assert (metadata.captured and metadata.captured.isoformat(), metadata.timed) == (expected, False)
