"""DANet, FAN, PFENet, PMMs and PPNet, through their shared protocol."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from papers_support import EXACT, untrained
from support import demo_examples, pictures

import fewvos
from fewvos.errors import FewvosError
from fewvos.methods import create_method
from fewvos.methods.protocol import Choice
from fewvos.methods.streaming import stream
from fewvos.papers.losses import cross_entropy, iou_loss
from fewvos.papers.methods.danet.network import agent_attention, attention
from fewvos.papers.methods.episodic import mask_weights
from fewvos.papers.networks.canvas import Canvas
from fewvos.papers.networks.layers import channels_last, network_input
from fewvos.papers.networks.resnet import STANDARD_STEM_WEIGHTS
from fewvos.papers.training.objectives import create_objective
from fewvos.papers.training.recipes import choose_recipe
from fewvos.records import ExampleSet, Frame

NAMES = ("danet", "fan", "pfenet", "pmms", "ppnet")
MAN = demo_examples().examples[0]


def method_for(name, **settings):
    return create_method(Choice(name, weights=str(untrained(name)), settings=settings), EXACT)


def estimates(method, images):
    return [estimate for _, estimate in stream(method, (Frame(t, t, image) for t, image in enumerate(images)))]


def test_agent_attention_is_the_product_of_its_two_matrices():
    torch.manual_seed(0)
    query, agent_query, agent_key, key = (torch.randn(2, positions, 128) for positions in (35, 7, 7, 21))
    value = torch.randn(2, 21, 512)

    def matrix(q, k):
        return (q @ k.mT / 128**0.5).softmax(2)

    product = matrix(query, agent_key) @ matrix(agent_query, key)
    torch.testing.assert_close(
        agent_attention(query, agent_query, agent_key, {"key": key, "value": value}), product @ value
    )
    torch.testing.assert_close(attention(query, key, value), matrix(query, key) @ value)


@pytest.mark.parametrize("value_width", [8, 64])
def test_a_position_with_copies_counts_as_that_many(value_width):
    torch.manual_seed(0)
    query, key, value = torch.randn(1, 2500, 32), torch.randn(1, 600, 32), torch.randn(1, 600, value_width)
    copies = torch.randint(1, 4, (600,))
    scores = query @ key.repeat_interleave(copies, 1).mT / 32**0.5
    expected = scores.softmax(2) @ value.repeat_interleave(copies, 1)
    torch.testing.assert_close(attention(query, key, value, copies[None].float()), expected)


@pytest.mark.parametrize("name", NAMES)
def test_it_can_overfit_one_real_episode(name):
    """The support is the demo's picture, and the query its mirror image."""
    canvas, frozen = Canvas.parse("33x41"), name != "pmms"
    settings = {"backbone": STANDARD_STEM_WEIGHTS, "shots": 1, "cache_features": frozen, "encoder_statistics": "fixed"}
    objective = create_objective(name, choose_recipe(name, settings, videos=True, clips=1), ("man",))
    channels_last(objective, EXACT.device)
    batch = {
        part: torch.from_numpy(np.stack([pixels, pixels[:, ::-1]]))[None]
        for part, pixels in (("pictures", canvas.picture(MAN.image)), ("labels", canvas.labels(MAN.labels)))
    } | {"keys": torch.tensor([[0, 1]]), "label": torch.tensor([1])}
    optimiser = torch.optim.Adam(objective.parameter_groups(), 3e-4 if name in ("pfenet", "pmms") else 1e-4, fused=True)
    scores = []
    for _ in range(30):
        with torch.no_grad():
            scores.append(objective.eval().validate([batch]))
        if scores[-1] > 0.85:
            break
        for _ in range(3):
            objective.train()(batch)["episode"].backward()
            optimiser.step()
            optimiser.zero_grad()
    assert scores[0] < 0.7 and scores[-1] > 0.85, scores


@pytest.mark.parametrize("name", [*NAMES, "prototype"])
def test_any_shape_several_classes_and_a_restored_state(name):
    upright = replace(MAN, image=MAN.image[:, 50:110], labels=2 * MAN.labels[:, 50:110], speaks_for=frozenset({2}))
    negative = replace(MAN, labels=np.zeros_like(MAN.labels))
    method, other = method_for(name), method_for(name)
    method.fit(ExampleSet(("man", "face", "never drawn"), (MAN, upright, negative)))
    other.restore(method.state())
    images = [*pictures(stop=2), MAN.image[:, :37], np.zeros((3, 200, 3), np.uint8)]
    for image, first, again in zip(images, estimates(method, images), estimates(other, images), strict=True):
        assert first.labels.shape == image.shape[:2] and np.array_equal(first.labels, again.labels)
        assert first.presence == again.presence and first.presence[2] < 1e-6 < first.presence[0] <= 1
    state = method.state()
    method.fit(ExampleSet(("man", "face", "never drawn"), (MAN, upright, negative)))
    assert all(torch.equal(tensor, state[key]) for key, tensor in method.state().items())

    # A batch of episodes, as in training, gives what each gives alone.
    network, canvas = method.network, method.canvas
    support, query = (network_input([canvas.picture(x) for x in part], EXACT) for part in (images[:2], images[1:3]))
    masks = torch.from_numpy(np.stack([canvas.labels(MAN.labels), canvas.labels(1 - MAN.labels)]))[:, None]
    together = network.segment({0: query}, network.encode_support({0: support}, masks))
    alone = network.segment({0: query[1:]}, network.encode_support({0: support[1:]}, masks[1:]))
    torch.testing.assert_close(together[1:], alone, atol=2e-3, rtol=0)


def test_a_small_object_keeps_some_weight():
    masks = torch.zeros(1, 1, 33, 33, dtype=bool)
    masks[..., 3:5, 3:5] = True
    assert mask_weights(masks, (5, 5)).sum() > 0


def test_clips_of_five_or_live():
    assert method_for("danet").chunking.length == 5
    assert create_method(Choice("danet", weights=str(untrained("danet")), live=True), EXACT).chunking.lookahead == 0


@pytest.mark.parametrize("name", NAMES[1:])
def test_it_never_segments_without_weights(name):
    with pytest.raises(FewvosError, match=f"fewvos train {name}"):
        fewvos.Segmenter.fit(demo_examples(), method=name)


@pytest.mark.parametrize(("recipe", "stages"), [("authors", {"layer3"}), ("paper", {f"layer{n}" for n in range(4)})])
def test_online_learning_tunes_the_encoder_and_is_kept_in_the_fit(tmp_path, recipe, stages):
    settings = {"online_learning": True, "recipe": recipe, "online_rate": 3e-4, "online_steps": 6, "online_target": 1}
    method, plain = method_for("danet", **settings), method_for("danet")
    scores = []
    for each in (method, plain):
        each.fit(demo_examples())
        logits = each.segment_class(each.encode(Frame(0, 0, MAN.image)).maps, 0)
        masks = torch.from_numpy(Canvas(*logits.shape[-2:]).labels(MAN.labels))[None]
        scores.append(cross_entropy(logits[0], masks) + iou_loss(logits[0], masks))
    tuned = [key.split(".") for key in method.state() if ".encoder." in key]
    assert {parts[2] for parts in tuned} == stages and not any("bn" in parts[-2] for parts in tuned)
    assert scores[0] < scores[1]

    if recipe == "authors":
        fit = fewvos.Segmenter.fit(demo_examples(), method="danet", weights=untrained("danet"), settings=settings)
        fit.save(tmp_path / "man.fewvos")
        (first,), (again,) = (s.segment([MAN.image]) for s in (fit, fewvos.Segmenter.load(tmp_path / "man.fewvos")))
        assert first.presence == again.presence and np.array_equal(first.labels, again.labels)


def test_online_learning_is_skipped_when_the_examples_are_segmented_well_enough(monkeypatch):
    monkeypatch.setattr("fewvos.papers.methods.danet.online.mean_region_similarity", lambda logits, masks: 0.51)
    method = method_for("danet", online_learning=True)
    method.fit(demo_examples())
    assert not any("encoder" in key for key in method.state())
