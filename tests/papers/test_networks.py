"""The canvas, ResNet-50 and checkpoints."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from papers_support import EXACT, authors_tensors, labelled_frames, untrained
from safetensors.torch import save_file

from fewvos.errors import FewvosError
from fewvos.papers.methods.danet.network import FullAttentionNetwork
from fewvos.papers.networks.canvas import Canvas
from fewvos.papers.networks.checkpoints import METADATA_KEY, Checkpoint, load_checkpoint, save_checkpoint
from fewvos.papers.networks.layers import for_inference, network_input
from fewvos.papers.networks.pspnet import PSPNet
from fewvos.papers.networks.resnet import DEEP_STEM_WEIGHTS, ResNet50, imagenet_weights, stem_of


def test_the_papers_canvases():
    assert Canvas.parse("241x425").box(720, 1280) == (slice(1, 240), slice(0, 425))
    assert Canvas.parse("417").box(375, 500) == (slice(0, 312), slice(0, 416))
    ones = np.ones((90, 60), np.uint8)
    assert set(np.unique(Canvas.parse("33x49").labels(ones))) == {0, 1}
    assert set(np.unique(Canvas.parse("49").labels(ones))) == {1, 255}


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 5000), st.integers(1, 5000), st.sampled_from(["241x425", "417", "33x49"]))
def test_a_picture_that_was_fitted_stays_as_it_is(height, width, size):
    canvas = Canvas.parse(size)
    rows, columns = box = canvas.box(height, width)
    assert 0 <= rows.start < rows.stop <= canvas.height and 0 <= columns.start < columns.stop <= canvas.width
    assert canvas.box(rows.stop - rows.start, columns.stop - columns.start) == box


@pytest.mark.parametrize("size", ["240x425", "9", "241x", "big", "99993"])
def test_bad_sizes(size):
    with pytest.raises(FewvosError, match="8n"):
        Canvas.parse(size)


def test_resnet_equals_the_one_in_transformers_at_its_stride():
    """Up to stage 2 they are the same network. Folding the norms must change nothing."""
    from transformers import ResNetConfig, ResNetModel

    ours = ResNet50("standard", 2).eval()
    ours.load_pretrained(imagenet_weights())
    theirs = ResNetModel(ResNetConfig(depths=[3, 4], hidden_sizes=[256, 512])).eval()
    for mine, other in zip(
        ours.layer1 + ours.layer2, [b for s in theirs.encoder.stages for b in s.layers], strict=True
    ):
        parts = [*list(mine.children())[:6], mine.downsample]
        values = [tensor for part in (parts[-1], *parts[:-1]) for tensor in part.state_dict().values()]
        other.load_state_dict(dict(zip(other.state_dict(), values, strict=True)))
    theirs.embedder.load_state_dict(
        dict(zip(theirs.embedder.state_dict(), ours.layer0.state_dict().values(), strict=True))
    )
    pictures = network_input([labelled_frames(0)[0][0]], EXACT)
    with torch.no_grad():
        expected = theirs(pictures).last_hidden_state
    torch.testing.assert_close(for_inference(ours, EXACT)({0: pictures})[2], expected, atol=2e-3, rtol=1e-3)


def test_a_deep_stem_in_timms_layout(tmp_path):
    tensors = {name.removeprefix("encoder."): t for name, t in authors_tensors("danet").items() if "encoder" in name}
    (tmp_path / "resnet50s.gluon_in1k").mkdir()
    renamed = {name.replace("layer0.7", "bn1").replace("layer0", "conv1"): t for name, t in tensors.items()}
    save_file(renamed, tmp_path / "resnet50s.gluon_in1k" / "model.safetensors")
    loaded = imagenet_weights(DEEP_STEM_WEIGHTS, str(tmp_path))
    network = ResNet50(stem_of(loaded), 3)
    network.load_pretrained(loaded)
    assert all(torch.equal(tensor, tensors[name]) for name, tensor in network.state_dict().items())


def test_pspnet_has_the_published_size():
    with torch.device("meta"):
        assert sum(p.numel() for p in PSPNet("deep", [""] * 30).parameters()) == 46_721_503


def test_a_checkpoint_comes_back(tmp_path):
    saved = Checkpoint("danet", {"w": torch.arange(6.0).view(2, 3).T}, "33x49", ("猫", "b"), {"step": 3})
    save_checkpoint(tmp_path / "a.safetensors", saved)
    found = load_checkpoint(tmp_path / "a.safetensors", "danet")
    assert (found.size, found.classes, found.training) == (saved.size, saved.classes, saved.training)
    assert torch.equal(found.tensors["w"], saved.tensors["w"])
    assert [file.name for file in tmp_path.iterdir()] == ["a.safetensors"]


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_loading_runs_no_code(tmp_path):
    torch.save({"state_dict": {}, "extra": MakesAFolder(tmp_path / "ran")}, tmp_path / "a.pth")
    with pytest.raises(FewvosError, match="running its code"):
        load_checkpoint(tmp_path / "a.pth", "danet")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.safetensors", lambda path: None, "is not a file"),
        ("a.safetensors", lambda path: path.write_bytes(b"junk"), "damaged"),
        ("a.safetensors", lambda path: save_file({"w": torch.ones(1)}, path), "not written by"),
        ("a.safetensors", lambda path: save_file({}, path, {METADATA_KEY: json.dumps({"version": 9})}), "newer"),
        ("a.safetensors", lambda path: save_checkpoint(path, Checkpoint("pmms", {}, "33", ())), "pmms, not danet"),
        ("a.pth", lambda path: path.write_text("junk"), "damaged"),
        ("a.pth", lambda path: torch.save({"state_dict": {"w": torch.ones(1)}}, path), "neither"),
    ],
)
def test_bad_checkpoints(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(FewvosError, match=message):
        load_checkpoint(tmp_path / name, "danet")


@pytest.mark.parametrize(("bias", "message"), [(torch.ones(2), "lacks"), (torch.tensor([torch.nan]), "NaN")])
def test_unusable_tensors(bias, message):
    whole = load_checkpoint(untrained("fan"), "fan")
    with pytest.raises(FewvosError, match=message):
        replace(whole, tensors={**whole.tensors, "decoder.output.bias": bias}).build(FullAttentionNetwork)
