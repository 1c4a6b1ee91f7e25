import io
import os

import av
import numpy as np
import pytest
from PIL import Image
from support import contents, noise, pictures, write_frames, write_video
from ui_support import member

from fewvos.media.images import read_picture


def test_frames_are_exact_in_any_order(start, folder):
    write_video(folder / "count.mp4", [np.full((32, 48, 3), 4 * number, np.uint8) for number in range(60)])
    api = start()
    for frame in (0, 2, 1, 3, 59, 58, 57, 20, 24, 22, 0):
        assert read_picture(api.get("picture", video="count.mp4", frame=frame)).mean() == pytest.approx(
            4 * frame, abs=2
        )
    assert "no frame 60" in api.refusal("GET", "picture", params={"video": "count.mp4", "frame": 60})
    assert api.get("seek-points", video="count.mp4")[0] == 0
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
    (folder / os.fsdecode(b"caf\xe9.mp4")).write_bytes(footage["yard.mp4"])
    write_frames(folder / "<b>猫", [noise(0), noise(1)])
    api = start()
    videos = {video["name"]: video for video in api.project()["videos"]}
    assert "bad.mp4" in videos.pop("bad.mp4")["error"]
    assert {name: video["frames"] for name, video in videos.items()} == {
        "caf\\xe9.mp4": 12,
        "yard.mp4": 12,
        "lane.mp4": 8,
        "<b>猫": 2,
    }
    assert all(api.get("thumbnail", video=name) for name in videos)


def test_an_added_video_keeps_its_name_replaces_nothing_and_stays_in_the_folder(api, folder, footage):
    names = {"a (2).mp4": "a (2).mp4", "yard.mp4": "yard-2.mp4", "lane.mp4": "lane.mp4", "../../up.mp4": "up.mp4"}
    names |= {".hidden.mp4": "_hidden.mp4", "results/a:b.mp4": "results-added/a_b.mp4"}
    for name, kept_as in names.items():
        answer = api.client.post("/api/videos/add", params={"name": name}, content=footage["lane.mp4"])
        assert answer.json()["video"] == kept_as
        assert api.get("labels", video=kept_as)["width"] == 160
    assert (folder / "yard.mp4").read_bytes() == footage["yard.mp4"]


@pytest.mark.parametrize(("kind", "name"), [("videos", "x.mp4"), ("videos", "x.pdf"), ("photos", "x.jpg")])
def test_an_added_file_of_another_kind_is_refused_by_name(api, folder, kind, name):
    before = contents(folder)
    assert api.refusal("POST", f"{kind}/add", params={"name": name}, content=b"words").startswith(name)
    assert contents(folder) == before


def test_a_photograph_is_upright_and_no_example_until_it_is_drawn_on(api, folder):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(0, 24, 32)).save(file, "JPEG", exif=exif)
    added = [api.client.post("/api/photos/add?name=dog.jpg", content=file.getvalue()).json() for _ in range(2)]
    assert added == [{"example": "dog"}, {"example": "dog-2"}]
    assert not (folder / "examples").exists()
    dog = member(*api.add_classes("dog"), np.ones((32, 24)))
    api.draw(dog, example="dog")
    assert [path.name for path in (folder / "examples" / "images").iterdir()] == ["dog.png"]
    api.draw(dog, undo=True, example="dog")
    assert [example["drawn"] for example in api.project()["examples"]] == [False, False]


def test_work_and_added_videos_can_be_kept_apart_from_the_videos(start, folder, footage):
    api = start(save_in=folder.parent / "work")
    api.draw(absent=api.add_classes("dog"), video="yard.mp4")
    api.client.post("/api/videos/add?name=new.mp4", content=footage["lane.mp4"])
    assert contents(folder) == footage
    assert (folder.parent / "work" / "examples" / "classes.txt").exists()
    assert [video["name"] for video in api.project()["videos"]] == ["lane.mp4", "yard.mp4", "added/new.mp4"]
