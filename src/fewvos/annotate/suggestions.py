"""The frames of a video's results where a correction would help most.

A correction mends the frames near it. So each frame gets a doubt, and the suggestions are the frames that together
have the most doubt nearby: a stretch of doubtful frames beats one bad frame, and no two go to the same stretch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.results.rows import Row

Series = NDArray[np.float64]  # one value for each frame


@dataclass(frozen=True)
class Suggestion:
    frame: int
    worth: float  # the doubt that its correction should remove, in frames; comparable between videos
    reason: str


@dataclass(frozen=True)
class SuggestionSettings:
    reach_seconds: float = 2.0  # about how long an object keeps its look
    reach_share: float = 1 / 6  # in a short clip, three corrections should divide it between them
    plain_doubt: float = 0.2  # a mask that shows no sign of trouble still misses about this share of J


def suggest_frames(
    rows: Sequence[Row], threshold: float, count: int = 3, settings: SuggestionSettings | None = None
) -> list[Suggestion]:
    """Up to `count` frames that are not corrected yet, the best first."""
    settings = settings or SuggestionSettings()
    if not rows:
        return []
    duration = rows[-1].seconds - rows[0].seconds
    reach = max(1.0, len(rows) * min(settings.reach_share, settings.reach_seconds / (duration or 1)))
    signs = _signs(rows, threshold, reach, settings.plain_doubt)
    doubt = np.sum(list(signs.values()), axis=0)
    taken = np.array([row.corrected for row in rows])
    for place in np.flatnonzero(taken):
        doubt *= 1 - _nearness(np.arange(len(rows)) - place, reach)
    kernel = _nearness(np.arange(-int(3 * reach), int(3 * reach) + 1), reach)
    suggestions = []
    for _ in range(min(count, int((~taken).sum()))):
        worth = _filtered(doubt, kernel)
        # A frame without the trouble in it, such as an empty one between two visits, would teach nothing about it.
        place = int(np.where(taken, -1, worth * (doubt >= worth / kernel.sum() / 2)).argmax())
        if worth[place] < 1e-6:
            break
        reason = max(signs, key=lambda reason: signs[reason][place])
        suggestions.append(Suggestion(rows[place].index, float(worth[place]), reason))
        doubt *= 1 - _nearness(np.arange(len(rows)) - place, reach)
        taken[place] = True
    return suggestions


def _nearness(distance: NDArray[np.integer], reach: float) -> Series:
    return np.exp(-0.5 * (distance / reach) ** 2)


def _filtered(values: Series, kernel: Series) -> Series:
    return np.asarray(cv2.filter2D(values[None], -1, kernel[None], borderType=cv2.BORDER_CONSTANT)[0], np.float64)


def _signs(rows: Sequence[Row], threshold: float, reach: float, plain_doubt: float) -> dict[str, Series]:
    """Each sign of a wrong mask, from 0 to 1 in each frame, for the class that shows it most."""
    presence = np.array([list(row.presence.values()) for row in rows]).T  # [classes, frames]
    area = np.array([list(row.area.values()) for row in rows], np.float64).T
    found = area > 0
    window = np.ones(2 * round(reach) + 1)
    frames_nearby = _filtered(np.ones(len(rows)), window)
    found_nearby = np.array([_filtered(each.astype(np.float64), window) for each in found])
    usual_area = np.array([_filtered(each, window) for each in area]) / np.maximum(found_nearby, 1)
    usually_found = found_nearby / frames_nearby
    margin = np.where(
        presence >= threshold, (presence - threshold) / (1 - threshold or 1), 1 - presence / (threshold or 1)
    )
    signs = {
        "Typical of this stretch": plain_doubt * found,
        "Unsure that it is there": (1 - margin) ** 2 * found,
        "May have been missed": np.maximum((1 - margin) ** 2, usually_found**2) * ~found,
        "Seen only briefly": (1 - usually_found) ** 2 * found,
        "Mask changes size": np.abs(area - usual_area) / np.maximum(np.maximum(area, usual_area), 1) * found,
    }
    return {reason: sign.max(axis=0) for reason, sign in signs.items()}
