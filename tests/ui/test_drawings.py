import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from support import contents, noise

from fewvos.errors import FewvosError
from fewvos.formats import read_examples
from fewvos.records import VOID
from fewvos.ui.rle import from_runs, to_runs

CAR = {"video": "car.mp4", "frame": 3}


def stripes(*labels):
    drawn = np.zeros((144, 176), np.uint8)
    for place, label in enumerate(labels):
        drawn[10 * place : 10 * place + 10] = label
    return drawn


@settings(derandomize=True, max_examples=50, deadline=None)
@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2)))
def test_runs_round_trip(labels):
    assert np.array_equal(from_runs(to_runs(labels), *labels.shape), labels)


def test_a_drawing_is_an_ordinary_example_and_follows_its_video_when_renamed(start, folder):
    start().draw(stripes(1), **CAR)
    (example,) = read_examples(folder / "examples").examples
    assert (example.frame, example.speaks_for) == (3, {1})
    assert np.array_equal(example.labels, stripes(1))
    (folder / "car.mp4").rename(folder / "renamed.mp4")
    assert np.array_equal(start().labels(video="renamed.mp4", frame=3), stripes(1))


def test_a_look_alike_says_nothing_of_the_rest_of_its_frame(api, folder):
    lookalike = np.where(stripes(1), 0, VOID).astype(np.uint8)
    api.draw(stripes(1), video="car.mp4", frame=0)
    api.draw(lookalike, **CAR)
    assert np.array_equal(read_examples(folder / "examples").examples[1].labels, lookalike)


def test_renaming_and_adding_classes_leaves_drawings_as_they_are(api):
    api.draw(stripes(1), **CAR)
    api.post("classes/rename", name="person", to=" <b>猫 ../ ")
    assert api.post("classes/add", name="dog") == api.post("classes/add", name="dog ") == {"label": 2}
    assert api.project()["classes"] == ["<b>猫 ../", "dog"]
    assert api.get("labels", **CAR)["speaks_for"] == [1]
    assert np.array_equal(api.labels(**CAR), stripes(1))
    assert "a name each" in api.refusal("POST", "classes/rename", json={"name": "dog", "to": "<b>猫 ../"})


@pytest.mark.parametrize("name", ["Background", " bg ", "__ignore__"])
def test_a_name_that_would_be_read_as_no_class_is_refused(api, name):
    assert "another name" in api.refusal("POST", "classes/add", json={"name": name})


def test_removing_a_class_renumbers_the_others_and_keeps_a_copy(api, folder):
    api.draw(stripes(1, 2), ["cat", "dog"], [1, 2], **CAR)
    api.draw(stripes(1), ["cat", "dog"], [1], video="car.mp4", frame=5)
    before = contents(folder / "examples")
    api.post("classes/remove", name="cat")
    assert np.array_equal(api.labels(**CAR), stripes(0, 1))
    assert len(api.project()["examples"]) == 1
    assert [contents(copy) for copy in (folder / ".fewvos" / "removed").iterdir()] == [before]
    api.post("classes/remove", name="dog")
    assert (api.project()["classes"], api.project()["examples"]) == ([], [])


def test_a_drawing_made_under_an_older_class_list_keeps_its_meaning(api):
    api.post("classes/add", name="dog")
    api.draw(stripes(1, 2), ["cat", "dog"], [1, 2], **CAR)
    assert api.project()["classes"] == ["dog", "cat"]
    assert np.array_equal(api.labels(**CAR), stripes(2, 1))


def test_a_removed_example_can_be_had_back(api, folder):
    api.draw(stripes(1), **CAR)
    api.post("examples/remove", name=api.project()["examples"][0]["name"])
    assert api.get("labels", **CAR)["source"] == "none"
    (kept,) = (folder / ".fewvos" / "removed").iterdir()
    assert np.array_equal(read_examples(kept).examples[0].labels, stripes(1))


def test_black_and_white_masks_from_elsewhere_keep_their_meaning_beside_a_new_class(start, folder):
    for part, name, pixels in [("images", "a.jpg", noise(0, 144, 176)), ("masks", "a.png", 255 * stripes(1))]:
        (folder / "examples" / part).mkdir(parents=True)
        Image.fromarray(pixels).save(folder / "examples" / part / name)
    photograph = (folder / "examples" / "images" / "a.jpg").read_bytes()
    api = start()
    assert np.array_equal(api.labels(example="a"), stripes(1))
    api.draw(stripes(2), ["object", "dog"], [2], **CAR)
    theirs = read_examples(folder / "examples").examples[0]
    assert np.array_equal(theirs.labels, stripes(1))
    assert theirs.speaks_for == {1}
    assert (folder / "examples" / "images" / "a.jpg").read_bytes() == photograph


def test_an_examples_folder_of_another_kind_is_left_alone(start, folder):
    (folder / "examples").mkdir()
    (folder / "examples" / "instances.json").write_text("{}")
    with pytest.raises(FewvosError, match="--save-in"):
        start()


def test_a_kill_in_the_middle_of_a_change_leaves_a_folder_that_opens(start, folder):
    api = start()
    for frame in (3, 4):
        api.draw(stripes(1), video="car.mp4", frame=frame)
    next((folder / "examples" / "images").glob("*4.png")).unlink()
    (folder / "examples").rename(folder / ".fewvos" / "examples-next")
    assert np.array_equal(start().labels(**CAR), stripes(1))
    assert len(read_examples(folder / "examples").examples) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"runs": [1, 5]}, "does not fit"),
        ({"runs": [1, 144 * 176 + 1, 0, -1]}, "does not fit"),
        ({"runs": [2, 144 * 176]}, "which classes"),
        ({"runs": "many"}, "not valid"),
        ({"folder": "another"}, "another folder"),
        ({"subject": {"video": "car.mp4", "frame": 12}}, "no frame 12"),
    ],
)
def test_a_bad_drawing_is_refused_and_the_saved_one_stays(api, change, message):
    api.draw(stripes(1), **CAR)
    assert message in api.refusal("POST", "drawing", json=api.strokes(stripes(0, 1), **CAR) | change)
    assert np.array_equal(api.labels(**CAR), stripes(1))
