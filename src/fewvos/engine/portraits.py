"""An object alone on grey, as DINOv2 sums it up. That tells kinds apart better than its patches in a scene do."""

import itertools
import math

import cv2
import numpy as np
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.dinov2 import PATCH, Dinov2
from fewvos.backbones.resizing import grid_for, resized
from fewvos.engine.moments import WORKING_PIXELS
from fewvos.engine.planes import Plane, scaled
from fewvos.engine.regions import Box, find_regions
from fewvos.engine.workers import workers
from fewvos.media.labels import values_in
from fewvos.records import Example, ExampleSet, Picture

SIDE = 14 * PATCH
GREY = 128
HALO = 9  # pixels of the portrait that are kept around the mask, which may have cut a thin part off
MOST_EXAMPLES = 12  # of a class that are portrayed
MINOR = 0.2  # a region under this share of the largest gets no portrait


def portraits_of(backbone: Dinov2, picture: Picture, plane: Plane, most: int) -> list[Tensor]:
    """A unit vector [D] for each of the plane's largest regions."""
    masks = [region.support & (plane > 0.5) for region in find_regions({1: plane}, most)]
    masks = [mask for mask in masks if mask.sum() > MINOR * masks[0].sum()]
    return [F.normalize(backbone.summary(_alone(picture, mask)), dim=0).cpu() for mask in masks]


def portraits_by_class(examples: ExampleSet, backbone: Dinov2) -> dict[int, list[Tensor]]:
    """Of the largest object in each example. A class with only one example has no use for them."""

    def portray(example: Example, label: int) -> list[Tensor]:
        shape = grid_for(example.labels.shape[0], example.labels.shape[1], WORKING_PIXELS)
        plane = scaled((example.labels == label).astype(np.float32), shape, cv2.INTER_AREA)
        return portraits_of(backbone, example.image, plane, most=1)

    portraits, each = {}, workers(backbone.runtime.device).map
    labels = [values_in(example.labels) for example in examples.examples]
    for label in range(1, len(examples.classes) + 1):
        shown = [example for example, values in zip(examples.examples, labels, strict=True) if label in values]
        drawn = shown[:: math.ceil(len(shown) / MOST_EXAMPLES)] if len(shown) > 1 else []
        portraits[label] = list(itertools.chain(*each(portray, drawn, itertools.repeat(label))))
    return portraits


def _alone(picture: Picture, mask: np.ndarray) -> Picture:
    box = Box.around(mask).squarer().with_margin(*mask.shape)
    part = resized(picture[box.rescaled(mask.shape, picture.shape).slices], SIDE, SIDE)
    shown = cv2.dilate(scaled(mask[box.slices].astype(np.float32), (SIDE, SIDE)), np.ones((HALO, HALO)))
    return (GREY + (part - np.float32(GREY)) * cv2.blur(shown, (HALO, HALO))[..., None]).astype(np.uint8)
