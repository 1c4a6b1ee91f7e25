"""Splitting each class's mask into its objects. Objects that touch come out as one."""

from collections.abc import Mapping

import cv2

from fewvos.formats.writing import Instance
from fewvos.records import Labels


def split(labels: Labels, scores: Mapping[int, float]) -> list[Instance]:
    """The connected parts of each label in `scores`, which gives its presence."""
    instances = []
    for label, score in scores.items():
        mask = (labels == label).view("uint8")
        left, top, width, height = cv2.boundingRect(mask)
        if not width:
            continue
        _, parts, stats, _ = cv2.connectedComponentsWithStats(
            mask[top : top + height, left : left + width], connectivity=8
        )
        for part, (x, y, across, down, area) in enumerate(stats[1:].tolist(), start=1):
            instances.append(
                Instance(label, left + x, top + y, parts[y : y + down, x : x + across] == part, area, score)
            )
    return instances
