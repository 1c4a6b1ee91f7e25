import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from fewvos.backbones import siglip
from fewvos.backbones.cutouts import GREY, SIDE, cut_out
from fewvos.backbones.runtime import Runtime
from fewvos.errors import FewvosError
from fewvos.records import Box

EXACT = Runtime.choose("cpu", "float32")


@torch.no_grad()
def test_the_towers_equal_those_of_transformers():
    picture = np.random.default_rng(0).integers(0, 256, (16, 16, 3), dtype=np.uint8).repeat(14, 0).repeat(14, 1)
    phrases = ["a photo of a dog.", "größe 猫 " * 40]
    inputs = transformers.AutoTokenizer.from_pretrained(siglip.SIGLIP)(
        phrases, padding="max_length", truncation=True, max_length=siglip.TEXT_LENGTH, return_tensors="pt"
    )
    pixels = torch.from_numpy(picture).permute(2, 0, 1)[None] / 127.5 - 1
    expected = transformers.SiglipModel.from_pretrained(siglip.SIGLIP)(inputs["input_ids"], pixels)

    # Not through the cache, which would keep these float32 copies for the rest of the suite.
    image, text = siglip.load_image_tower.__wrapped__(EXACT), siglip.load_text_tower.__wrapped__(EXACT)
    torch.testing.assert_close(image(picture), expected.image_embeds[0], atol=1e-4, rtol=0)
    torch.testing.assert_close(text([phrases[0].upper(), phrases[1]]), expected.text_embeds, atol=1e-4, rtol=0)
    assert siglip.load_image_tower(Runtime.choose())(picture) @ expected.image_embeds[0] > 0.995


def test_a_download_is_announced_before_it_starts(monkeypatch, caplog):
    def unreachable(*arguments, **options):
        raise FewvosError("no network")

    monkeypatch.setattr(siglip, "stored_file", lambda name: None)
    monkeypatch.setattr(siglip, "model_file", unreachable)
    with pytest.raises(FewvosError):
        siglip.load_image_tower.__wrapped__(EXACT)
    assert "1.5 GB" in caplog.text


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 119), st.integers(0, 79), st.integers(1, 120), st.integers(1, 80))
def test_a_cut_out_is_the_same_from_a_mask_in_its_box(left, top, width, height):
    picture = np.random.default_rng(0).integers(0, 100, (80, 120, 3), dtype=np.uint8)
    box, mask = Box(left, top, min(left + width, 120), min(top + height, 80)), np.zeros((80, 120), bool)
    mask[box.slices] = True
    whole = cut_out(picture, mask)
    assert whole.shape == (SIDE, SIDE, 3)
    assert (whole < 100).any()
    assert np.abs(whole.astype(int) - cut_out(picture, mask[box.slices], box)).max() <= 3


def test_a_cut_out_hides_the_surroundings_and_takes_a_smaller_mask():
    picture, mask = np.zeros((400, 400, 3), np.uint8), np.zeros((100, 100), bool)
    picture[100:300, 100:300], mask[25:75, 25:75] = 255, True
    shown = cut_out(picture, mask)
    assert (shown[:8] == GREY).all()
    assert (shown[30:-30, 30:-30] == 255).all()
