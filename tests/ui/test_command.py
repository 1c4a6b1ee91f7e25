"""The real command, with its worker process and the real engine, in real Chromium."""

import json
import zipfile
from contextlib import ExitStack

import numpy as np
import pytest
from playwright.sync_api import expect
from pycocotools import mask as coco
from support import pictures, write_video
from ui_support import Server, User

from fewvos.demo import demo_examples
from fewvos.formats import read_examples
from fewvos.media.masks import read_labels
from fewvos.metrics import region_similarity


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve(*arguments):
            server = Server(*arguments)
            stack.callback(server.kill)
            return server

        yield serve


def test_from_a_raw_video_to_a_data_set(browser, serve, tmp_path):
    video = write_video(tmp_path / "man.mp4", pictures(stop=8)).read_bytes()
    server = serve(tmp_path)
    user = User(browser, server.address)
    page = user.page

    expect(page.locator("#run-all")).to_be_disabled()
    user.add_class("person")
    user.open("man.mp4", 0)
    user.click(85, 60)
    user.settle()
    (example,) = read_examples(tmp_path / "examples").examples
    assert region_similarity(example.labels == 1, demo_examples().examples[0].labels == 1) > 0.85

    user.open("man.mp4", 3)
    page.click("#run-all")
    expect(page.locator("#frame-state")).to_have_text("Predicted")
    expect(page.locator("#job")).to_be_hidden()

    # What is on the stage is that frame's own mask.
    user.press("Space")
    user.until("state.canvas.subject.frame === 7 && !state.playing")
    stored = read_labels(tmp_path / "results" / "man" / "masks" / "00007.png")
    shown = user.state("state.canvas.predicted.filter((each) => each.score >= 0.5).flatMap((each) => each.spans)")
    assert stored[60, 85] == 1
    assert sum(shown[1::2]) == stored.sum()

    user.press("b")
    user.drag((5, 5), (30, 5))
    user.settle()
    expect(page.locator("#videos")).to_contain_text("Out of date")
    page.click("#export-open")
    page.get_by_text("Table of objects").click()
    expect(page.get_by_label("Pixel size")).to_be_enabled()
    page.get_by_text("COCO").click()
    page.click("#export-start")
    expect(page.locator("#export-outcome")).to_contain_text("Written")
    user.press("Escape")
    expect(page.locator("#inspector .last-export")).to_contain_text(str(tmp_path / "exports" / "coco"))
    with page.expect_download() as download:
        page.locator("#inspector .last-export a").click()
    archive = zipfile.ZipFile(download.value.path())
    exported = json.loads(archive.read(next(name for name in archive.namelist() if name.endswith(".json"))))
    (image,) = (each for each in exported["images"] if "00007" in each["file_name"])
    objects = [each["segmentation"] for each in exported["annotations"] if each["image_id"] == image["id"]]
    correction = read_examples(tmp_path / "examples").examples[1].labels
    assert correction[5, 5:30].all()
    assert np.array_equal(coco.decode(objects).any(axis=2), correction == 1)

    assert (tmp_path / "man.mp4").read_bytes() == video
    assert all(url.startswith(server.address) for url in user.requests)
    assert not user.errors
    expect(page.locator(".toast.error")).to_have_count(0)


def test_names_stay_text_and_a_killed_server_loses_nothing(browser, serve, folder):
    markup = "<img src=x onerror=alert(1)>&amp;猫"
    (folder / "yard.mp4").rename(folder / f"{markup}.mp4")
    (folder / "bad.mp4").write_text("not a video")
    server = serve(folder)
    user = User(browser, server.address)
    page = user.page
    page.get_by_text("bad.mp4").click()
    expect(page.locator("#stage-message")).to_contain_text("bad.mp4")
    user.add_class(markup)
    user.open(markup, 4)
    expect(page.locator("#classes")).to_contain_text(markup)
    assert page.locator("img[src=x]").count() == 0

    user.press("b")
    user.drag((10, 10), (40, 10))
    user.settle()
    server.kill()
    user.drag((10, 100), (40, 100))
    expect(page.locator("#saved")).to_have_text("1 drawing kept here")
    page.goto("about:blank")
    page.goto(serve(folder, server.port).address)
    expect(page.locator("#saved")).to_have_text("Saved")
    assert read_examples(folder / "examples").examples[0].labels[[10, 100], 10:40].all()

    page.locator("#examples .card").click()
    user.until("state.canvas?.subject.frame === 4 && location.hash.endsWith('frame=4')")
    page.reload()
    expect(page.locator("#frame")).to_have_value("4")
    expect(page.locator("#frame-state")).to_have_text("Drawn by you")
    assert not user.errors
