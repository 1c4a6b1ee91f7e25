"""Which frames and videos go where."""

import json

import numpy as np
import pytest
from export_support import (
    DATA_SETS,
    DISC,
    NOTHING,
    coco_of,
    columns,
    filmed,
    instance,
    table_of,
    write_results,
)
from formats_support import disc, refusal
from hypothesis import given
from hypothesis import strategies as st

from fewvos.export import export
from fewvos.file_names import UniqueNames, portable_name, slug
from fewvos.formats import read_examples
from fewvos.results.corrections import Drawing, amend_frame
from fewvos.results.reader import read_results


def kept(results, out, **options):
    return [image["frame"] for image in coco_of(results, out, **options)["images"]]


def test_only_confident_frames_or_every_nth(tmp_path):
    results = write_results(tmp_path / "clip", [DISC, DISC, NOTHING, DISC, DISC], scores=[0.9, 0.6, 0.1, 0.95, 0.8])
    assert kept(results, tmp_path / "a.json", min_score=0.8) == [0, 2, 3, 4]
    assert kept(results, tmp_path / "b.json", min_score=0.8, negatives=0) == [0, 3, 4]
    assert kept(results, tmp_path / "c.json", min_score=0) == [0, 1, 3, 4]
    assert kept(results, tmp_path / "d.json", every=2) == [0, 2, 4]
    assert kept(results, tmp_path / "e.json", frames={"clip": [4, 1]}) == [1, 4]
    assert "Lower --min-score" in refusal(coco_of, results, tmp_path / "none.json", min_score=0.99)
    assert "or --every" in refusal(coco_of, results, tmp_path / "none.json", min_score=0.95, every=2)


def test_a_training_set_keeps_a_few_empty_frames_but_no_near_misses(tmp_path):
    frames, scores = [DISC] * 14 + [NOTHING] * 40, [0.9] * 8 + [0.45] * 6 + [0.1] * 40
    results = write_results(tmp_path / "clip", frames, scores=scores)
    assert kept(results, tmp_path / "a.json", min_score=0.8) == [*range(8), 24, 44]
    assert kept(results, tmp_path / "b.json", min_score=0.8, negatives=100) == [*range(8), *range(14, 54)]


def test_corrected_frames_are_always_kept(tmp_path):
    results = write_results(tmp_path / "clip", [DISC] * 6)
    amend_frame(read_results(results), 3, [Drawing(NOTHING.astype(np.uint8), None)])
    assert kept(results, tmp_path / "set.json", every=5, min_score=0.8) == [0, 3, 5]


def split(root, shown, share):
    """The classes that are annotated on each side, for videos that show these."""
    for number, names in enumerate(shown):
        objects = [instance(disc(12 + 25 * "abc".index(name), radius=9), "abc".index(name) + 1) for name in names]
        write_results(root / f"results/{number}", [objects], "abc")
    exported = export(root / "results", format="coco", out=root / "set", validation=share, pictures=False)
    sides = (json.loads((root / f"set/annotations/instances_{side}.json").read_text()) for side in ("train", "val"))
    return [sorted({"abc"[each["category_id"] - 1] for each in side["annotations"]}) for side in sides], exported.notes


def test_validation_has_every_class_that_training_can_spare(tmp_path):
    assert split(tmp_path / "1", ["", "", "", "a", "a", ""], 0.1) == ([["a"], ["a"]], ())
    assert split(tmp_path / "2", "aabbcc", 0.2) == ([["a", "b", "c"]] * 2, ())
    sides, (note,) = split(tmp_path / "3", ["ab", "a", "c"], 0.9)
    assert sides == [["a", "b", "c"], ["a"]]
    assert "No video of b, c can be spared" in note
    assert "No video can be held out" in refusal(split, tmp_path / "4", ["a", "", "b"], 0.5)


def test_only_the_named_videos(tmp_path):
    for name in "abc":
        write_results(tmp_path / "results" / name, [DISC])
    (tmp_path / "results/c/frames.jsonl").unlink()
    assert columns(table_of(tmp_path / "results", tmp_path / "clips.csv", videos=["b"]), "video") == [("b",)]


@pytest.mark.parametrize("name", DATA_SETS)
def test_videos_of_like_names_and_other_fits_are_split_whole_and_kept_apart(tmp_path, name):
    names = ["a/clip", "a_clip", "A clip <b>", "b/clip.mov"]
    for number, video in enumerate(names):
        filmed(tmp_path, video, [DISC] * (number + 1), classes=("dog",) if number else ("cat", "dog"))
    out = export(tmp_path / "results", format=name, out=tmp_path / "out", validation=0.25).path
    examples = read_examples(out)
    assert sorted(examples.classes) == ["cat", "dog"]
    assert sorted(examples.classes[each.labels.max() - 1] for each in examples.examples) == ["cat"] + ["dog"] * 9
    if name == "voc":
        sides = [(out / f"ImageSets/Main/{side}.txt").read_text().split() for side in ("train", "val")]
    else:
        pictures = [path.relative_to(out).as_posix() for path in out.rglob("*.jpg")]
        sides = [[path.split(f"{side}/")[1] for path in pictures if f"{side}/" in path] for side in ("train", "val")]
    train, val = ({path.removeprefix("JPEGImages/").split("__")[0].split("/")[0] for path in side} for side in sides)
    assert (len(train), len(val), train & val) == (3, 1, set())


@given(st.lists(st.text(max_size=300) | st.sampled_from(["CON", "nul.txt", "a", "A", "a-2", "\udcff"]), max_size=8))
def test_any_names_give_different_files(names):
    unique = UniqueNames()
    slugs = [unique.take(slug(name)) for name in names]
    assert len({each.casefold() for each in slugs}) == len(names)
    for each in slugs:
        assert each == portable_name(each) and "__" not in each and len(each.encode()) < 110
        assert each.split(".")[0].upper() not in ("CON", "NUL", "")
