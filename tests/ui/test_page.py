"""The page in real Chromium, against the real command."""

import json
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from pycocotools import mask as coco
from support import BIKES, pictures
from ui_support import CHROMIUM, Server, User, launch

from fewvos.demo import demo_examples
from fewvos.formats import read_examples
from fewvos.media.masks import read_labels
from fewvos.metrics import region_similarity
from fewvos.records import VOID

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve(*arguments):
            server = Server(*arguments)
            stack.callback(server.kill)
            return server

        yield serve


def drawn(folder, prefix):
    return next(each.labels for each in read_examples(folder / "examples").examples if each.name.startswith(prefix))


def test_from_raw_videos_to_a_data_set(browser, serve, folder, footage):
    server = serve(folder)
    user = User(browser, server.address)
    page = user.page

    # Teach, by clicks, a box, the brush and undo, and with a look-alike in a photograph.
    expect(page.locator("#run-all")).to_be_disabled()
    user.add_class("person")
    user.open("car.mp4", 0)
    user.click(85, 60)
    user.click(130, 120)
    user.settle()
    outlined = drawn(folder, "car")
    assert region_similarity(outlined == 1, demo_examples().examples[0].labels == 1) > 0.85
    user.press("b")
    user.drag((10, 10), (40, 10))
    user.settle()
    assert drawn(folder, "car")[10, 10:40].all()
    user.press("Control+z", "s")
    user.open("street.mp4", 0)
    user.drag((165, 2), (385, 270))
    user.settle()
    assert np.array_equal(drawn(folder, "car"), outlined)
    assert (drawn(folder, "street")[150, 270], drawn(folder, "street")[150, 550]) == (1, 0)
    Image.fromarray(pictures(BIKES, 230, 231)[0]).save(folder.parent / "bollard.jpg")
    page.set_input_files("#photo-files", folder.parent / "bollard.jpg")
    user.until("state.sheet?.subject.example")
    user.press("x")
    user.click(240, 220)
    user.settle()
    assert (drawn(folder, "bollard")[220, 240], drawn(folder, "bollard")[20, 600]) == (0, VOID)

    # Run.
    user.press("s")
    user.open("car.mp4", 5)
    page.click("#run-all")
    expect(page.locator("#job")).to_be_visible()
    expect(page.locator("#frame-state")).to_have_text("Predicted")
    expect(page.locator("#job")).to_be_hidden()
    assert len(list((folder / "results").glob("*/masks/*.png"))) == 24

    # Review: what is on the stage is that frame's own mask.
    user.press("Space")
    user.until("state.sheet.subject.frame === 11 && !state.playing")
    user.press("ArrowLeft")
    user.until("state.sheet.subject.frame === 10")
    runs, stored = user.state("state.sheet.runs"), read_labels(folder / "results" / "car" / "masks" / "00010.png")
    assert np.array_equal(np.repeat(runs[::2], runs[1::2]), stored.ravel())
    assert stored[60, 85] == 1
    assert len(user.state("state.timeline.presence[1]")) == 12

    # Correct a suggested frame. It stands as drawn after another run.
    page.locator("#checks button", has_text="street.mp4").first.click()
    user.until("state.sheet.subject.video === 'street.mp4'")
    frame = user.state("state.sheet.subject.frame")
    user.press("b")
    user.drag((20, 250), (60, 250))
    user.settle()
    expect(page.locator("#checks")).to_contain_text("Checked")
    correction = read_labels(next((folder / "examples" / "masks").glob(f"street-*-{frame:05d}.png")))
    assert correction[250, 20:60].all()
    expect(page.locator("#videos")).to_contain_text("Out of date")
    user.press("Shift+R")
    expect(page.locator("#videos")).not_to_contain_text("Out of date")
    expect(page.locator("#job")).to_be_hidden()

    # Export.
    page.click("#export-open")
    page.click("#export-start")
    expect(page.locator("#export-outcome")).to_contain_text("Written to")
    exported = json.loads(next((folder / "exports" / "coco").rglob("*.json")).read_text())
    (image,) = (
        each for each in exported["images"] if "street" in each["file_name"] and f"{frame:05d}" in each["file_name"]
    )
    objects = [each["segmentation"] for each in exported["annotations"] if each["image_id"] == image["id"]]
    assert len(exported["images"]) == 24
    assert np.array_equal(coco.decode(objects).any(axis=2), correction == 1)

    assert {name: (folder / name).read_bytes() for name in footage} == footage
    assert all(url.startswith(server.address) for url in user.requests)
    assert not user.faults
    expect(page.locator(".toast.error")).to_have_count(0)


def test_names_stay_text_and_a_killed_server_loses_nothing(browser, serve, folder):
    markup = "<img src=x onerror=alert(1)>&amp;猫"
    (folder / "car.mp4").rename(folder / f"{markup}.mp4")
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
    assert drawn(folder, "")[[10, 100], 10:40].all()

    page.locator("#examples .card").click()
    user.until("state.sheet?.subject.frame === 4 && location.hash.endsWith('frame=4')")
    page.reload()
    expect(page.locator("#frame")).to_have_value("4")
    expect(page.locator("#frame-state")).to_have_text("Drawn by you")
    assert not user.faults
