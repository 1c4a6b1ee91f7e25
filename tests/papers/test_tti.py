from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from papers_support import EXACT, untrained
from support import demo_examples, pictures

import fewvos
from fewvos.errors import FewvosError
from fewvos.methods import create_method
from fewvos.methods.protocol import Choice
from fewvos.metrics import region_similarity
from fewvos.papers.methods.common import class_mask, logits_to_estimate
from fewvos.papers.methods.tti import losses
from fewvos.papers.methods.tti.classifiers import Query, Support
from fewvos.papers.methods.tti.settings import TTISettings
from fewvos.papers.methods.tti.solver import solve
from fewvos.records import Example, ExampleSet

MAN = demo_examples().examples[0]
SMALL = {"tokens": 120}
PAPER = TTISettings(recipe="paper")


def classifiers(frames=4):
    torch.manual_seed(0)
    inside = (torch.arange(30) < 9).float()
    features = F.normalize(torch.randn(frames + 1, 30, 8) + 4 * inside[:, None], dim=2)
    return Support(features[0], inside, 1), Query(features[1:].view(frames, 5, 6, 8), torch.ones(33, 41, dtype=bool))


def test_local_term_in_both_recipes():
    r = torch.tensor([0.1, 0.3, 0.2, 0.6])
    assert losses.local_term(r, TTISettings()) == pytest.approx(4 / 9 * ((0.2 + 0.1 + 0.1) + (0.1 + 0.4 + 0.3)))
    assert losses.local_term(r, TTISettings(window=2)) == pytest.approx(0.2 + 0.1 + 0.4)
    assert losses.local_term(r, TTISettings(window=5)) == 0
    assert losses.local_term(r, replace(PAPER, window=2)) == pytest.approx(2 * (0.7 + 0.1 + 0.3))


@pytest.mark.parametrize("form", ["paper", "2021", "release"])
def test_global_term_against_its_equations(form):
    _, query = classifiers()
    p, omega = torch.rand(4, 30), torch.randn(8).abs()
    expected = 0
    for p_t, f in zip(p, query.features, strict=True):
        hinge = F.cosine_similarity(f, omega).relu()
        expected += 1 - F.cosine_similarity(p_t @ f, omega, 0)
        expected += {
            "paper": F.cosine_similarity((1 - p_t) @ f, omega, 0).relu(),
            "2021": (1 - p_t) @ hinge / (1 - p_t).sum(),
            "release": hinge.mean(),
        }[form]
    expected = float(expected)
    arguments = p, omega, F.cosine_similarity(query.features, omega, 2), query
    assert losses.global_term(*arguments, TTISettings(background=form)) == pytest.approx(expected, rel=1e-5)
    assert losses.global_term(*arguments, replace(PAPER, background=form)) == pytest.approx(expected / 4, rel=1e-5)


def test_every_switch_changes_the_result():
    changes = [{}, {"global_term": False}, {"local_term": False}, {"keyframe": False}, {"shared_weights": True}]
    changes += [{"window": 2}, {"background": "paper"}, {"background": "release"}, {"recipe": "paper"}]
    results = [solve(*classifiers(), TTISettings(**change)) for change in changes]
    assert len({result.numpy().tobytes() for result in results}) == len(changes)
    assert all(((result > 0) == classifiers()[0].foreground).float().mean() > 0.8 for result in results)


def test_proportions_of_nothing_or_everything_give_no_nan():
    proportion = torch.tensor([0.0, 1.0], requires_grad=True)
    losses.divergence(proportion, proportion.detach()).backward()
    assert proportion.grad.isfinite().all()


def test_an_empty_prediction_skips_the_key_frame():
    support = Support(torch.eye(2), torch.tensor([1.0, 0]), 1)
    query = Query(torch.tensor([0.0, 1]).expand(2, 5, 6, 2), torch.ones(33, 41, dtype=bool))
    assert not solve(support, query, TTISettings(steps=0)).any()  # as it started, undecided everywhere


@pytest.mark.parametrize(
    ("method", "settings", "least"),
    [
        ("tti", SMALL, 0.8),
        ("repri", SMALL | {"recipe": "paper"}, 0.8),
        ("naive-temporal", SMALL, 0.8),
        ("tti", {"backbone": "resnet50", "size": 153, "background": 2021}, 0.6),
    ],
)
def test_it_finds_the_man_in_a_mirror(method, settings, least):
    segmenter = fewvos.Segmenter.fit(demo_examples(), method=method, settings=settings)
    (frame,) = segmenter.segment([MAN.image[:, ::-1].copy()])
    assert region_similarity(frame.labels == 1, MAN.labels[:, ::-1] == 1) > least


def test_several_classes_and_a_saved_fit(tmp_path):
    left = np.arange(MAN.labels.shape[1]) < 30
    labels = np.where(MAN.labels == 1, 3, left).astype(np.uint8)
    examples = ExampleSet(("seat", "never drawn", "man"), (Example(MAN.image, labels),))
    segmenter = fewvos.Segmenter.fit(examples, method="tti", settings=SMALL | {"chunk": 2})
    segmenter.save(tmp_path / "fit.fewvos")
    first, again = (
        list(s.segment(pictures(stop=3))) for s in (segmenter, fewvos.Segmenter.load(tmp_path / "fit.fewvos"))
    )
    assert segmenter.lookahead == 1
    assert set(np.unique(first[0].labels)) == {0, 1, 3}
    assert first[0].presence["never drawn"] < 1e-6 and first[0].presence["man"] > 0.5
    assert all(np.array_equal(a.labels, b.labels) for a, b in zip(first, again, strict=True))


def test_chunks_and_the_checkpoints_canvas():
    method = create_method(Choice("tti", weights=str(untrained("pspnet")), live=True), EXACT)
    assert method.chunking.lookahead == 0 and method.description["backbone"].endswith("at 33x49")
    assert create_method(Choice("tti", settings={"chunk": 0}), EXACT).chunking.length > 10**9


@pytest.mark.parametrize(
    ("settings", "pspnet", "recipe"),
    [({}, False, "paper"), ({"recipe": "authors"}, False, "authors"), ({}, True, "authors")],
)
def test_the_default_recipe_suits_the_backbone(settings, pspnet, recipe):
    choice = Choice("tti", weights=str(untrained("pspnet")) if pspnet else None, settings=settings)
    assert create_method(choice, EXACT).description["recipe"] == recipe


def test_a_small_object_is_kept_or_refused_but_never_lost():
    method = create_method(Choice("repri", settings={"backbone": "resnet50", "size": "33x41"}), EXACT)
    labels = np.zeros_like(MAN.labels)
    labels[5:12, 5:12] = 1  # on the canvas, but between the features' samples
    method.fit(ExampleSet(("dot",), (Example(MAN.image, labels),)))
    assert 0 < method.state()["0.foreground"].sum() < 1
    labels[:] = 0
    labels[1, 1] = 1
    with pytest.raises(FewvosError, match="'dot' vanishes"):
        method.fit(ExampleSet(("dot",), (Example(MAN.image, labels),)))


def test_an_example_says_nothing_about_classes_that_it_does_not_speak_for():
    example = Example(MAN.image, np.array([[0, 1, 255]], np.uint8), speaks_for=frozenset({1}))
    assert class_mask(example, 1).tolist() == [[0, 1, 255]]
    assert class_mask(example, 2).tolist() == [[255, 0, 255]]


def test_the_highest_logit_wins_and_presence_agrees_with_the_mask():
    estimate = logits_to_estimate(torch.tensor([[[1.0, 1, -1]], [[-1, 2, -1]], [[-3, -2, -1]]]), (1, 3))
    assert estimate.labels.tolist() == [[1, 2, 0]]
    assert estimate.presence == pytest.approx(torch.tensor([1.0, 2, -1]).sigmoid().tolist())


@pytest.mark.parametrize("setting", [{"window": 0}, {"background": "new"}, {"rate": -1.0}, {"depth": 1}, {"recipe": 1}])
def test_bad_settings(setting):
    with pytest.raises(FewvosError, match=next(iter(setting))):
        create_method(Choice("tti", settings=setting), EXACT)
