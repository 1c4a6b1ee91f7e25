"""Within one window of frames: objects linked into tracklets, and masks smoothed along the flow.

The tracks of a whole video are linked later, by the one ordered reader of the chunks (`fewvos.tracking`).
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from fewvos.engine.flow import Flow
from fewvos.engine.types import Detections, IdMap, SoftMask, SoftMasks, scaled


def warped_ids(ids: IdMap, flows: Sequence[Flow]) -> IdMap:
    for flow in flows:
        ids = ids if flow.cut else flow.warp(ids, cv2.INTER_NEAREST)
    return ids


def associate(earlier: Detections, later: Detections, flows: Sequence[Flow]) -> np.ndarray:
    """[2, N]: for each later object, the earlier one that it continues, and the one that it was a part of, or -1."""
    matches, wholes = links = np.full((2, len(later.labels)), -1)
    if not len(earlier.labels) or not len(later.labels):
        return links
    shape = flows[0].confidence.shape
    before = warped_ids(scaled(earlier.ids, shape, cv2.INTER_NEAREST), flows).astype(np.int64)
    after = scaled(later.ids, shape, cv2.INTER_NEAREST)
    both = (before > 0) & (after > 0)
    pairs, shared = np.unique(before[both] << 16 | after[both], return_counts=True)
    first, second = pairs >> 16, pairs & 0xFFFF
    inside = (shared > 0.6 * np.bincount(after.ravel())[second]) & (
        earlier.labels[first - 1] == later.labels[second - 1]
    )
    wholes[second[inside] - 1] = first[inside] - 1
    iou = shared / (np.bincount(before.ravel())[first] + np.bincount(after.ravel())[second] - shared)
    if earlier.embeddings.size:  # flow drags an object's place onto whatever passes in front of it
        iou *= ((earlier.embeddings[first - 1] * later.embeddings[second - 1]).sum(1).clip(0) / 0.85).clip(0, 1) ** 4
    taken = set()
    for pair in np.argsort(-iou, kind="stable")[: np.count_nonzero(iou > 0.25)]:
        source, target = first[pair] - 1, second[pair] - 1
        if source not in taken and matches[target] < 0 and earlier.labels[source] == later.labels[target]:
            matches[target] = source
            taken.add(source)
    return links


def number_tracklets(links: Sequence[np.ndarray], log_odds: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each frame's `associate` with the frame before, to the tracklet of each of its objects, numbered from 1.

    A likely part that breaks off an object for only a frame or two, as a head from its body, stays in its tracklet.
    """
    numbers, parents = [np.zeros(0, np.intp)], [0]
    for (matches, wholes), own_odds in zip(links, log_odds, strict=True):
        new, before = matches < 0, np.append(numbers[-1], 0)
        own = before[matches]
        own[new] = len(parents) + np.arange(new.sum())
        parents += (before[wholes] * (own_odds > 0))[new].tolist()
        numbers.append(own)
    lengths, joined = np.bincount(np.concatenate(numbers), minlength=len(parents)), np.arange(len(parents))
    for number, parent in enumerate(parents):
        if parent and lengths[number] <= 2 < lengths[parent] and number not in numbers[-1]:
            joined[number] = joined[parent]
    return [joined[own] for own in numbers[1:]]


class WeightedMasks(NamedTuple):
    masks: SoftMasks  # each already multiplied by the weight
    weight: SoftMask

    @classmethod
    def of(cls, masks: SoftMasks, shape: tuple[int, ...]) -> "WeightedMasks":
        return cls(masks, np.ones(shape[:2], np.float32))

    def plus(self, other: "WeightedMasks") -> "WeightedMasks":
        masks = self.masks | other.masks
        masks |= {label: self.masks[label] + other.masks[label] for label in self.masks.keys() & other.masks}
        return WeightedMasks(masks, self.weight + other.weight)

    def warped(self, flow: Flow) -> "WeightedMasks":
        result = WeightedMasks({label: flow.warp(mask) for label, mask in self.masks.items()}, flow.warp(self.weight))
        for mask in (*result.masks.values(), result.weight):
            mask *= flow.confidence
        return result


def weighted_mean(terms: Iterable[WeightedMasks | None]) -> SoftMasks:
    masks, weight = reduce(WeightedMasks.plus, filter(None, terms))
    scale = np.reciprocal(weight.clip(1e-30))
    return {label: mask * scale for label, mask in masks.items()}


def mask_iou(masks: SoftMasks, others: SoftMasks) -> float:
    """The least IoU of any accepted class; 1 if there is none."""
    ious = [1.0]
    for label in {key for key in (*masks, *others) if key > 0}:
        ours, theirs = (each[label] > 0.5 if label in each else np.False_ for each in (masks, others))
        ious.append((np.count_nonzero(ours & theirs) + 1) / (np.count_nonzero(ours | theirs) + 1))
    return min(ious)


def warped_along(masks: SoftMasks, flows: Sequence[Flow]) -> WeightedMasks:
    return reduce(WeightedMasks.warped, flows, WeightedMasks.of(masks, flows[0].confidence.shape))


def running_sums(masks: Sequence[SoftMasks | None], flows: Sequence[Flow]) -> Iterator[WeightedMasks | None]:
    """For each frame, the masks of the frames before it in its shot, warped to it. `flows[n]` leads from frame n on."""
    total: WeightedMasks | None = None
    yield total
    for own, flow in zip(masks, flows, strict=False):
        if own is not None:
            term = WeightedMasks.of(own, flow.confidence.shape)
            total = term.plus(total) if total else term
        total = total.warped(flow) if total and not flow.cut else None
        yield total
