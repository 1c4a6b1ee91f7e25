"""The page around the picture, in real Chromium: lists, files, the keyboard, errors, proposals and accuracy."""

import logging
import re
import threading

import numpy as np
from playwright.sync_api import expect
from support import write_video
from ui_scene import mask_of, scene
from ui_support import Pixels, member

from fewvos.find import Proposal
from fewvos.formats import read_examples
from fewvos.records import Example


def test_one_video_is_found_among_two_hundred(start, folder, footage, visit):
    for number in range(200):
        camera = folder / "2026-field-season" / f"camera-{number // 50}"
        camera.mkdir(parents=True, exist_ok=True)
        (camera / f"clip-{number}.mp4").write_bytes(footage["lane.mp4"] if number % 70 else b"broken")
    (folder / "notes.docx").write_text("words")
    user = visit(start())
    page = user.page
    expect(page.locator("#video-problems")).to_have_text("3 broken1 left out")
    expect(page.locator("#videos .folder").last).to_have_text("2026-field-season/camera-350")
    assert page.locator("#videos button:not([tabindex='-1'])").count() == 1
    user.press("/")
    page.keyboard.type("camera-2 123")
    expect(page.locator("#videos b")).to_have_text(["clip-123.mp4"])
    user.press("Enter")
    user.until("state.canvas?.subject.video.endsWith('camera-2/clip-123.mp4')")
    page.fill("#video-search", "")
    page.get_by_text("3 broken").click()
    expect(page.locator("#videos b")).to_have_text(["clip-0.mp4", "clip-70.mp4", "clip-140.mp4"])
    page.get_by_text("1 left out").click()
    expect(page.locator("#left-out")).to_contain_text("notes.docx is")


def test_a_dropped_folder_is_added_and_each_bad_file_is_named(api, tmp_path, footage, visit):
    (tmp_path / "card" / "night").mkdir(parents=True)
    (tmp_path / "card" / "night" / "a (2).mp4").write_bytes(footage["lane.mp4"])
    for name in ("card/log.txt", "1.mp4", "2.jpg", "3.pdf", "4.mov"):
        (tmp_path / name).write_text("words")
    user = visit(api)
    user.until("state.canvas")
    files = [str(tmp_path / name) for name in ("1.mp4", "2.jpg", "3.pdf", "4.mov", "card")]
    drag = {"x": 600, "y": 300, "data": {"items": [], "files": files, "dragOperationsMask": 1}}
    devtools = user.page.context.new_cdp_session(user.page)
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", drag | {"type": kind})
    user.until("state.canvas.subject.video === 'card/night/a (2).mp4'")
    expect(user.page.locator(".toast.error")).to_contain_text(["1.mp4", "2.jpg", "3.pdf", "4.mov"])
    expect(user.page.locator(".toast:not(.error)")).to_contain_text("Left out 1 file")


def test_the_keyboard_alone_does_everything(api, visit):
    user = visit(api)
    page = user.page
    user.until("state.canvas")
    for name in ("cat", "cra"):
        user.press("c", *name, "Enter")
        expect(page.locator("#class-name")).not_to_be_focused()
    user.press("F2", *"car", "Enter")
    user.until("state.project.classes[1].name === 'car'")

    page.focus("#frame")
    user.press("9", "9", "Enter")
    expect(page.locator("#frame")).to_have_value("7")
    page.focus("#frame")
    user.press("3", "Escape")
    expect(page.locator("#frame")).to_have_value("7")
    page.focus("#frame")
    user.press("ArrowLeft")
    expect(page.locator("#frame")).to_have_value("6")
    user.until("state.canvas.subject.frame === 6")

    user.press("k", *["Shift+ArrowLeft"] * 3, *["Shift+ArrowDown"] * 2, "Space", "Escape")
    user.settle()
    assert api.drawn(video="lane.mp4", frame=6) == ([(2, "member", Pixels(mask_of("car", 5), 0.8))], [])
    user.press("o", "Delete")
    user.settle()
    assert api.drawn(video="lane.mp4", frame=6) == ([], [])

    page.focus("#class-name")
    user.press("Shift+Tab", "ArrowUp", "Tab", "Tab")
    expect(page.get_by_label("Remove cat")).to_be_focused()
    user.press("Enter")
    user.until("state.project.bin")
    assert api.class_names() == ["car"]
    user.press("Shift+B")
    expect(page.get_by_label("Restore cat")).to_be_focused()
    user.press("Enter")
    user.until("state.project.classes.length === 2")


def test_an_error_goes_when_a_retry_succeeds(api, visit):
    api.add_classes("dog")
    user = visit(api)
    page = user.page
    user.open("yard.mp4", 0)
    user.press("b")
    for failure in (lambda route: route.abort(), lambda route: route.fulfill(status=500, json={"message": "Full."})):
        page.route("**/api/*", failure)
        user.drag((10, 10), (40, 10))
        expect(page.locator(".toast.error").first).to_be_visible()
        page.unroute("**/api/*")
        expect(page.locator("#saved")).to_have_text("Saved")
        expect(page.locator(".toast.error")).to_have_count(0)
        user.press("Control+z")
        user.settle()


def test_the_preset_outlasts_a_reload_so_that_a_run_skips_what_is_done(api, method, visit):
    api.draw(member(*api.add_classes("dog"), mask_of("dog")), video="yard.mp4")
    user = visit(api)
    user.page.select_option("#preset", "fast")
    user.page.click("#run-all")
    user.until("state.project.job?.state === 'done'")
    first, segmented = api.project()["job"]["number"], []
    method.on_frame = staticmethod(lambda: segmented.append(1))
    user.page.reload()
    user.page.click("#run-all")
    user.until(f"state.project.job.state === 'done' && state.project.job.number > {first}")
    assert not segmented


def test_a_run_shows_its_fit_the_librarys_log_and_where_it_was_stopped(start, folder, method, visit):
    write_video(folder / "long.mp4", [scene(0)] * 60)
    api, log = start(), logging.getLogger("fewvos")
    api.draw(member(*api.add_classes("dog"), mask_of("dog")), video="long.mp4")
    frames, resume = iter(range(60)), threading.Semaphore(0)

    def on_fit():
        log.warning("Downloading the weights.")
        resume.acquire()

    def on_frame():
        if next(frames) in (0, 32):
            log.info("Training on this footage.")
            resume.acquire()

    method.on_fit, method.on_frame = staticmethod(on_fit), staticmethod(on_frame)
    user = visit(api)
    page = user.page
    user.open("long.mp4", 0)
    page.click("#run-one")
    expect(page.locator("#job-text")).to_have_text("Learning from the examples… 40%")
    expect(page.locator(".toast.warning")).to_have_text("Downloading the weights.")
    resume.release()
    expect(page.locator("#job-text")).to_have_text("Training on this footage.")
    resume.release()
    user.until("state.project.job.done >= 31")
    page.click("#cancel")
    expect(page.locator("#job-text")).to_have_text("Stopping…")
    resume.release()
    expect(page.locator("#videos")).to_contain_text(re.compile("Stopped at 5[1-5]%"))


def test_the_estimate_moves_as_examples_are_added(api, visit):
    (dog,) = api.add_classes("dog")
    for frame in (0, 11):
        api.draw(member(dog, mask_of("dog", frame)), video="yard.mp4", frame=frame)
    user = visit(api)
    user.page.click("#estimate")
    expect(user.page.locator("#accuracy b")).to_contain_text("J 6")  # the goat is a third of what is marked
    api.draw(member(dog, mask_of("dog", 11)), member(dog, mask_of("goat", 11)), video="lane.mp4")
    expect(user.page.locator("#accuracy")).to_contain_text("Before your changes")
    user.page.click("#estimate")
    expect(user.page.locator("#accuracy .good")).to_contain_text("+")
    expect(user.page.locator("#accuracy .bars li")).to_have_text(["2", "3"])


def test_proposals_teach_only_once_they_are_accepted(api, folder, visit, monkeypatch):
    def find_dogs(names, videos, **options):
        examples = {
            k: Example(scene(k), mask_of("dog", k).astype(np.uint8), speaks_for=frozenset({1, 2})) for k in (2, 8)
        }
        video = folder / "yard.mp4"
        return [Proposal(each, video, frame, names=("dog",), score=0.9) for frame, each in examples.items()]

    monkeypatch.setattr("fewvos.find.find_examples", find_dogs)
    user = visit(api)
    page = user.page
    page.fill("#class-name", "dog, unicorn")
    page.click("#find")
    expect(page.locator("#proposals li")).to_have_count(2)
    expect(page.locator(".toast")).to_contain_text("Nothing was found for unicorn")
    assert not (folder / "examples").exists()
    page.get_by_label("Reject yard.mp4 · 2").click()
    expect(page.locator("#proposals li")).to_have_count(1)
    page.get_by_label("Accept yard.mp4 · 8").click()
    expect(page.locator("#proposals-dialog")).to_be_hidden()
    examples = read_examples(folder / "examples")
    assert (examples.classes, [each.frame for each in examples.examples]) == (("dog",), [8])
    assert api.drawn(video="yard.mp4", frame=8) == ([(1, "member", Pixels(mask_of("dog", 8)))], [])
    user.open("yard.mp4", 8)
    expect(page.locator("#frame-state")).to_have_text("Accepted proposal")
