"""The frames of a video's results where a correction would help most.

A correction teaches most where the mask is wrong, and it mends the frames that look like its own. So each frame gets
a doubt, and a suggestion is a doubtful frame with much doubt around it. No two go to the same stretch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.metrics import Mask, region_similarity
from fewvos.records import Labels
from fewvos.results.rows import Row

Series = NDArray[np.float64]  # one value for each frame


@dataclass(frozen=True)
class Suggestion:
    frame: int
    worth: float  # comparable between videos
    reason: str


@dataclass(frozen=True)
class SuggestionSettings:
    reach_seconds: float = 2.0  # about how long an object keeps its look
    reach_share: float = 1 / 6  # in a short clip, three corrections should divide it between them
    plain_doubt: float = 0.05  # even a mask that shows no sign of trouble misses about this share of J
    shape_gap: int = 2  # frames between masks that are compared: the next one is smoothed to be alike
    shape_samples: int = 200  # the most frames whose masks are read, so that a long video costs no more
    shape_side: int = 256  # pixels that are enough to compare two shapes


def suggest_frames(
    rows: Sequence[Row],
    labels_of: Callable[[Row], Labels],
    threshold: float,
    count: int = 3,
    settings: SuggestionSettings | None = None,
) -> list[Suggestion]:
    """Up to `count` frames that are not corrected yet, the best first."""
    settings = settings or SuggestionSettings()
    if not rows:
        return []
    duration = rows[-1].seconds - rows[0].seconds
    reach = max(1.0, len(rows) * min(settings.reach_share, settings.reach_seconds / (duration or 1)))
    signs = _presence_signs(rows, threshold, reach)
    signs["Mask changes shape"] = _shape_changes(rows, labels_of, settings)
    signs["Typical of this stretch"] = np.array([settings.plain_doubt * any(row.area.values()) for row in rows])
    doubt, places = np.sum(list(signs.values()), axis=0), np.arange(len(rows))
    for place in (place for place, row in enumerate(rows) if row.corrected):
        doubt *= 1 - _nearness(places - place, reach)
    kernel = _nearness(np.arange(-int(3 * reach), int(3 * reach) + 1), reach)
    suggestions = []
    for _ in range(count):
        worth = doubt * _filtered(doubt, kernel)
        if worth[place := int(worth.argmax())] < 1e-9:
            break
        reason = max(signs, key=lambda reason: signs[reason][place])
        suggestions.append(Suggestion(rows[place].index, float(worth[place]), reason))
        doubt *= 1 - _nearness(places - place, reach)
    return suggestions


def _nearness(distance: NDArray[np.integer], reach: float) -> Series:
    return np.exp(-0.5 * (distance / reach) ** 2)


def _filtered(values: Series, kernel: Series) -> Series:
    return np.asarray(cv2.filter2D(values[None], -1, kernel[None], borderType=cv2.BORDER_CONSTANT)[0], np.float64)


def _presence_signs(rows: Sequence[Row], threshold: float, reach: float) -> dict[str, Series]:
    """Signs of a miss or a false alarm, from 0 to 1 in each frame, for the class that shows them most."""
    presence = np.array([list(row.presence.values()) for row in rows]).T  # [classes, frames]
    found = np.array([list(row.area.values()) for row in rows]).T > 0
    window = np.ones(2 * round(reach) + 1)
    usually_found = np.array([_filtered(each.astype(np.float64), window) for each in found])
    usually_found /= _filtered(np.ones(len(rows)), window)
    room = np.where(presence >= threshold, 1 - threshold, threshold)
    borderline = (1 - np.abs(presence - threshold) / np.maximum(room, 1e-9)) ** 2 / 2  # on the threshold, a coin's toss
    signs = {
        "Unsure that it is there": borderline * found,
        "May have been missed": np.maximum(borderline, usually_found**2) * ~found,
        "Seen only briefly": (1 - usually_found) ** 2 * found,
    }
    return {reason: sign.max(axis=0) for reason, sign in signs.items()}


def _shape_changes(rows: Sequence[Row], labels_of: Callable[[Row], Labels], settings: SuggestionSettings) -> Series:
    """1 - J against the masks just before and after. A right mask moves; a wrong one also changes its shape."""

    @lru_cache(maxsize=2 * settings.shape_gap + 1)
    def small(place: int) -> Labels:
        labels = labels_of(rows[place])
        step = -(-max(labels.shape) // settings.shape_side)
        return labels[::step, ::step]

    def change(place: int) -> float:
        others = [other for other in (place - settings.shape_gap, place + settings.shape_gap) if 0 <= other < len(rows)]
        by_class = [
            [_difference(small(place) == label, small(other) == label) for other in others if rows[other].area[name]]
            for label, (name, area) in enumerate(rows[place].area.items(), 1)
            if area
        ]
        return max((float(np.mean(differences)) for differences in by_class if differences), default=0)

    marked = [place for place, row in enumerate(rows) if any(row.area.values())]
    changes = np.zeros(len(rows))
    if sampled := marked[:: -(-len(marked) // settings.shape_samples) or 1]:
        changes[marked] = np.interp(marked, sampled, [change(place) for place in sampled])
    return changes


def _difference(mask: Mask, other: Mask) -> float:
    """Of the masks as they lie, or with their centres together, whichever is less."""
    shift = np.round(_centre(mask) - _centre(other)).astype(int).tolist()
    return 1 - max(region_similarity(mask, other), region_similarity(mask, np.roll(other, shift, axis=(0, 1))))


def _centre(mask: Mask) -> Series:
    moments = cv2.moments(mask.view(np.uint8))
    return np.array([moments["m01"], moments["m10"]]) / max(moments["m00"], 1)
