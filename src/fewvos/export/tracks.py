"""Linking the objects of one frame to those of the frames before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from fewvos.formats.writing import Instance


@dataclass(frozen=True)
class Linking:
    patience: int = 12  # frames that an object may be unseen and keep its number: half a second behind a post
    reach: float = 1.0  # how far, in its own diagonals, an object may be from where it was expected
    growth: float = 4.0  # the largest change of area between two sightings whose boxes do not overlap
    inertia: float = 0.5  # the share of its old velocity that a track keeps; a mask's box jitters
    most: int = 200  # objects of a frame that are linked, largest first. Comparing specks in pairs would never end.


@dataclass
class _Track:
    last: Instance
    seen_at: int
    box: NDArray[np.float64]  # centre x, centre y, width, height
    velocity: NDArray[np.float64]  # of the box, each frame


class Tracker:
    """Give it one video's frames in order."""

    def __init__(self, settings: Linking | None = None) -> None:
        self._settings = settings or Linking()
        self._tracks: list[_Track] = []
        self._numbers = count(1)
        self._now = 0

    def link(self, instances: Sequence[Instance]) -> list[Instance]:
        """The instances with their track numbers, largest first."""
        settings = self._settings
        self._now += 1
        recent = [track for track in self._tracks if self._now - track.seen_at <= settings.patience + 1]
        self._tracks = sorted(recent, key=lambda track: -track.seen_at)[: 2 * settings.most]
        instances = sorted(instances, key=lambda instance: -instance.area)
        boxes = np.array([instance.box for instance in instances[: settings.most]], np.float64).reshape(-1, 4)
        boxes[:, :2] += boxes[:, 2:] / 2
        matches = self._match(instances[: settings.most], boxes)
        linked = []
        for place, instance in enumerate(instances):
            track = matches.get(place)
            linked.append(replace(instance, track=track.last.track if track else next(self._numbers)))
            if track:
                moved = (boxes[place] - track.box) * (1, 1, 0, 0) / (self._now - track.seen_at)
                track.velocity = settings.inertia * track.velocity + (1 - settings.inertia) * moved
                track.last, track.seen_at, track.box = linked[-1], self._now, boxes[place]
            elif place < settings.most:
                self._tracks.append(_Track(linked[-1], self._now, boxes[place], np.zeros(4)))
        return linked

    def _match(self, instances: Sequence[Instance], boxes: NDArray[np.float64]) -> dict[int, _Track]:
        """The best pairs first: by how the boxes overlap, and failing that by how near and alike in size they are."""
        if not instances or not self._tracks:
            return {}
        settings, tracks = self._settings, self._tracks
        unseen = np.array([self._now - track.seen_at for track in tracks])
        expected = np.array([track.box + track.velocity * gap for track, gap in zip(tracks, unseen, strict=True)])
        old, new = expected[:, None], boxes[None]  # [tracks, instances, 4]
        offset = np.abs(old[..., :2] - new[..., :2])
        sides = np.minimum((old[..., 2:] + new[..., 2:]) / 2 - offset, np.minimum(old[..., 2:], new[..., 2:]))
        shared = sides.clip(0).prod(axis=2)
        overlap = shared / (old[..., 2:].prod(axis=2) + new[..., 2:].prod(axis=2) - shared)
        nearness = 1 - np.linalg.norm(offset, axis=2) / (settings.reach * np.linalg.norm(old[..., 2:], axis=2))
        ratio = np.array([track.last.area for track in tracks])[:, None] / [instance.area for instance in instances]
        alike = np.abs(np.log(ratio)) <= np.log(settings.growth)
        same_class = np.array([track.last.label for track in tracks])[:, None] == [each.label for each in instances]
        # Of two tracks that fit, the one seen more lately wins.
        fit = same_class * (overlap + 0.1 * alike * nearness.clip(0)) / np.sqrt(unseen)[:, None]
        matches: dict[int, _Track] = {}
        while fit.max() > 0:
            row, column = np.unravel_index(fit.argmax(), fit.shape)
            matches[int(column)] = tracks[row]
            fit[row] = fit[:, column] = 0
        return matches
