import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support import noise

from fewvos import Example, ExampleSet, FewvosError, Segmenter


@pytest.fixture
def saved(simple, tmp_path):
    simple.save(tmp_path / "colours.fewvos")
    return tmp_path / "colours.fewvos"


def rewrite_header(path, **changes):
    with safe_open(path, "np") as file:
        header = json.loads(file.metadata()["fewvos"])
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors, path, {"fewvos": json.dumps(header | changes)})


def test_the_examples_come_back_exactly(simple_method, tmp_path):
    labels = np.uint8([0, 1, 2, 255])[noise(1)[..., 0] % 4]
    example = Example(noise(0), labels, '../猫 <b>&"', frozenset({1, 2}), "identity", 0)
    Segmenter.fit(ExampleSet(("é", "../x"), (example,))).save(tmp_path / "a.fewvos")
    loaded = Segmenter.load(tmp_path / "a.fewvos")
    (back,) = loaded.examples.examples
    assert loaded.classes == ("é", "../x")
    assert np.array_equal(back.image, example.image) and np.array_equal(back.labels, labels)
    assert (back.name, back.speaks_for, back.video, back.frame) == (example.name, {1, 2}, "identity", 0)
    assert simple_method[-1].fitted_on is None


def test_large_pictures_are_shrunk(simple_method):
    image = noise(0, 30, 4096)
    Segmenter.fit(ExampleSet(("a",), (Example(image, image[..., 0] > 128),)))
    (example,) = simple_method[-1].fitted_on.examples
    assert (example.image.shape, example.labels.shape) == ((15, 2048, 3), (15, 2048))


@pytest.mark.parametrize(
    "options", [{"preset": "best"}, {"method": "tti"}, {"settings": {"a": 1}}, {"classes": ["green"]}]
)
def test_other_options_refit_it_as_from_the_examples(simple, simple_method, colour_examples, saved, options):
    loaded = Segmenter.load(saved, **options)
    assert simple_method[-1].fitted_on is not None
    assert loaded.fingerprint == Segmenter.fit(colour_examples, **options).fingerprint != simple.fingerprint


def test_a_file_keeps_its_options(simple_method, colour_examples, tmp_path):
    fitted = Segmenter.fit(colour_examples, preset="best", settings={"a": 1.5})
    fitted.save(tmp_path / "a.fewvos")
    assert Segmenter.load(tmp_path / "a.fewvos").fingerprint == fitted.fingerprint
    assert Segmenter.load(tmp_path / "a.fewvos", method="tti").fitted.choice.settings == {}


def test_a_later_release_refits_it(simple, simple_method, saved):
    rewrite_header(saved, description={"backbone": "an older one"})
    assert Segmenter.load(saved).fingerprint == simple.fingerprint
    assert simple_method[-1].fitted_on is not None


def test_the_fingerprint_follows_what_decides_the_masks(simple, colour_examples):
    def fingerprint(options=(), **changes):
        examples = replace(colour_examples, examples=(replace(colour_examples.examples[0], **changes),))
        return Segmenter.fit(examples, **dict(options)).fingerprint

    other = "bfloat16" if simple.runtime.precision == "float16" else "float16"
    assert fingerprint(name="renamed") == simple.fingerprint
    others = [fingerprint(image=noise(0)), fingerprint({"live": True}), fingerprint({"precision": other})]
    assert len({simple.fingerprint, fingerprint(video="v", frame=1), *others}) == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-10],
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        lambda data: data.replace(b'"fewvos"', b'"others"'),
        lambda data: pickle.dumps({"state": 1}),
    ],
)
def test_a_damaged_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(FewvosError, match=r"colours\.fewvos is damaged"):
        Segmenter.load(saved)


def test_a_newer_format_is_refused(saved):
    rewrite_header(saved, version=3)
    with pytest.raises(FewvosError, match="upgrade fewvos"):
        Segmenter.load(saved)


def test_saving_never_overwrites_another_kind_of_file(simple, tmp_path):
    (tmp_path / "clip.mp4").write_text("precious")
    with pytest.raises(FewvosError, match=r"ends in \.fewvos"):
        simple.save(tmp_path / "clip.mp4")
    assert (tmp_path / "clip.mp4").read_text() == "precious"


def test_choosing_only_a_class_that_no_example_shows_is_refused(simple_method, colour_examples, tmp_path):
    Segmenter.fit(replace(colour_examples, classes=("red", "green", "blue"))).save(tmp_path / "colours.fewvos")
    with pytest.raises(FewvosError, match=r"No example has a labelled pixel of blue"):
        Segmenter.load(tmp_path / "colours.fewvos", classes=["blue"])


def test_a_file_of_that_name_that_is_no_fit_is_kept(simple, tmp_path):
    (tmp_path / "a.fewvos").write_text("precious")
    for _ in range(2):
        simple.save(tmp_path / "a.fewvos")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-kept.fewvos", "a.fewvos"]


def test_objects_and_groups_reach_the_method_the_file_and_the_fingerprint(simple_method, tmp_path):
    def fitted(numbers=(1, 40_000), groups="ab"):
        objects = np.repeat([[0, *numbers, 9]], 1024, axis=1).repeat(4, axis=0)
        labels = np.repeat([[0, 1, 1, 0]], 1024, axis=1).repeat(4, axis=0)
        examples = (Example(noise(0, 4, 4096), labels, objects=objects, group=group) for group in groups)
        return Segmenter.fit(ExampleSet(("a",), tuple(examples)))

    (segmenter := fitted()).save(tmp_path / "a.fewvos")
    given = simple_method[-1].fitted_on.examples[1]
    for example in (given, Segmenter.load(tmp_path / "a.fewvos").examples.examples[1]):
        assert example.group == "b" and example.objects.dtype == np.uint16
        assert np.array_equal(example.objects, np.repeat([[0, 1, 40_000, 0]] * 2, 512, axis=1))
    assert fitted(groups="xy").fingerprint == segmenter.fingerprint
    assert len({each.fingerprint for each in (segmenter, fitted(groups="aa"), fitted(numbers=(1, 1)))}) == 3


def test_a_thousand_examples_are_saved_and_loaded(simple_method, tmp_path):
    examples = (Example(noise(seed, 8, 8), np.eye(8, dtype=bool), str(seed)) for seed in range(1000))
    shares = []
    fitted = Segmenter.fit(ExampleSet(("a",), tuple(examples)), on_progress=shares.append)
    fitted.save(tmp_path / "a.fewvos")
    loaded = Segmenter.load(tmp_path / "a.fewvos")
    assert Segmenter.fit(loaded.examples).fingerprint == fitted.fingerprint and shares == [0.5, 1]
    assert loaded.examples.examples[999].name == "999"
