"""The engine's steps for one window of frames, in order. docs/engine.md explains them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from fewvos.engine.detection import (
    blended_with_specialist,
    detect_on_every_frame,
    detect_on_key_frames,
    familiar_frames,
)
from fewvos.engine.interpolation import interpolated_masks
from fewvos.engine.keyframes import Window
from fewvos.engine.model import Model
from fewvos.engine.rendering import render
from fewvos.engine.scoring import SIMILARITY_TEMPERATURE, sigmoid
from fewvos.engine.tracklets import Tracklets
from fewvos.engine.types import EncodedFrame, SoftMasks
from fewvos.records import Estimate


def segment(window: Window, wanted: Sequence[EncodedFrame], model: Model) -> dict[EncodedFrame, Estimate]:
    estimates: dict[EncodedFrame, Estimate] = {}
    familiar = familiar_frames(window, model)
    for is_familiar, run in groupby(range(len(window.frames)), familiar.__getitem__):
        part = window.part(list(run))
        if not (places := [n for n, frame in enumerate(part.frames) if frame in wanted]):
            continue
        if is_familiar and model.routing.specialist_leads:
            detections = detect_on_every_frame(part, range(len(part.frames)), model)
            tracklets = Tracklets.link(part, detections, model.name_check)
            masks = {n: tracklets.masks_at(n) for n in places}
        else:
            detections = detect_on_key_frames(part, model.general)
            tracklets = Tracklets.link(part, detections, model.name_check).softened(SIMILARITY_TEMPERATURE)
            masks = interpolated_masks(part, places, tracklets, model.general)
            if is_familiar:
                masks = blended_with_specialist(part, masks, model)
        estimates.update(_rendered(part, masks, tracklets))
    return estimates


def _rendered(
    window: Window, masks: Mapping[int, SoftMasks], tracklets: Tracklets
) -> Iterator[tuple[EncodedFrame, Estimate]]:
    def estimate(n: int) -> tuple[EncodedFrame, Estimate]:
        frame, flow = window.frames[n], window.forward[n - 1] if n else None
        labels, objects = render(
            masks[n], tracklets.ids_at(n, window), tracklets.keys, tracklets.scores, frame.shape, flow
        )
        nearest = tracklets.detections[window.sources(n, list(tracklets.detections))[0][0]]
        presence = dict(enumerate(np.minimum(sigmoid(nearest.class_log_odds), window.config.min_score).tolist(), 1))
        presence |= {each.label: each.score for each in sorted(objects, key=lambda each: each.score)}
        return frame, Estimate(labels, tuple(presence.values()), objects, cut=window.cuts[n])

    return window.each(estimate, masks)
