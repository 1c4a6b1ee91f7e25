import cv2
import numpy as np
import pytest
from formats_support import blank, encode, moving, put, refusal, save
from PIL import Image

from fewvos.media import images
from fewvos.media.images import read_picture
from fewvos.media.video import IGNORE_MARK, find_videos, open_video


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


def test_a_search_finds_footage_and_nothing_else(tmp_path):
    for name in ("b/clip.mp4", "a/clip10.MOV", "a/clip2.mp4", "a/._clip2.mp4", ".trash/old.mp4", "exports/x.mp4"):
        put(tmp_path / name, "")
    for name in ("a/clip2.jpg", "a/photo.jpg", "frames/1.png", "frames/2.png", "album/1.jpg"):
        blank(tmp_path / name)
    blank(tmp_path / "album/2.jpg", height=20)
    for name in ("examples/images/x.jpg", "examples/masks/x.png", "out/clip/masks/0.png", "out/clip/candidates/0.png"):
        blank(tmp_path / name)
    put(tmp_path / "out/clip/manifest.json", "{}")
    put(tmp_path / "exports" / IGNORE_MARK, "")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    found = [path.relative_to(tmp_path).as_posix() for path in find_videos(tmp_path)]
    assert found == ["a/clip2.mp4", "a/clip10.MOV", "a/photo.jpg", "album/1.jpg", "album/2.jpg", "b/clip.mp4", "frames"]
    assert find_videos(tmp_path / "frames") == [tmp_path / "frames"]


def test_nothing_to_read_is_said(tmp_path):
    assert "does not exist" in refusal(find_videos, tmp_path / "gone.mp4")
    assert "holds no videos" in refusal(find_videos, tmp_path)
    assert "holds no frames" in refusal(open_video, tmp_path)
