import numpy as np
import pytest
from formats_support import ODD_NAMES, blank, disc, moving, put, refusal, save

from fewvos.formats import folder, read_examples
from fewvos.formats.notes import Note
from fewvos.records import VOID, Example

PICTURE, DISC = next(moving(1, 60, 80)), disc().astype(np.uint8)


def test_an_example_comes_back_as_it_was_saved(tmp_path):
    not_this = np.where(DISC, 0, VOID).astype(np.uint8)
    saved = [
        Example(PICTURE, not_this, "a look-alike", frozenset({2})),
        Example(PICTURE, 2 * DISC, "猫 <b>", frozenset({2, 3}), "abc", 17),
    ]
    for example in saved:
        folder.save_example(tmp_path, ODD_NAMES, example)
    examples = read_examples(tmp_path)
    assert examples.classes == folder.read_classes(tmp_path) == ODD_NAMES
    assert folder.list_examples(tmp_path)["猫 <b>"] == Note(frozenset({2, 3}), "abc", 17)
    for before, after in zip(saved, examples.examples, strict=True):
        for read in (after, folder.read_example(tmp_path, before.name)):
            assert (read.name, read.speaks_for, read.video, read.frame) == (
                before.name,
                before.speaks_for,
                before.video,
                before.frame,
            )
            assert (read.image == before.image).all()
            assert (read.labels == before.labels).all()


def test_a_users_own_folder_can_be_added_to_and_edited(tmp_path):
    photo = blank(tmp_path / "images/mine.jpg").read_bytes()
    save(tmp_path / "masks/mine_mask.png", 255 * DISC)
    assert folder.save_example(tmp_path, ["cat", "dog"], Example(PICTURE, 2 * DISC)) == "example-1"
    assert [example.labels.max() for example in read_examples(tmp_path).examples] == [2, 1]
    folder.save_labels(tmp_path, "mine", 2 * DISC, Note())
    folder.remove_example(tmp_path, "example-1")
    assert [path.name for path in sorted(tmp_path.glob("*/*"))] == ["mine.jpg", "mine.png"]
    assert (tmp_path / "images/mine.jpg").read_bytes() == photo
    assert (read_examples(tmp_path).examples[0].labels == 2 * DISC).all()


@pytest.mark.parametrize("name", ["../out", "a\\b", ".hidden"])
def test_a_name_cannot_lead_out_of_the_folder(tmp_path, name):
    assert "cannot be named" in refusal(folder.save_example, tmp_path / "in", ["dog"], Example(PICTURE, DISC, name))
    assert not list(tmp_path.iterdir())


def test_notes_of_a_later_version_are_refused(tmp_path):
    folder.save_example(tmp_path, ["dog"], Example(PICTURE, DISC, "x"))
    put(tmp_path / "examples.json", {"format": "fewvos-examples", "version": 3})
    assert "Upgrade" in refusal(read_examples, tmp_path)
