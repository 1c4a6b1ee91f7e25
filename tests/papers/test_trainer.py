"""`fewvos train` from end to end, at a tiny size."""

import json
import socket

import papers_support as mini
import pytest
import torch
from support import demo_examples, fewvos_process
from torch.utils.data import default_collate

import fewvos
from fewvos.cli.app import run
from fewvos.papers.networks.checkpoints import load_checkpoint
from fewvos.papers.networks.dinov2_encoder import DINOV2
from fewvos.papers.networks.resnet import STANDARD_STEM_WEIGHTS, imagenet_weights
from fewvos.papers.training.data import open_training_data
from fewvos.papers.training.objectives import create_objective
from fewvos.papers.training.recipes import choose_recipe
from fewvos.papers.training.trainer import Machine, Trainer, training_runtime

TINY = {"backbone": STANDARD_STEM_WEIGHTS, "size": "17x25", "batch": 2, "frames": 1, "shots": 1, "steps": 2}


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    return mini.write_coco(tmp_path_factory.mktemp("coco"), (("cat", 10), ("fox", 2)))


def command(network, data, out, *more, **settings):
    chosen = (f"--set={name}={value}" for name, value in (TINY | settings).items())
    return ["train", network, str(data), "--out", str(out), "--device", "cpu", *chosen, *more]


def log_of(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def changed(tensors, suffix):
    start = imagenet_weights()
    return [
        name
        for name in start
        if name.endswith(suffix) and not torch.equal(tensors.get(f"encoder.{name}", start[name]), start[name])
    ]


def test_base_training_on_two_processes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    arguments = command("pspnet", mini.write_youtube_vis(tmp_path / "data"), tmp_path / "out", "--fold", "1", frames=2)
    ranks = [
        {"RANK": rank, "LOCAL_RANK": rank, "LOCAL_WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
        for rank in "01"
    ]
    processes = [fewvos_process(*arguments, env=group | rank) for rank in ranks]
    try:
        outputs = [process.communicate(timeout=300) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert "Training pspnet for 2 steps" in outputs[0][0] and not outputs[1][0]
    assert (tmp_path / "out" / "state" / "2" / "random_states_1.pkl").exists()
    assert {"cross_entropy_loss", "contrastive_loss"} <= log_of(tmp_path / "out")[0].keys()
    checkpoint = load_checkpoint(tmp_path / "out" / "best.safetensors", "pspnet")
    assert "person" not in checkpoint.classes and "layer1.0.conv1.weight" in changed(checkpoint.tensors, "weight")
    segmenter = fewvos.Segmenter.fit(demo_examples(), method="tti", weights=checkpoint.path)
    assert next(iter(segmenter.segment([demo_examples().examples[0].image]))).labels.any()


def test_a_resumed_run_equals_a_plain_one(photographs, tmp_path):
    data = open_training_data([photographs])
    recipe = choose_recipe("pmms", TINY | {"test_size": "same"}, videos=False, clips=1)  # it has dropout and momentum

    def trainer(name):
        return Trainer("pmms", data, recipe, tmp_path / name, Machine(training_runtime("cpu"), save_every=1))

    def stop(done, total):
        raise KeyboardInterrupt

    trainer("plain").train()
    with pytest.raises(KeyboardInterrupt):
        trainer("stopped").train(stop)
    steps = []
    trainer("stopped").train(lambda done, total: steps.append(done))
    plain, resumed = (load_checkpoint(tmp_path / name / "last.safetensors", "pmms") for name in ("plain", "stopped"))
    assert steps == [2] and all(torch.equal(tensor, resumed.tensors[name]) for name, tensor in plain.tensors.items())
    assert [state.name for state in (tmp_path / "stopped" / "state").iterdir()] == ["2"]
    assert not changed(plain.tensors, "bn1.weight") and changed(plain.tensors, "conv1.weight")
    scores = [row["validation_J"] for row in log_of(tmp_path / "plain") if "validation_J" in row]
    assert load_checkpoint(tmp_path / "plain" / "best.safetensors", "pmms").training["step"] == 1 + scores.index(
        max(scores)
    )


@pytest.mark.parametrize(("option", "drifts"), [("--recipe=authors", True), ("--cache-features", False)])
def test_meta_training_leaves_the_encoder_frozen(photographs, tmp_path, capsys, option, drifts):
    assert run(command("danet", photographs, tmp_path, option, "--leave-out", "fox", frames=2)) == 0
    checkpoint = load_checkpoint(tmp_path / "last.safetensors", "danet")
    assert checkpoint.classes == ("cat",) and not changed(checkpoint.tensors, "weight")
    assert bool(changed(checkpoint.tensors, "running_mean")) == drifts
    assert run(command("danet", photographs, tmp_path, option, "--leave-out", "fox", frames=3)) == 1
    assert "a run with another frames" in capsys.readouterr().err


@pytest.mark.parametrize(("network", "cached"), [("danet", True), ("prototype", False)])
def test_a_head_on_dinov2_trains_on_composites_and_segments(photographs, tmp_path, network, cached):
    settings = {"backbone": DINOV2, "size": "57x57", "test_size": "169x169", "composites": 3, "cache_features": cached}
    assert run(command(network, photographs, tmp_path, frames=2, **settings)) == 0
    checkpoint = load_checkpoint(tmp_path / "last.safetensors", network)
    assert torch.equal(checkpoint.tensors["encoder.adapter.weight"].squeeze(), torch.eye(384))
    assert checkpoint.tensors["support_value.weight"][1].any()  # it starts at 0
    segmenter = fewvos.Segmenter.fit(demo_examples(), method=network, weights=checkpoint.path)
    assert 0 < next(iter(segmenter.segment([demo_examples().examples[0].image]))).presence.popitem()[1] < 1


@pytest.mark.parametrize("network", ["pfenet", "ppnet"])
def test_cached_features_give_the_same_loss(photographs, network):
    data, losses = open_training_data([photographs]), []
    for cached in (False, True):
        chosen = TINY | {"cache_features": cached, "augmentation": "mirror", "encoder_statistics": "fixed"}
        recipe = choose_recipe(network, chosen, videos=False, clips=1)
        objective = create_objective(network, recipe, data.classes).eval()
        batch = default_collate([objective.samples(data, recipe)[number] for number in range(3)])
        with torch.no_grad():
            losses += [float(objective(batch)["episode"]) for _ in range(1 + cached)]
    assert losses == pytest.approx([losses[0]] * 3, rel=1e-3)


def test_base_validation_and_the_contrastive_options(photographs):
    chosen = TINY | {"contrastive_weight": 1, "contrastive_features": "stage3", "contrastive_pooling": 2}
    data, recipe = open_training_data([photographs]), choose_recipe("pspnet", chosen, videos=True, clips=1)
    objective = create_objective("pspnet", recipe, data.classes).eval().requires_grad_(False)
    assert 0 < objective(default_collate([objective.samples(data, recipe)[0]]))["contrastive"] < torch.tensor(4).log()
    batch = default_collate([objective.samples(data, recipe, validating=True)[0]])
    objective.network.classifier.bias[1] = 1000  # everything is a cat
    assert objective.validate([batch]) == pytest.approx(float((batch["labels"] == 1).float().mean()))


@pytest.mark.parametrize(
    ("network", "more", "message"),
    [
        ("danet", "--fold 1", "--leave-out instead"),
        ("danet", "--leave-out cat,fox", "No class is left"),
        ("pmms", "--cache-features", "cannot be cached"),
        ("pfenet", f"--set backbone={DINOV2}", "built on ResNet-50"),
        ("pspnet", "--set composites=5", "Drop the setting composites"),
        ("danet", "--set composites=5 --leave-out fox", "two base classes"),
        ("pspnet", "--set batch=1", "two pictures"),
        ("pmms", "--set rate=1e30 --set steps=3", "no longer a number"),
    ],
)
def test_mistakes(photographs, tmp_path, capsys, network, more, message):
    assert run(command(network, photographs, tmp_path, *more.split())) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "last.safetensors").exists()
