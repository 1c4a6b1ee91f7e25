import cv2
import numpy as np
import pytest
from support import SHARED, demo_examples, needs_shared

from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam import boxes_to_masks, load_sam
from fewvos.media.images import read_picture


def test_a_mask_stays_within_its_box():
    (example,) = demo_examples().examples
    (mask,) = boxes_to_masks(load_sam(Runtime.choose()), example.image, np.float32([[30, 14, 140, 120]]))
    assert mask.sum() == mask[14:120, 30:140].sum() > 1000


@needs_shared
@pytest.mark.parametrize(
    ("name", "box"), [("000000000034.jpg", [1, 20, 442, 399]), ("000000499104.jpg", [1, 0, 495, 590])]
)
def test_a_box_that_nearly_fills_the_picture_gives_a_solid_mask(name, box):
    picture = read_picture(SHARED / "bench/coco/images" / name)
    (mask,) = boxes_to_masks(load_sam(Runtime.choose()), picture, np.float32([box]))
    assert mask.mean() > 0.25
    assert len(cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]) < 10
