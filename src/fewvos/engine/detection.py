"""Running the experts over a window: which one suits each frame, and the objects that it finds on which frames."""

from collections.abc import Mapping, Sequence
from functools import reduce

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.engine.calibration import probe
from fewvos.engine.flow import Flow, pixel_grid
from fewvos.engine.general import GeneralExpert, MemoryFrame
from fewvos.engine.keyframes import MEMORY, Window
from fewvos.engine.model import Model
from fewvos.engine.tracking import mask_iou, warped_along, weighted_mean
from fewvos.engine.types import Detections, EncodedFrame, SoftMasks, scaled


def familiarity(frame: EncodedFrame, window: Window, model: Model) -> float:
    return window.cache.get(
        frame, "margin", lambda: model.familiarity.margin(probe(model.backbones.dinov2, frame.image))
    )


def familiar_frames(window: Window, model: Model) -> list[bool]:
    """Whether each frame's shot resembles the examples, by its first frame and every 16th."""
    shots = np.cumsum([0, *(flow.cut for flow in window.forward)])
    probed = [
        n for n, frame in enumerate(window.frames) if not n or shots[n] > shots[n - 1] or not frame.index % MEMORY
    ]
    margins = list(window.each(lambda n: familiarity(window.frames[n], window, model), probed))
    means = np.bincount(shots[probed], margins) / np.bincount(shots[probed])
    return (means > model.routing.threshold)[shots].tolist()


def detect_on_key_frames(window: Window, expert: GeneralExpert) -> dict[int, Detections]:
    """By place in the window. More frames become key frames where a class comes or goes, or flow loses it."""

    def memory(frame: EncodedFrame) -> MemoryFrame:
        return window.cache.get(frame, "memory", lambda: expert.memorise(frame))

    def detect(n: int) -> Detections:
        frame = window.frames[n]
        own, others = memories.get(frame), [memories[other] for other in window.memory_frames(frame)]
        return window.cache.get(frame, "general", lambda: expert.detect(frame, own, others))

    def disagree(left: int, right: int) -> bool:
        first, last = detect(left), detect(right)
        low, high = np.sort([first.class_log_odds, last.class_log_odds], axis=0)
        likely = low > -1.3
        if (~likely & (high > 0)).any():
            return True
        if right - left < 4:  # this bounds the cost
            return False
        labels = [label for label in first.masks if likely[label - 1] and label in last.masks]
        warped = warped_along({label: first.masks[label] for label in labels}, window.forward[left:right])
        ious = [mask_iou({label: mask}, {label: last.masks[label]}) for label, mask in weighted_mean([warped]).items()]
        return sum(ious) < 0.5 * len(ious)

    due = window.memory_frames()
    memories = dict(zip(due, window.each(memory, due), strict=True))
    keys = window.key_frames(window.config.key_every)
    list(window.each(detect, keys))
    return {n: detect(n) for n in window.bisected(keys, disagree)}


def detect_on_every_frame(window: Window, places: Sequence[int], model: Model) -> dict[int, Detections]:
    """The decoder runs on every frame. DINOv2 and SAM cost more, so flow brings their results from the key frames."""
    specialist, keys = model.specialist(), window.key_frames(window.config.key_every)
    is_blended = model.routing.specialist_leads and bool(specialist.general_weights.any())

    def key_frame(n: int) -> tuple[list[Tensor], SoftMasks]:
        def compute() -> tuple[list[Tensor], SoftMasks]:
            features = specialist.semantic_features(window.frames[n].image)
            return features, model.general.masks_from(window.frames[n], features[0]) if is_blended else {}

        return window.cache.get(window.frames[n], "semantic", compute)

    def detect(n: int) -> Detections:
        frame, (sources, paths) = window.frames[n], zip(*window.sources(n, keys), strict=True)

        def compute() -> Detections:
            by_source, masks = zip(*map(key_frame, sources), strict=True)
            features = [_warped_mean(maps, paths) for maps in zip(*by_source, strict=True)]
            general = weighted_mean(map(warped_along, masks, paths)) if paths[0] else masks[0]
            return specialist.detect(specialist.probabilities(frame.image, features), general if is_blended else None)

        return window.cache.get(frame, ("specialist", *(window.frames[place].index for place in sources)), compute)

    list(window.each(key_frame, sorted({place for n in places for place, _ in window.sources(n, keys)})))
    return dict(zip(places, window.each(detect, places), strict=True))


def blended_with_specialist(window: Window, masks: Mapping[int, SoftMasks], model: Model) -> dict[int, SoftMasks]:
    """The general expert's masks, by place, averaged with the specialist's the more a frame is like the examples."""
    detections = detect_on_every_frame(window, list(masks), model)
    threshold = model.routing.threshold

    def blended(n: int) -> SoftMasks:
        margin, found = familiarity(window.frames[n], window, model), detections[n]
        weight = np.float32(np.interp(margin, (threshold, threshold + 0.12, threshold + 0.25), (0, 0.5, 0.6)))
        general = {key: scaled(mask, found.ids.shape) for key, mask in masks[n].items()}
        for label in (key for key in general if key > 0):
            mean = (1 - weight) * general[label] + weight * found.masks.get(label, 0)
            # What the specialist alone sees, apart from any object, has no score and no tracklet.
            parts = cv2.connectedComponents((mean > 0.4).view(np.uint8))[1]
            general[label] = mean * np.isin(parts, [0, *np.unique(parts[general[label] > 0.5])])
        return general

    return dict(zip(masks, window.each(blended, masks), strict=True))


def _warped_mean(maps: Sequence[Tensor], paths: Sequence[Sequence[Flow]]) -> Tensor:
    """Feature maps [rows, columns, D], each warped along its flows and weighted by their confidence."""
    if not paths[0]:
        return maps[0]
    total, weights = torch.zeros_like(maps[0]), torch.zeros(*maps[0].shape[:2], 1)
    for features, flows in zip(maps, paths, strict=True):
        height, width = flows[0].confidence.shape
        origins = reduce(lambda grid, flow: flow.warp(grid), flows, pixel_grid(height, width))
        grid = torch.from_numpy(scaled((2 * origins + 1) / np.array([width, height], np.float32) - 1, features.shape))
        warped = F.grid_sample(features.permute(2, 0, 1)[None], grid[None], padding_mode="border", align_corners=False)
        weight = torch.from_numpy(scaled(warped_along({}, flows).weight, features.shape) + 1e-6)[..., None]
        total += warped[0].permute(1, 2, 0) * weight
        weights += weight
    return total / weights
