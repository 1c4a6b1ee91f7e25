"""DANet with no weights named: the head on DINOv2 that ships in the package."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import demo_examples, pictures

import fewvos
from fewvos.errors import FewvosError
from fewvos.metrics import region_similarity
from fewvos.papers.methods.danet import DANet
from fewvos.papers.methods.danet.decoders import bilateral_filter
from fewvos.papers.networks.checkpoints import load_checkpoint
from fewvos.records import ExampleSet

MAN = demo_examples().examples[0]
SMALL = {"size": "225x225"}


def labels_of(segmenter, *images):
    return [frame.labels for frame in segmenter.segment(images)]


def fitted(labels=MAN.labels, **settings):
    examples = ExampleSet(("thing",), (replace(MAN, labels=labels),))
    return fewvos.Segmenter.fit(examples, method="danet", settings=SMALL | settings)


def test_it_is_small_and_never_saw_the_benchmarks_classes():
    tested = {"bear", "bicycle", "bird", "boat", "bus", "car", "dog", "motorcycle", "person"}
    assert DANet.shipped.stat().st_size < 8e6 and not tested & set(load_checkpoint(DANet.shipped, "danet").classes)


def test_it_marks_what_the_examples_mark():
    mirrored, man = MAN.image[:, ::-1].copy(), MAN.labels[:, ::-1] == 1
    assert region_similarity(labels_of(fitted(), mirrored)[0] == 1, man) > 0.8
    assert region_similarity(labels_of(fitted(1 - MAN.labels), mirrored)[0] == 1, man) < 0.2


def test_pictures_of_any_shape():
    upright = replace(MAN, image=MAN.image[:, 50:110], labels=MAN.labels[:, 50:110])
    whole = replace(MAN, labels=np.ones_like(MAN.labels))  # no background at all
    segmenter = fewvos.Segmenter.fit(ExampleSet(("man",), (MAN, upright, whole)), method="danet", settings=SMALL)
    images = [*pictures(stop=2), upright.image, np.zeros((3, 900, 3), np.uint8)]
    found = labels_of(segmenter, *images)
    assert [labels.shape for labels in found] == [image.shape[:2] for image in images]
    assert region_similarity(found[2] == 1, upright.labels == 1) > 0.7


@pytest.mark.parametrize("recipe", ["authors", "paper"])
def test_online_learning_finds_a_part_and_is_kept_in_the_fit(tmp_path, recipe):
    left = MAN.labels * (np.arange(MAN.labels.shape[1]) < MAN.labels.nonzero()[1].mean())
    plain, tuned = fitted(left), fitted(left, online_learning=True, recipe=recipe, online_steps=12)
    tuned.save(tmp_path / "left.fewvos")
    before, after, loaded = (
        labels_of(each, MAN.image)[0] for each in (plain, tuned, fewvos.Segmenter.load(tmp_path / "left.fewvos"))
    )
    assert region_similarity(after == 1, left == 1) > region_similarity(before == 1, left == 1) + 0.03
    assert np.array_equal(after, loaded)


def test_a_training_runs_folder_is_not_taken_for_the_shipped_weights(tmp_path):
    with pytest.raises(FewvosError, match="checkpoint's file"):
        fewvos.Segmenter.fit(demo_examples(), method="danet", weights=tmp_path)


def test_the_filter_moves_an_outline_to_the_edge():
    columns = torch.arange(24.0).expand(1, 1, 8, 24)
    colours, blurred = (columns >= 12).float().expand(1, 3, 8, 24), (columns - 10.2).sigmoid()
    assert torch.equal(bilateral_filter(blurred, colours) > 0.5, columns >= 12)
    assert not torch.equal(blurred > 0.5, columns >= 12)
