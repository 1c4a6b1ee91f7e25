"""Our inference code computes what the transformers library computes from the same weights."""

import numpy as np
import pytest
import torch
import transformers

from fewvos.backbones.dinov2 import load_dinov2
from fewvos.backbones.layers import attend, standardised
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam import SAM, load_sam
from fewvos.backbones.sam_decoder import PointLabel

EXACT = Runtime.choose("cpu", "float32")


def blotches(height, width):
    coarse = np.random.default_rng(0).integers(0, 256, (1, height // 14 + 1, width // 14 + 1, 3), dtype=np.uint8)
    return torch.from_numpy(coarse.repeat(14, 1).repeat(14, 2)[:, :height, :width].copy())


@torch.no_grad()
def test_dinov2():
    pictures = blotches(140, 252)
    theirs = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small")
    tokens = theirs(standardised(pictures, EXACT).permute(0, 3, 1, 2)).last_hidden_state
    expected = tokens[:, 1:]
    torch.testing.assert_close(load_dinov2(EXACT).cls_token(pictures[0].numpy()), tokens[0, 0], atol=2e-3, rtol=0)
    torch.testing.assert_close(load_dinov2(EXACT)(pictures).flatten(1, 2), expected, atol=2e-3, rtol=0)
    fastest = load_dinov2(Runtime.choose())(pictures).flatten(1, 2).cpu()
    assert torch.cosine_similarity(fastest, expected, -1).mean() > 0.995


@torch.no_grad()
def test_sam():
    side, pictures = 1024, blotches(1024, 1024)
    theirs = transformers.Sam2Model.from_pretrained(SAM)
    point = torch.tensor([[[90.0, 140.0]]])
    expected = theirs(standardised(pictures, EXACT).permute(0, 3, 1, 2), point[None], torch.ones(1, 1, 1).long())

    sam = load_sam(EXACT)
    points = torch.cat([(point + 0.5) / side, torch.zeros(1, 1, 2)], 1)
    logits, quality = sam.decoder(
        sam.encoder(pictures), points, torch.tensor([[PointLabel.FOREGROUND, PointLabel.PADDING]])
    )
    torch.testing.assert_close(logits[:, 1:], expected.pred_masks[0], atol=5e-3, rtol=0)
    torch.testing.assert_close(quality[:, 1:], expected.iou_scores[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("batch", "queries", "keys"), [(1, 600, 600), (70, 16, 64), (3, 1, 5)])
def test_attention_equals_the_fused_kernel(batch, queries, keys):
    generator = torch.Generator().manual_seed(0)
    parts = [torch.randn(batch, length, 4, 32, generator=generator) for length in (queries, keys, keys)]
    expected = torch.nn.functional.scaled_dot_product_attention(*(part.transpose(1, 2) for part in parts))
    torch.testing.assert_close(attend(*parts), expected.transpose(1, 2).flatten(2), atol=1e-5, rtol=0)
