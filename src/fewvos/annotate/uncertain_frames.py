"""The frames of a video's results where a correction would help most.

A correction teaches most where the mask is wrong, and it mends the frames that look like its own. So each frame gets
an uncertainty, and a suggestion is an uncertain frame with much uncertainty around it. No two go to the same stretch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.metrics import region_similarity
from fewvos.records import Labels, Mask
from fewvos.results.rows import Row

Series = NDArray[np.float64]  # one value for each frame


@dataclass(frozen=True)
class Suggestion:
    frame: int
    worth: float  # comparable between videos
    reason: str


@dataclass(frozen=True)
class SuggestionSettings:
    sigma_seconds: float = 2.0  # about how long an object keeps its look
    max_sigma_share: float = 1 / 6  # in a short clip, three corrections should divide it between them
    base_uncertainty: float = 0.05  # even a mask that shows no cue of trouble misses about this share of J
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
    sigma = max(1.0, len(rows) * min(settings.max_sigma_share, settings.sigma_seconds / (duration or 1)))
    cues = _presence_cues(rows, threshold, sigma)
    cues["Mask changes shape"] = _shape_changes(rows, labels_of, settings)
    cues["Typical of this stretch"] = np.array([settings.base_uncertainty * any(row.area.values()) for row in rows])
    uncertainty, places = np.sum(list(cues.values()), axis=0), np.arange(len(rows))
    for place in (place for place, row in enumerate(rows) if row.corrected):
        uncertainty *= 1 - _gaussian(places - place, sigma)
    kernel = _gaussian(np.arange(-int(3 * sigma), int(3 * sigma) + 1), sigma)
    suggestions = []
    for _ in range(count):
        worth = uncertainty * _filtered(uncertainty, kernel)
        if worth[place := int(worth.argmax())] < 1e-9:
            break
        reason = max(cues, key=lambda reason: cues[reason][place])
        suggestions.append(Suggestion(rows[place].index, float(worth[place]), reason))
        uncertainty *= 1 - _gaussian(places - place, sigma)
    return suggestions


def _gaussian(distance: NDArray[np.integer], sigma: float) -> Series:
    return np.exp(-0.5 * (distance / sigma) ** 2)


def _filtered(values: Series, kernel: Series) -> Series:
    return np.asarray(cv2.filter2D(values[None], -1, kernel[None], borderType=cv2.BORDER_CONSTANT)[0], np.float64)


def _presence_cues(rows: Sequence[Row], threshold: float, sigma: float) -> dict[str, Series]:
    """Cues of a miss or a false alarm, from 0 to 1 in each frame, for the class that shows them most."""
    presence = np.array([list(row.presence.values()) for row in rows]).T  # [classes, frames]
    found = np.array([list(row.area.values()) for row in rows]).T > 0
    window = np.ones(2 * round(sigma) + 1)
    usually_found = np.array([_filtered(each.astype(np.float64), window) for each in found])
    usually_found /= _filtered(np.ones(len(rows)), window)
    room = np.where(presence >= threshold, 1 - threshold, threshold)
    borderline = (1 - np.abs(presence - threshold) / np.maximum(room, 1e-9)) ** 2 / 2  # on the threshold, a coin's toss
    cues = {
        "Unsure that it is there": borderline * found,
        "May have been missed": np.maximum(borderline, usually_found**2) * ~found,
        "Seen only briefly": (1 - usually_found) ** 2 * found,
    }
    return {reason: cue.max(axis=0) for reason, cue in cues.items()}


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
