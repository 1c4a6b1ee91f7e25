import io
import os

import av
import numpy as np
import pytest
from PIL import Image
from support import noise, pictures, write_frames, write_video

from fewvos.media.images import read_picture


def test_frames_are_exact_in_any_order(start, folder):
    write_video(folder / "count.mp4", [np.full((32, 48, 3), 4 * number, np.uint8) for number in range(60)])
    api = start()
    for frame in (0, 2, 1, 3, 59, 58, 57, 20, 24, 22, 0):
        assert read_picture(api.get("picture", video="count.mp4", frame=frame)).mean() == pytest.approx(
            4 * frame, abs=2
        )
    assert "no frame 60" in api.refusal("GET", "picture", params={"video": "count.mp4", "frame": 60})
    assert api.get("keys", video="count.mp4")[0] == 0
    strip = read_picture(api.get("filmstrip", video="count.mp4", stills=2))
    assert [part.mean() for part in np.hsplit(strip, 2)] == pytest.approx([60, 180], abs=3)


def test_a_video_that_no_browser_plays_is_shown(start, folder):
    with av.open(folder / "archive.avi", "w") as container:
        stream = container.add_stream("ffv1", 25, width=176, height=144)
        for image in [*map(av.VideoFrame.from_ndarray, pictures(stop=3)), None]:
            container.mux(stream.encode(image))
    shown = read_picture(start().get("picture", video="archive.avi", frame=2))
    assert np.abs(shown.astype(int) - pictures(stop=3)[2]).mean() < 6


def test_a_bad_file_is_named_and_the_rest_work(start, folder, footage):
    (folder / "bad.mp4").write_text("not a video")
    (folder / os.fsdecode(b"caf\xe9.mp4")).write_bytes(footage["car.mp4"])
    write_frames(folder / "<b>猫", [noise(0), noise(1)])
    api = start()
    videos = {video["name"]: video for video in api.project()["videos"]}
    assert "bad.mp4" in videos.pop("bad.mp4")["problem"]
    assert {name: video["frames"] for name, video in videos.items()} == {
        "caf\\xe9.mp4": 12,
        "car.mp4": 12,
        "street.mp4": 12,
        "<b>猫": 2,
    }
    assert all(api.get("thumbnail", video=name) for name in videos)


def test_an_added_video_replaces_nothing_and_stays_in_the_folder(api, folder, footage):
    for name, kept_as in [("car.mp4", "car-2.mp4"), ("../../up.mp4", "up.mp4"), (".hidden.mp4", "_hidden.mp4")]:
        answer = api.client.post("/api/videos/add", params={"name": name}, content=footage["street.mp4"])
        assert answer.json()["video"] == kept_as
        assert api.labels(video=kept_as).shape == (272, 640)
    assert (folder / "car.mp4").read_bytes() == footage["car.mp4"]


@pytest.mark.parametrize(("kind", "name"), [("videos", "x.mp4"), ("videos", "x.pdf"), ("photos", "x.jpg")])
def test_an_added_file_of_another_kind_is_refused_by_name(api, folder, kind, name):
    before = set(folder.rglob("*"))
    assert api.refusal("POST", f"{kind}/add", params={"name": name}, content=b"words").startswith(name)
    assert set(folder.rglob("*")) == before


def test_a_photograph_is_upright_and_no_example_until_it_is_drawn_on(api, folder):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(0, 24, 32)).save(file, "JPEG", exif=exif)
    added = [api.client.post("/api/photos/add?name=dog.jpg", content=file.getvalue()).json() for _ in range(2)]
    assert added == [{"example": "dog"}, {"example": "dog-2"}]
    assert not (folder / "examples").exists()
    api.draw(np.ones((32, 24), np.uint8), example="dog")
    assert [path.name for path in (folder / "examples" / "images").iterdir()] == ["dog.png"]
    api.draw(None, example="dog")
    assert [example["drawn"] for example in api.project()["examples"]] == [False, False]


def test_work_can_be_kept_apart_from_the_videos(start, folder):
    start(save_in=folder.parent / "work").draw(np.ones((144, 176), np.uint8), video="car.mp4")
    assert sorted(path.name for path in folder.iterdir()) == ["car.mp4", "street.mp4"]
    assert (folder.parent / "work" / "examples" / "classes.txt").exists()
