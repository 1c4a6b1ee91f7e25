"""Weights are pinned, and known by their content."""

import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file

from fewvos.backbones.weights import PINS, file_identity, model_file, pretrained_weights, stored_file, weights_identity
from fewvos.errors import FewvosError

DINOV2 = "facebook/dinov2-small"


def saved(folder, tensor):
    (folder / "dinov2-small").mkdir(parents=True, exist_ok=True)
    save_file({"weight": tensor}, folder / "dinov2-small/model.safetensors")
    return str(folder)


@pytest.mark.parametrize("name", [DINOV2, "facebook/sam2.1-hiera-tiny"])
def test_a_pin_names_the_file_that_is_fetched(name):
    path = model_file(name)
    assert path.parent.name == PINS[name].revision
    assert file_identity(path) == weights_identity(name)


def test_local_weights_are_known_by_content_not_by_place(tmp_path):
    first = weights_identity(DINOV2, saved(tmp_path / "a", torch.ones(3)))
    assert first == weights_identity(DINOV2, saved(tmp_path / "b", torch.ones(3))) != weights_identity(DINOV2)
    assert first != weights_identity(DINOV2, saved(tmp_path / "a", torch.ones(4)))
    assert pretrained_weights(DINOV2, str(tmp_path / "a"))["weight"].shape == (4,)


def test_a_missing_local_file_names_the_pinned_revision(tmp_path):
    assert stored_file(DINOV2, "config.json", folder=str(tmp_path)) is None
    with pytest.raises(FewvosError, match=f"config.json is missing.*{PINS[DINOV2].revision}"):
        model_file(DINOV2, "config.json", folder=str(tmp_path))


def test_a_failed_download_says_where_to_put_the_file(monkeypatch):
    def offline(name, filename, revision):
        assert revision == PINS[DINOV2].revision
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(FewvosError, match=r"ConnectionError.*FOLDER.dinov2-small.vocabulary\.txt"):
        model_file(DINOV2, "vocabulary.txt")
