"""Sets of examples and truth: writing them, summing them up, and files that do not belong."""

import json

import numpy as np
import pytest
from formats_support import HEIGHT, WIDTH, blank, disc, put, refusal, save
from layouts_support import THREE, TWO, coco, filled, only, square

from fewvos.formats import NoAnnotationsError, open_truth, read_examples, summarize, write_examples
from fewvos.formats.notes import Lookalike, Note, write_notes
from fewvos.formats.spans import mask_to_spans
from fewvos.records import VOID, Example, ExampleSet


def test_photographs_alone_hold_no_annotations(tmp_path):
    blank(tmp_path / "dog/x.jpg")
    with pytest.raises(NoAnnotationsError):
        read_examples(tmp_path)


def test_a_written_set_is_read_back_and_replaces_nothing(tmp_path):
    blank(tmp_path / "in/images/walk/x.png")
    save(tmp_path / "in/objects/walk/x.png", THREE)
    put(tmp_path / "in/classes.txt", "dog")
    examples = read_examples(tmp_path / "in")
    assert [write_examples(tmp_path / "out", examples) for _ in range(2)] == [["walk-x"], ["walk-x-2"]]
    again = read_examples(tmp_path / "out")
    assert again.classes == ("dog",)
    assert all((each.objects == THREE).all() and each.group == "walk" for each in again.examples)


def test_a_written_set_leaves_the_users_own_files_alone(tmp_path):
    example = Example(np.zeros((HEIGHT, WIDTH, 3), np.uint8), np.uint8(disc()), "con")
    names, objects = put(tmp_path / "classes.txt", "0 sky\n1 dog"), save(tmp_path / "objects/con_.png", THREE)
    assert "classes.txt" in refusal(write_examples, tmp_path, ExampleSet(("cat",), (example,)))
    put(names, "0 background\n1 dog")
    assert write_examples(tmp_path, ExampleSet(("dog",), (example,))) == ["con_-2"]
    assert names.read_text() == "0 background\n1 dog" and objects.exists()


def test_a_lookalike_is_an_example_of_its_own_and_the_summary_counts_it(tmp_path):
    for name, mask in {"a": TWO > 0, "b": TWO > 9}.items():
        blank(tmp_path / f"images/{name}.png")
        save(tmp_path / f"masks/{name}.png", mask.astype(np.uint8))
    save(tmp_path / "objects/a.png", TWO)
    put(tmp_path / "classes.txt", "background\ndog")
    write_notes(tmp_path, {"a": Note(lookalikes=(Lookalike(1, 1, mask_to_spans(THREE == 3)),))})
    examples = read_examples(tmp_path)
    assert (examples.examples[1].name, examples.examples[1].speaks_for) == ("a (not dog)", {1})
    assert (examples.examples[1].labels == np.where(THREE == 3, 0, VOID)).all()
    assert summarize(examples) == (
        "Examples: 2 pictures (1 negative, 1 look-alike); dog: 2 objects in 1 picture, 13.1% of the pixels"
    )


def test_the_summary_counts_the_regions_of_class_masks(tmp_path):
    blank(tmp_path / "x.jpg")
    save(tmp_path / "x.png", filled(0) | filled(40))
    line = "Examples: 1 picture (0 negative); object: 2 regions in 1 picture, 16.7% of the pixels"
    assert summarize(read_examples(tmp_path)) == line


def test_truth_follows_tracks_without_pictures(tmp_path):
    marks = [
        {"image_id": frame, "segmentation": [np.ravel(square(left)).tolist()], "attributes": {"track_id": number}}
        for frame, left, number in [(0, 0, 5), (0, 40, 9), (1, 0, 9)]
    ]
    path = coco(tmp_path, *marks, names=["walk/0.jpg", "walk/1.jpg"])
    with open_truth(path) as truth:
        first, second = (frame.read() for frame in truth.frames)
        assert [(each.group, each.stem, each.picture()) for each in truth.frames] == [("walk", n, None) for n in "01"]
    assert first.tracked
    assert first.objects[20, 10] != first.objects[20, 50] == second.objects[20, 10]
    put(path, json.dumps(json.loads(path.read_text())).replace("track_id", "other"))
    with open_truth(path) as truth:
        assert not truth.frames[0].read().tracked


def test_bare_masks_are_truth_for_the_given_classes(tmp_path):
    save(tmp_path / "00003.png", 2 * disc().astype(np.uint8))
    with open_truth(tmp_path, classes=["cat", "dog"]) as truth:
        assert truth.classes == ("cat", "dog")
        assert (truth.frames[0].read().labels == 2 * disc()).all()


def test_a_damaged_picture_or_a_stray_file_is_named_and_the_rest_read(tmp_path, caplog):
    pictures = [blank(tmp_path / f"{name}.jpg") for name in "ab"]
    images = [{"id": n, "file_name": each.name, "width": WIDTH, "height": HEIGHT} for n, each in enumerate(pictures)]
    marks = [{"image_id": n, "category_id": 1, "segmentation": [np.ravel(square(5)).tolist()]} for n in (0, 1)]
    put(tmp_path / "set.json", {"images": images, "annotations": marks, "categories": [{"id": 1, "name": "dog"}]})
    put(tmp_path / "settings.json", "{ // not JSON")
    pictures[1].write_bytes(pictures[1].read_bytes()[:-30])
    assert only(tmp_path)[1].name == "a"
    assert "b.jpg cannot be read" in caplog.text and "settings.json is malformed" in caplog.text
    pictures[0].write_bytes(b"")
    assert "a.jpg" in refusal(read_examples, tmp_path)
