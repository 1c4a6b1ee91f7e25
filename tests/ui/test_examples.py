"""What the page saves, the bin, and folders from elsewhere."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import contents, noise
from ui_scene import SIZE, mask_of, scene
from ui_support import Pixels, lookalike, member

from fewvos.cli.app import run
from fewvos.errors import FewvosError
from fewvos.formats import folder as plain
from fewvos.formats import read_examples
from fewvos.records import VOID, Example
from fewvos.ui.workspace import Workspace

YARD = {"video": "yard.mp4", "frame": 0}
DOG, GOAT, CAR, PERSON = map(mask_of, ("dog", "goat", "car", "person"))


def taught(folder):
    """What `fewvos segment` reads: for each example, its classes by name, their pixels, and its background."""
    examples = read_examples(folder / "examples")
    return [
        (
            {examples.classes[label - 1]: Pixels(each.labels == label) for label in each.speaks_for},
            Pixels(each.labels == 0),
        )
        for each in examples.examples
    ]


def add_photo(api, name="dog.png", seed=0):
    file = io.BytesIO()
    Image.fromarray(noise(seed, *SIZE)).save(file, "PNG")
    return api.client.post("/api/photos/add", params={"name": name}, content=file.getvalue()).json()["example"]


def test_a_drawing_is_an_ordinary_example_with_its_objects_and_follows_a_renamed_video(start, folder):
    api = start()
    (dog,) = api.add_classes("dog")
    halves = DOG & (np.arange(SIZE[1]) < 30), DOG & (np.arange(SIZE[1]) >= 30)
    api.draw(*(member(dog, half) for half in halves), video="yard.mp4", frame=3)
    (example,) = read_examples(folder / "examples").examples
    assert (example.frame, example.speaks_for) == (3, {1})
    assert np.array_equal(example.labels, DOG)
    assert [Pixels(example.objects == example.objects[half][0]) for half in halves] == list(map(Pixels, halves))
    (folder / "yard.mp4").rename(folder / "renamed.mp4")
    assert start().drawn(video="renamed.mp4", frame=3) == ([(dog, "member", Pixels(half)) for half in halves], [])


def test_lookalikes_stand_each_for_its_class_beside_what_is_drawn(api, folder):
    car, dog, person = api.add_classes("car", "dog", "person")
    api.draw(lookalike(car, GOAT), **YARD)
    api.draw(lookalike(dog, CAR), **YARD)
    api.draw(member(person, PERSON), **YARD)
    nothing = Pixels(np.zeros(SIZE))
    assert taught(folder) == [
        ({"person": Pixels(PERSON)}, Pixels(~PERSON)),
        ({"car": nothing}, Pixels(GOAT)),
        ({"dog": nothing}, Pixels(CAR)),
    ]


def test_classes_keep_their_ids_through_renaming_removal_and_a_restart(start):
    api = start()
    cat, dog = api.add_classes("cat", "dog")
    api.draw(member(cat, CAR), member(dog, DOG), **YARD)
    api.post("classes/rename", id=dog, name=" <b>猫 ../ ")
    assert "a name each" in api.refusal("POST", "classes/rename", json={"id": cat, "name": "<b>猫 ../"})
    api.post("classes/remove", id=cat)
    api = start()
    assert api.add_classes("cat", "cat ") == [3, 3]
    assert api.class_names() == ["<b>猫 ../", "cat"]
    assert api.drawn(**YARD) == ([(dog, "member", Pixels(DOG))], [])
    assert "Restore the class" in api.refusal("POST", "edit", json=api.request([member(cat, GOAT)], **YARD))


@pytest.mark.parametrize("name", ["Background", " bg ", "__ignore__"])
def test_a_name_that_would_be_read_as_no_class_is_refused(api, name):
    assert "another name" in api.refusal("POST", "classes/add", json={"name": name})


def test_removing_the_last_class_leaves_an_empty_project(start):
    api = start()
    (dog,) = api.add_classes("dog")
    api.draw(member(dog, DOG), **YARD)
    api.post("classes/remove", id=dog)
    project = start().project()
    assert (project["classes"], project["examples"], project["bin"]) == ([], [], 1)


def test_a_removed_class_comes_back_under_what_was_drawn_since(api, folder):
    car, dog = api.add_classes("car", "dog")
    api.draw(member(car, CAR), lookalike(car, GOAT), member(dog, DOG), **YARD)
    api.draw(absent=[car], video="lane.mp4")
    item = api.post("classes/remove", id=car)["item"]
    assert taught(folder) == [({"dog": Pixels(DOG)}, Pixels(~DOG))]
    assert [(each["kind"], each["title"], each["pictures"]) for each in api.get("bin")] == [("class", "car", 2)]
    api.draw(member(dog, PERSON), **YARD)
    api.post("bin/restore", name=item)
    things = [(dog, "member", DOG), (car, "lookalike", GOAT), (dog, "member", PERSON), (car, "member", CAR)]
    assert api.drawn(**YARD) == ([(*facts, Pixels(mask)) for *facts, mask in things], [])
    assert (api.drawn(video="lane.mp4"), api.class_names(), api.get("bin")) == (([], [car]), ["dog", "car"], [])


def test_a_removed_example_comes_back_but_not_over_a_newer_drawing(api, folder):
    (dog,) = api.add_classes("dog")
    api.draw(member(dog, DOG), **YARD)
    before = contents(folder / "examples")
    item = api.post("examples/remove", name=api.project()["examples"][0]["name"])["item"]
    assert api.drawn(**YARD) == ([], [])
    assert api.get("bin/thumbnail", name=item)
    api.draw(member(dog, GOAT), **YARD)
    assert "drawn on since" in api.refusal("POST", "bin/restore", json={"name": item})
    api.draw(member(dog, GOAT), undo=True, **YARD)
    api.post("bin/restore", name=item)
    assert contents(folder / "examples") == before


def test_a_photograph_without_a_drawing_goes_to_the_bin(api):
    picture = api.get("picture", example=add_photo(api))
    item = api.post("examples/remove", name="dog")["item"]
    assert add_photo(api, seed=1) == "dog-2"
    api.post("bin/restore", name=item)
    assert api.get("picture", example="dog") == picture


def test_an_edit_that_two_tabs_send_counts_once(api):
    (dog,) = api.add_classes("dog")
    api.post("edit", **(request := api.request([member(dog, DOG)], **YARD)))
    api.draw(member(dog, DOG), undo=True, **YARD)
    api.post("edit", **request)
    assert api.drawn(**YARD) == ([], [])


def test_a_folder_of_version_1_opens_whole(tmp_path, start, folder):
    shutil.copytree(Path(__file__).with_name("version_1"), folder, dirs_exist_ok=True)
    before, files = taught(folder), contents(folder / "examples")
    api, (left, right, below) = start(), np.zeros((3, 48, 64), bool)
    left[4:20, 4:20] = right[4:20, 40:56] = below[28:44, 4:20] = True
    assert api.class_names() == ["red", "green"]
    assert api.drawn(video="boxes.mp4") == ([(1, "member", Pixels(left)), (1, "member", Pixels(right))], [2])
    assert api.drawn(video="boxes.mp4", frame=2) == ([(1, "lookalike", Pixels(below))], [])
    assert api.drawn(example="drawn") == ([(2, "member", Pixels(below))], [])
    assert [each["name"] for each in api.project()["examples"] if not each["drawn"]] == ["waiting"]
    assert contents(folder / "examples") == files

    api.post("classes/remove", id=api.add_classes("blue")[0])  # which writes every example again
    assert taught(folder) == before
    assert all(each.objects is None for each in read_examples(folder / "examples").examples)
    api.post("bin/restore", name=next(each["name"] for each in api.get("bin") if each["kind"] == "example"))
    assert api.drawn(video="boxes.mp4", frame=4) == ([(2, "member", Pixels(below))], [])


def test_black_and_white_masks_from_elsewhere_keep_their_meaning_and_their_pictures(start, folder):
    for part, name, pixels in [("images", "a.jpg", noise(0, *SIZE)), ("masks", "a.png", 255 * DOG.astype(np.uint8))]:
        (folder / "examples" / part).mkdir(parents=True)
        Image.fromarray(pixels).save(folder / "examples" / part / name)
    photograph = (folder / "examples" / "images" / "a.jpg").read_bytes()
    api = start()
    api.draw(member(api.add_classes("car")[0], CAR), **YARD)
    assert taught(folder)[0] == ({"object": Pixels(DOG)}, Pixels(~DOG))
    assert (folder / "examples" / "images" / "a.jpg").read_bytes() == photograph
    api.draw(*api.get("labels", example="a")["drawing"]["objects"], undo=True, example="a")
    assert (folder / ".fewvos" / "photos" / "a.jpg").read_bytes() == photograph


@pytest.mark.parametrize(
    ("mask_values", "pixels"), [("objects", DOG + 2 * GOAT + 3 * CAR), ("inverted", 255 * ~(DOG | GOAT | CAR))]
)
def test_mask_values_settles_ambiguous_masks_for_the_page_and_its_runs(start, folder, capsys, mask_values, pixels):
    for part, picture in [("images", scene(0)), ("masks", pixels.astype(np.uint8))]:
        (folder / "examples" / part).mkdir(parents=True)
        Image.fromarray(picture).save(folder / "examples" / part / "a.png")
    assert run(["ui", str(folder)]) == 1
    assert "--mask-values" in capsys.readouterr().err
    api, files = start(mask_values=mask_values), contents(folder / "examples")
    objects = [(1, "member", Pixels(mask)) for mask in (DOG, GOAT, CAR)]
    assert api.drawn(example="a") == (objects, [])
    api.run("lane.mp4")
    assert contents(folder / "examples") == files

    api.draw(member(*api.add_classes("person"), PERSON), **YARD)
    api.run("lane.mp4")
    for again in (mask_values, None):  # the rewritten masks need no option
        assert start(mask_values=again).drawn(example="a") == (objects, [])


def test_void_pixels_stay_and_a_new_class_is_not_ruled_out(start, folder):
    labels = np.where(CAR, VOID, DOG).astype(np.uint8)
    plain.save_example(folder / "examples", ["dog"], Example(noise(0, *SIZE), labels, "a"))
    api = start()
    api.add_classes("car")
    api.draw(member(1, GOAT), example="a")
    assert taught(folder) == [({"dog": Pixels(DOG | GOAT)}, Pixels(~(DOG | GOAT | CAR)))]


def test_an_examples_folder_of_another_kind_is_left_alone(folder):
    (folder / "examples").mkdir()
    (folder / "examples" / "instances.json").write_text("{}")
    with pytest.raises(FewvosError, match="--save-in"):
        Workspace(folder)


def test_examples_in_subfolders_are_left_alone(folder):
    for part, picture in [("images", scene(0)), ("masks", DOG.astype(np.uint8))]:
        (folder / "examples" / part / "day-1").mkdir(parents=True)
        Image.fromarray(picture).save(folder / "examples" / part / "day-1" / "a.png")
    with pytest.raises(FewvosError, match="--save-in"):
        Workspace(folder)


def test_a_kill_in_the_middle_of_a_change_leaves_a_folder_that_opens(start, folder):
    api = start()
    (dog,) = api.add_classes("dog")
    for frame in (0, 4):
        api.draw(member(dog, DOG), video="yard.mp4", frame=frame)
    next((folder / "examples" / "images").glob("*4.png")).unlink()
    (folder / "examples").rename(folder / ".fewvos" / "examples-next")
    assert start().drawn(**YARD) == ([(dog, "member", Pixels(DOG))], [])
    assert len(taught(folder)) == 1


@pytest.mark.parametrize(
    ("in_object", "in_request", "message"),
    [
        ({"spans": [0, 10**9]}, {}, "does not fit"),
        ({"spans": [9, 2, 3, 1]}, {}, "does not fit"),
        ({"id": 70_000}, {}, "does not fit"),
        ({"spans": "many"}, {}, "not valid"),
        ({}, {"folder": "another"}, "another folder"),
        ({}, {"subject": {"video": "yard.mp4", "frame": 12}}, "no frame 12"),
    ],
)
def test_a_bad_edit_is_refused_and_the_drawing_stays(api, in_object, in_request, message):
    (dog,) = api.add_classes("dog")
    api.draw(member(dog, DOG), **YARD)
    assert message in api.refusal("POST", "edit", json=api.request([member(dog, CAR) | in_object], **YARD) | in_request)
    assert api.drawn(**YARD) == ([(dog, "member", Pixels(DOG))], [])
