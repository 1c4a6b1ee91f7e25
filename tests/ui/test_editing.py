"""Drawing and correcting in real Chromium: what is saved is what the user meant."""

import numpy as np
import pytest
from playwright.sync_api import expect
from support import pictures, write_video
from ui_scene import centre_of, mask_of
from ui_support import Pixels, member

from fewvos.demo import demo_examples

DOG, CAR, PERSON = 1, 2, 3
FIFTH = {"video": "yard.mp4", "frame": 5}


def about(thing, frame=5):
    return Pixels(mask_of(thing, frame), 0.8)


@pytest.fixture
def api(start):
    """The dog and the car have been taught, and the yard has been run."""
    api = start()
    api.add_classes("dog", "car", "person")
    api.draw(member(DOG, mask_of("dog")), member(CAR, mask_of("car")), video="yard.mp4")
    api.run("yard.mp4")
    return api


@pytest.fixture
def user(api, visit):
    user = visit(api)
    user.open("yard.mp4", 5)
    return user


def test_a_false_alarm_goes_whole_along_its_track_and_teaches_nothing_else(api, user):
    expect(user.page.locator("#classes li").first).to_contain_text("2 found")
    user.shift_click(*centre_of("goat", 5))
    user.settle()
    expect(user.page.locator(".toast")).to_contain_text("Kept as not “dog”, along its whole track")
    assert api.drawn(**FIFTH) == ([(DOG, "lookalike", about("goat"))], [])
    assert user.shown() == [(DOG, "lookalike"), (DOG, "predicted"), (CAR, "predicted")]
    user.open("yard.mp4", 10)
    assert user.shown() == [(DOG, "predicted"), (CAR, "predicted")]


def test_lookalikes_and_objects_of_several_classes_all_stand(api, user):
    user.open("lane.mp4", 6)  # which has no results
    for keys, thing in [("2x", "goat"), ("1x", "car"), ("3s", "person")]:
        user.press(*keys)
        user.click(*centre_of(thing, 5))
    user.press("1")
    user.click(*centre_of("dog", 5))
    user.press("3")
    user.click(*centre_of("goat", 5))
    user.press("Control+z")
    user.settle()
    marks = [
        (DOG, "member", "dog"),
        (CAR, "lookalike", "goat"),
        (PERSON, "member", "person"),
        (DOG, "lookalike", "car"),
    ]
    objects, absent = api.drawn(video="lane.mp4", frame=6)
    assert (len(objects), absent) == (4, [])
    assert all((*facts, about(thing)) in objects for *facts, thing in marks)


def test_clicks_on_separate_things_make_separate_objects(api, user):
    user.open("lane.mp4", 6)
    user.click(*centre_of("dog", 5))
    expect(user.page.locator("#hint")).to_contain_text("W tries another shape")
    user.click(*centre_of("car", 5))
    user.settle()
    assert api.drawn(video="lane.mp4", frame=6) == ([(DOG, "member", about("dog")), (DOG, "member", about("car"))], [])


def test_the_eraser_changes_only_what_it_touches_and_other_predictions_still_show(api, user):
    user.press("3", "e")
    user.drag((20, 70), (20, 100))
    user.settle()
    ((class_id, _, car),), absent = api.drawn(**FIFTH)
    assert (class_id, absent, car.mask[85, 21], car.mask[85, 40]) == (CAR, [], False, True)
    api.run("yard.mp4")
    user.page.reload()
    user.until("state.canvas")
    assert user.shown() == [(DOG, "predicted"), (DOG, "predicted"), (CAR, "member")]


def test_keys_act_only_on_a_frame_that_was_seen(api, user):
    page = user.page
    page.select_option("#speed", "0.25")
    user.press("Escape", "Space")
    user.until("state.playing")
    user.press("0")
    user.until("!state.playing && state.suggestions.length")
    held = []
    page.route("**/api/picture*", lambda route: held.append(route))
    user.look()
    user.press("n", "a")
    user.settle()
    assert len(api.project()["examples"]) == 1
    page.unroute("**/api/picture*")
    user.until("state.canvas.subject.frame === state.target.frame")
    user.look()
    user.press("a")
    user.settle()
    subject = user.state("state.target")
    assert [each[0] for each in api.drawn(**subject)[0]] == [DOG, DOG, CAR]
    user.press("Control+z")
    user.settle()
    assert api.drawn(**subject) == ([], [])


def test_objects_are_deleted_reclassified_split_and_merged(api, user):
    def classes():
        user.settle()
        return [each[0] for each in api.drawn(**FIFTH)[0]]

    page = user.page
    user.press("v")
    user.click(*centre_of("goat", 5))
    expect(page.locator("#selected")).to_contain_text("Track")
    page.select_option("#object-class", label="person")
    assert classes() == [DOG, PERSON]
    page.click("#delete")
    assert classes() == [DOG]
    user.click(*centre_of("car", 5))
    page.click("#split")
    user.drag((40, 60), (40, 110))
    assert classes() == [DOG, CAR, CAR]
    user.click(25, 85)
    user.shift_click(60, 85)
    user.press("m")
    assert classes() == [DOG, CAR]
    assert api.drawn(**FIFTH)[0][1][2] == about("car")
    user.press("Delete")
    assert (classes(), api.drawn(**FIFTH)[1]) == ([DOG], [CAR])  # or its prediction would be back
    user.press(*["Control+z"] * 5)
    assert (classes(), len(user.shown())) == ([], 3)
    user.press("Control+y")
    assert classes() == [DOG, PERSON]


def test_a_click_on_a_missed_head_adds_it_to_the_body(start, folder, method, visit):
    man = demo_examples().examples[0].labels == 1
    body = man & (np.arange(len(man))[:, None] > 85)
    write_video(folder / "man.mp4", pictures(stop=2))
    method.labels_of = lambda self, image: body.astype(np.uint8)
    api = start()
    api.draw(member(*api.add_classes("person"), man), video="man.mp4", frame=1)
    api.run("man.mp4")
    user = visit(api)
    user.open("man.mp4", 0)
    user.click(85, 60)
    user.settle()
    ((_, _, mended),), _ = api.drawn(video="man.mp4")
    assert mended == Pixels(man, 0.9)
    assert mended.mask[body].all()


def test_two_tabs_keep_their_own_strokes_and_classes(api, user, visit):
    other = visit(api)
    for tab, key, height in [(user, "2", 50), (other, "3", 112)]:
        tab.open("lane.mp4", 0)
        tab.press(key, "b")
        tab.drag((10, height), (60, height))
        tab.settle()
    user.press("Control+z")
    user.settle()
    assert [each[0] for each in api.drawn(video="lane.mp4")[0]] == [PERSON]

    other.drag((100, 50), (140, 50))
    other.settle()
    user.page.locator("#classes li").first.hover()
    user.page.get_by_label("Remove dog").dblclick(delay=150)
    other.until("state.project.classes.length === 2")
    assert (api.class_names(), other.state("state.classId")) == (["car", "person"], PERSON)
    user.page.locator("#examples li").last.hover()
    user.page.locator("#examples .remove").last.click()
    user.until("state.project.bin === 2")
    user.press("Control+y")  # the history of this frame has outlasted both removals
    other.press("Control+z")
    user.settle()
    other.settle()
    assert [(each[0], each[2].mask[:, 80:].any()) for each in api.drawn(video="lane.mp4")[0]] == [
        (CAR, False),
        (PERSON, False),
    ]
    user.page.click("#bin-open")
    user.page.get_by_label("Restore dog").click()
    expect(user.page.locator("#classes")).to_contain_text("dog")


def test_a_thresholds_slider_shows_at_once_and_changes_the_results(api, user):
    user.page.get_by_label("Threshold of dog").fill("0.8")
    assert user.shown() == [(DOG, "predicted"), (CAR, "predicted")]
    user.until("state.canvas.thresholds[1] === 0.8 && !Object.keys(state.thresholds).length")
    assert api.results("yard.mp4")["thresholds"] == {"1": 0.8, "2": 0.5, "3": 0.5}
