import math

import pytest
import torch

from fewvos.papers import losses

LOGITS = torch.tensor([[[0.0, math.log(3), 50.0]]])  # probabilities 1/2, 3/4 and 1
MASKS = torch.tensor([[[1, 0, 255]]], dtype=torch.uint8)


def test_binary_losses_by_hand():
    assert losses.cross_entropy(LOGITS, MASKS) == pytest.approx(-(math.log(0.5) + math.log(0.25)) / 2)
    expected = -(math.log(0.501) + 0.1 * math.log(0.251)) / 2
    assert losses.offset_cross_entropy(LOGITS, MASKS, 0.1) == pytest.approx(expected)
    assert losses.iou_loss(LOGITS, MASKS) == pytest.approx(1 - 0.5 / 1.75)


@pytest.mark.parametrize("loss", [losses.cross_entropy, losses.offset_cross_entropy, losses.iou_loss])
@pytest.mark.parametrize("label", [0, 255])
def test_an_empty_union_gives_no_nan(loss, label):
    logits = torch.full((1, 2, 2), -200.0, requires_grad=True)
    value = loss(logits, torch.full((1, 2, 2), label, dtype=torch.uint8))
    value.backward()
    assert value.isfinite() and logits.grad.isfinite().all()


def test_smoothing_leaves_nine_tenths_on_the_true_class():
    p = torch.tensor([0.7, 0.2, 0.1])
    logits = p.log().view(1, 3, 1, 1).expand(1, 3, 1, 2)
    found = losses.smoothed_cross_entropy(logits, torch.tensor([[[1, 255]]]), 0.1)
    assert found == pytest.approx(float(-torch.tensor([0.05, 0.9, 0.05]) @ p.log()))


def test_contrastive_loss_wants_one_match_for_each_place_wherever_it_is():
    distinct = torch.eye(4).view(1, 4, 2, 2)
    assert losses.dense_contrastive_loss(3 * distinct, distinct.flip(3), 0.2) == pytest.approx(
        math.log(1 + 3 * math.exp(-5)), abs=1e-6
    )
    assert losses.dense_contrastive_loss(*torch.ones(2, 1, 4, 2, 2), 0.2) == pytest.approx(math.log(4))
