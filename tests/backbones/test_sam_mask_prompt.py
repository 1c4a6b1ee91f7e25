import numpy as np
import pytest
import torch

from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam import SAM, load_sam


def test_the_mask_prompt_is_what_the_transformers_library_computes():
    theirs = pytest.importorskip("transformers").Sam2Model.from_pretrained(SAM).prompt_encoder
    logits = np.random.default_rng(0).normal(0, 5, (24, 40)).astype(np.float32)
    with torch.no_grad():
        expected = theirs.mask_embed(torch.from_numpy(logits)[None, None])[0].permute(1, 2, 0)
        expected -= theirs.no_mask_embed.weight
    torch.testing.assert_close(
        load_sam(Runtime.choose("cpu", "float32")).mask_prompt(logits), expected, atol=1e-4, rtol=0
    )
