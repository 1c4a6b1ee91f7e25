"""The general expert's masks between key frames: warped along the flow, refined by SAM, and smoothed in time."""

from collections.abc import Sequence
from functools import partial

import cv2

from fewvos.engine.flow import Flow
from fewvos.engine.general import GeneralExpert
from fewvos.engine.keyframes import Window
from fewvos.engine.tracking import WeightedMasks, mask_iou, running_sums, warped_along, weighted_mean
from fewvos.engine.tracklets import Tracklets
from fewvos.engine.types import SoftMasks


def interpolated_masks(
    window: Window, wanted: Sequence[int], tracklets: Tracklets, expert: GeneralExpert
) -> dict[int, SoftMasks]:
    """By place in the window."""
    keys = sorted(tracklets.detections)
    outlined = {n: tracklets.masks_at(n) for n in keys}

    def follow(gap: list[int]) -> dict[int, SoftMasks]:
        ends = [place for place, _ in window.sources(gap[0], keys)]
        known = {place: outlined[place] for place in ends}
        inputs = [(tracklets.detections[place], tracklets.keys[tracklets.numbers[place]].tobytes()) for place in ends]
        for n in gap:
            sources = window.sources(n, list(known))
            frame, warped = window.frames[n], [warped_along(known[place], flows) for place, flows in sources]
            # Where flow brings the same mask from both sides, SAM has nothing to add.
            if len(warped) == 1 or mask_iou(*(weighted_mean([each]) for each in warped)) < window.config.flow_agreement:
                outline = partial(expert.follow, frame, weighted_mean(warped))
                known[n] = window.cache.get(frame, ("followed", *inputs), outline)
        return known

    for followed in list(window.each(follow, filter(None, window.gaps(keys)))):
        outlined.update(followed)

    def sweep(places: range, flows: Sequence[Flow]) -> dict[int, WeightedMasks | None]:
        sums = zip(places, running_sums([outlined.get(n) for n in places], flows), strict=True)
        return {n: total for n, total in sums if n in wanted}

    sides = list(window.each(sweep, *zip(*window.sweeps(wanted), strict=True)))

    def smoothed(n: int) -> SoftMasks:
        terms = [WeightedMasks.of(outlined[n], window.frames[n].small.shape)] if n in outlined else []
        neighbours = [side[n] for side in sides if window.config.steady or not terms]
        return {key: cv2.medianBlur(mask, 3) for key, mask in weighted_mean([*terms, *neighbours]).items()}  # type: ignore[misc]

    return dict(zip(wanted, window.each(smoothed, wanted), strict=True))
