import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fewvos import Segmenter
from fewvos.backbones.runtime import Runtime
from fewvos.cli.app import run
from fewvos.demo import demo_examples, footage
from fewvos.errors import FewvosError
from fewvos.find import find_examples, read_photographs
from fewvos.find.sampling import evenly, plan_nearby, plan_rounds, sample_frames
from fewvos.formats import read_examples, write_examples
from fewvos.formats.folder import list_examples
from fewvos.media.mp4 import write_mp4
from fewvos.metrics import region_similarity
from fewvos.records import Frame

MAN = demo_examples().examples[0]


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def test_the_command_adds_to_a_folder_and_names_what_it_did_not_find(tmp_path, capsys):
    photograph, out = save(tmp_path / "man.png", MAN.image), tmp_path / "examples"
    write_examples(out, demo_examples())
    (out / "sheet.jpg").write_bytes(b"the user's")
    before = {file: file.read_bytes() for file in out.rglob("*.png")}

    assert run(["find", "giraffe\nPerson", str(photograph), "--out", str(out), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["found"] == {"giraffe": 0, "person": 1}
    assert all(file.read_bytes() == content for file, content in before.items())
    assert (out / "sheet.jpg").read_bytes() == b"the user's"
    assert Image.open(report["sheet"]).width > 100

    name, examples = report["examples"][0]["name"], read_examples(out)
    assert {each for each, note in list_examples(out).items() if note.model_labelled} == {name}
    assert examples.classes == ("person",)
    found, label = next(each for each in examples.examples if each.name == name), 1
    assert region_similarity(found.labels == label, MAN.labels == 1) > 0.8
    assert found.speaks_for == {label}


def test_finding_nothing_says_so_and_writes_nothing(tmp_path, capsys):
    assert (
        run(["find", "giraffe", str(footage("carphone_pristine")), "--out", str(tmp_path / "x"), "--looks", "1"]) == 0
    )
    assert "giraffe: nothing found" in capsys.readouterr().out
    assert not (tmp_path / "x").exists()


def test_a_folder_of_other_files_is_refused(tmp_path, capsys):
    photograph = save(tmp_path / "man.png", MAN.image)
    assert run(["find", "man", str(photograph), "--out", str(tmp_path)]) == 1
    assert "holds other files" in capsys.readouterr().err


def test_a_video_in_place_of_the_names_is_refused(tmp_path, capsys):
    assert run(["find", str(footage("bikes")), str(footage("bikes")), "--out", str(tmp_path)]) == 1
    assert "names first" in capsys.readouterr().err


def test_no_further_object_is_taught_as_background(tmp_path):
    crowd = np.tile(MAN.image, (2, 4, 1))
    (proposal,) = find_examples(["person"], [save(tmp_path / "crowd.png", crowd)])
    truth, labels = np.tile(MAN.labels == 1, (2, 4)), proposal.example.labels
    assert (labels[truth] == 0).mean() < 0.1
    assert truth[labels == 1].mean() > 0.8


@pytest.mark.parametrize("names", [[], "dog", ["dog", "Dog"], ["background"], [" "]])
def test_bad_names(names):
    with pytest.raises(FewvosError, match="names"):
        find_examples(names, [footage("bikes")])


def test_a_folder_of_photographs_for_each_class(tmp_path, simple_method):
    for name in "Man", "giraffe":
        save(tmp_path / name / "one.jpg", MAN.image)
    examples = Segmenter.fit(tmp_path, classes=["man"]).fitted.examples()
    assert examples.classes == ("Man",)
    assert region_similarity(examples.examples[0].labels == 1, MAN.labels == 1) > 0.8
    with pytest.raises(FewvosError, match="no 'giraffe' was found"):
        Segmenter.fit(tmp_path / "giraffe")


@pytest.mark.parametrize("files", [["images/a.png"], ["dog/a.png", "b.png"], ["day1/a.png"], ["train/a.png"], []])
def test_other_folders_are_not_taken_for_photographs(tmp_path, files):
    for file in files:
        save(tmp_path / file, MAN.image)
    assert read_photographs(tmp_path, runtime=Runtime.choose()) is None


def test_a_brief_small_visitor_is_sampled_under_changing_light(tmp_path):
    def frame(index):
        picture = np.full((96, 96, 3), 90 + index // 20, np.uint8)
        picture[40:52, 40:52] += 100 * np.uint8(300 <= index < 325)
        return Frame(index, index / 25, picture)

    write_mp4(tmp_path / "quiet.mp4", map(frame, range(600)))
    (plan,) = plan_rounds([tmp_path / "quiet.mp4"], looks=12)
    assert any(300 <= sample.index < 325 for sample in sample_frames(plan, 3, lambda: None))


def test_a_second_round_looks_at_what_the_first_did_not_show(tmp_path):
    for index, grey in enumerate([0, 250, 10, 120, 240]):
        save(tmp_path / f"{index}.png", np.full((32, 32, 3), grey, np.uint8))
    seen = sample_frames({tmp_path: [0, 1]}, 2, lambda: None)
    assert [sample.index for sample in sample_frames({tmp_path: [2, 3, 4]}, 1, lambda: None, seen)] == [3]
    assert plan_nearby([(tmp_path, 0), (tmp_path, 4)]) == {tmp_path: [1, 3]}


def test_a_name_seen_once_is_looked_for_again_nearby():
    first, second = find_examples(["person"], [footage("carphone_pristine")], per_name=2, looks=1)
    assert 0 < abs(first.frame - second.frame) <= 60


def test_a_broken_video_is_left_out_unless_it_is_the_only_one(tmp_path, caplog):
    (broken := tmp_path / "broken.mp4").write_bytes(b"not a video")
    assert list(plan_rounds([broken, footage("bikes")], looks=4)[0]) == [footage("bikes")]
    assert "broken.mp4" in caplog.text
    with pytest.raises(FewvosError, match=r"broken\.mp4"):
        plan_rounds([broken], looks=4)


@given(st.integers(0, 300), st.integers(1, 300))
def test_an_even_choice_repeats_nothing(length, count):
    chosen = evenly(range(length), count)
    assert chosen == sorted(set(chosen))
    assert len(chosen) == min(length, count)
