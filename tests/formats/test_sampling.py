import numpy as np
from formats_support import blank, put, refusal, save

from fewvos.formats import examples as examples_module
from fewvos.formats import mask_sets, read_examples
from fewvos.formats.notes import Note, write_notes

SQUARE = [[1, 1, 7, 1, 7, 7, 1, 7]]


def coco_set(root, categories, shades):
    """One picture for each category's number. Only those with a shade exist."""
    for number, shade in shades.items():
        blank(root / f"images/{number}.png", 8, 8, shade)
    document = {
        "images": [{"id": n, "file_name": f"{n}.png", "width": 8, "height": 8} for n in range(len(categories))],
        "annotations": [
            {"image_id": n, "category_id": c, "segmentation": SQUARE, "area": 36} for n, c in enumerate(categories)
        ],
        "categories": [{"id": c, "name": f"c{c}"} for c in sorted(set(categories))],
    }
    return put(root / "set.json", document)


def test_a_sample_shows_every_class(tmp_path):
    examples = read_examples(coco_set(tmp_path, [1] * 7 + [2], dict.fromkeys(range(8), 10)), limit=4)
    assert (examples.classes, examples.sampled_from) == (("c1", "c2"), 8)
    assert sorted(each.labels.max() for each in examples.examples) == [1, 1, 1, 2]


def test_a_thousand_pictures_count_and_no_others_are_decoded(tmp_path, monkeypatch):
    from fewvos.formats.documents import Location

    picture, asked = blank(tmp_path / "one.png", 8, 8), set()
    monkeypatch.setattr(Location, "picture", lambda self, origin, name: asked.add(name) or picture)
    path = coco_set(tmp_path, [1, 2, 3] * 1000, {})
    assert len(read_examples(path).examples) == len(asked) == 1000
    first, second = (read_examples(path, limit=9) for _ in range(2))
    assert [each.name for each in first.examples] == [each.name for each in second.examples]


def test_pictures_of_other_classes_are_few_among_the_examples(tmp_path):
    path = coco_set(tmp_path, [1] * 20 + [2] * 40, dict.fromkeys(range(60), 9))
    examples = read_examples(path, classes=["c1"], limit=16).examples
    assert [each.labels.any() for each in examples] == [True] * 14 + [False] * 2


def test_corrections_and_picked_classes_are_found_beyond_the_survey(tmp_path, monkeypatch):
    monkeypatch.setattr(mask_sets, "MAX_SCANNED_FILES", 4)
    for number in range(40):
        blank(tmp_path / f"images/{number}.png", 8, 8)
        save(tmp_path / f"masks/{number}.png", np.full((8, 8), 2 if number == 33 else 1, np.uint8))
    put(tmp_path / "classes.txt", "background\ncommon\nrare")
    write_notes(tmp_path, {str(number): Note(None, "video", number) for number in range(5)})
    examples = read_examples(tmp_path, limit=2).examples
    assert [each.frame for each in examples] == [0, 1, 2, 3, 4, None, None]
    assert "33" in [each.name for each in read_examples(tmp_path, classes=["rare"], limit=2).examples]


def test_the_examples_together_stay_within_a_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(examples_module, "_PIXEL_BUDGET", 32)
    examples = read_examples(coco_set(tmp_path, [1, 1], {0: 1, 1: 2})).examples
    assert [(each.image.shape, each.labels.shape) for each in examples] == [((4, 4, 3), (4, 4))] * 2


def test_too_many_classes_are_refused_before_any_picture_is_read(tmp_path):
    assert "over the limit of 254" in refusal(read_examples, coco_set(tmp_path, list(range(300)), {}))
