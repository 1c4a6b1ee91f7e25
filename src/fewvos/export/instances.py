"""Splitting each class's mask into its objects. Objects that touch come out as one."""

from collections.abc import Mapping

import cv2
import numpy as np

from fewvos.export.writers.base import Instance
from fewvos.records import Labels


def split(labels: Labels, scores: Mapping[int, float]) -> list[Instance]:
    """The connected parts of each label in `scores`, which gives its presence."""
    instances = []
    for label, score in scores.items():
        whole = labels == label
        left, top, width, height = cv2.boundingRect(whole.view(np.uint8))
        if not width:
            continue
        mask = whole[top : top + height, left : left + width]
        # Borders give the boxes several times sooner than OpenCV's statistics of components do.
        borders, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        outer = [borders[place] for place in np.flatnonzero(tree[0, :, 3] < 0).tolist()]
        parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[1] if len(outer) > 1 else mask
        for border in reversed(outer):
            x, y, across, down = cv2.boundingRect(border)
            crop = parts[y : y + down, x : x + across] == parts[border[0, 0, 1], border[0, 0, 0]]
            instances.append(Instance(label, left + x, top + y, crop, int(np.count_nonzero(crop)), score))
    return instances
