"""A window's detections linked into tracklets, each with one score from all of its frames."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fewvos.engine.instances import filled
from fewvos.engine.keyframes import MEMORY, Window
from fewvos.engine.name_check import CHECKED_LOG_ODDS, NameCheck
from fewvos.engine.scoring import sigmoid
from fewvos.engine.tracking import associate, number_tracklets, warped_ids
from fewvos.engine.types import Detections, IdMap, SoftMasks

CHECKED_OBJECTS = 3  # of a frame, the largest first, that may have their name checked
CONFIDENT_LOG_ODDS = 3.0  # of a name check after which a tracklet needs no second one


@dataclass(frozen=True)
class Tracklets:
    """Tracklets are numbered from 1, and the arrays [T + 1] are indexed by that number."""

    detections: Mapping[int, Detections]  # by place in the window
    numbers: Mapping[int, np.ndarray]  # by place: the tracklet of each object
    labels: np.ndarray
    scores: np.ndarray

    @classmethod
    def link(cls, window: Window, detections: Mapping[int, Detections], name_check: NameCheck) -> "Tracklets":
        places = sorted(detections)

        def matches(left: int | None, right: int) -> np.ndarray:
            if left is None or not window.config.steady or any(window.cuts[left + 1 : right + 1]):
                return np.full((2, len(detections[right].labels)), -1)
            earlier, later = detections[left], detections[right]
            key = "matches", earlier, later
            return window.cache.get(
                window.frames[right], key, lambda: associate(earlier, later, window.forward[left:right])
            )

        links = list(window.each(matches, [None, *places[:-1]], places))
        numbers = dict(zip(places, number_tracklets(links, [detections[n].log_odds for n in places]), strict=True))
        found = [detections[n] for n in places]
        number, label = np.concatenate(list(numbers.values())), np.concatenate([each.labels for each in found])
        own, area = np.concatenate([each.log_odds for each in found]), np.concatenate([each.areas for each in found])
        labels = np.zeros(number.max(initial=0) + 1, np.intp)
        labels[number] = label
        log_odds = np.bincount(number, own * area, len(labels)) / np.bincount(number, area, len(labels)).clip(1e-12)
        return cls(detections, numbers, labels, _scores(window, detections, numbers, labels, log_odds, name_check))

    def softened(self, temperature: float) -> "Tracklets":
        """With the log-odds of the accepted ones divided, which changes no verdict at the default threshold."""
        odds = (self.scores / (1 - self.scores).clip(1e-9)) ** (1 / temperature)
        return replace(self, scores=np.minimum(self.scores, odds / (1 + odds)))

    @property
    def keys(self) -> np.ndarray:
        """Each tracklet's key in a frame's soft masks: its label, negated if it is rejected."""
        return np.where(self.scores >= 0.5, self.labels, -self.labels)

    def masks_at(self, place: int) -> SoftMasks:
        """A detected frame's soft masks, with the rejected objects' share of each apart."""
        found, masks = self.detections[place], SoftMasks()
        keys = np.append(0, self.keys[self.numbers[place]])
        for label, mask in found.masks.items():
            if label in keys and -label in keys:
                rejected = keys[filled(found.ids * (abs(keys) == label)[found.ids])] < 0
                masks |= {label: mask * ~rejected, -label: mask * rejected}
            else:
                masks[label if label in keys else -label] = mask
        return masks

    def ids_at(self, place: int, window: Window) -> IdMap:
        """Where each tracklet lies in any frame, warped from the nearest detected ones."""
        maps = [
            warped_ids(np.append(0, self.numbers[source]).astype(np.uint16)[self.detections[source].ids], flows)
            for source, flows in window.sources(place, list(self.detections))
        ]
        return maps[0] if len(maps) == 1 else np.where(maps[0] > 0, *maps)


def _scores(
    window: Window,
    detections: Mapping[int, Detections],
    numbers: Mapping[int, np.ndarray],
    labels: np.ndarray,
    log_odds: np.ndarray,
    name_check: NameCheck,
) -> np.ndarray:
    """The score of each tracklet.

    A name check costs a pass, so only the main objects in doubt get one or two. The others take the result of the
    object most like them in their frame, so that a herd or a fragment stands or falls with those.
    """
    is_checkable = np.isin(labels, list(name_check.classifiers))
    in_doubt = is_checkable & (log_odds > CHECKED_LOG_ODDS[0]) & (log_odds < CHECKED_LOG_ODDS[1])
    views: dict[int, list[tuple[bool, float, int, int]]] = {}
    for place, found in detections.items():
        if len(found.labels):
            largest = np.argsort(-found.areas)[:CHECKED_OBJECTS]
            for n in {*largest[found.areas[largest] > 0.1 * found.areas.max()], found.log_odds.argmax()}:
                # Frames at fixed numbers come first, since the next window can use their checks again.
                fixed = window.frames[place].index % MEMORY == 0
                typical = -abs(found.log_odds[n] - log_odds[numbers[place][n]])  # an outlier is often a merged mask
                views.setdefault(numbers[place][n], []).append((fixed, typical, place, int(n)))

    def check(label: int, place: int, n: int) -> float:
        frame, found = window.frames[place], detections[place]
        return window.cache.get(
            frame, ("name", found, n), lambda: name_check.log_odds(label, frame.image, found.ids == n + 1)
        )

    def kind_of(number: int) -> float:
        best, *others = (view[2:] for view in sorted(views[number], reverse=True))
        kind = check(labels[number], *best)
        if kind > CONFIDENT_LOG_ODDS or not others:
            return kind
        # One bad mask must not cost a whole tracklet, so the second check is on the farthest frame.
        return (kind + check(labels[number], *max(others, key=lambda view: abs(view[0] - best[0])))) / 2

    checked = [number for number in views if in_doubt[number]]
    kinds = dict(zip(checked, window.each(kind_of, checked), strict=True))
    kinds |= dict.fromkeys(
        np.flatnonzero(is_checkable & (log_odds >= CHECKED_LOG_ODDS[1])).tolist(), CONFIDENT_LOG_ODDS
    )
    inherited: dict[int, list[float]] = {}
    for place, found in detections.items():
        known = np.isin(numbers[place], list(kinds))
        for n in np.flatnonzero(in_doubt[numbers[place]] & ~known):
            if len(peers := np.flatnonzero(known & (found.labels == found.labels[n]))):
                nearest = peers[(found.embeddings[peers] @ found.embeddings[n]).argmax()]
                inherited.setdefault(numbers[place][n], []).append(kinds[numbers[place][nearest]])
    scores = sigmoid(log_odds)
    for number, kind in (kinds | {number: float(np.mean(own)) for number, own in inherited.items()}).items():
        scores[number] = name_check.score(labels[number], log_odds[number], kind)
    return scores
