"""Linking the objects of one frame to those of the frames before."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from fewvos.export.writers.base import Instance

_FIELDS = attrgetter("label", "seen_at", "x", "y", "width", "height", "area", "x_speed", "y_speed")


@dataclass(frozen=True)
class Linking:
    patience: int = 12  # frames that an object may be unseen and keep its number: half a second behind a post
    reach: float = 1.0  # how far, in its own diagonals, an object may be from where it was expected
    nearness: float = 0.1  # its weight beside overlap: it should decide only where boxes barely meet
    growth: float = 4.0  # the largest change of area between two sightings whose boxes do not overlap
    inertia: float = 0.5  # the share of its old velocity that a track keeps; a mask's box jitters
    most: int = 200  # objects of a frame that are linked, largest first. Comparing specks in pairs would never end.


@dataclass(slots=True)
class _Track:
    number: int
    label: int
    seen_at: int
    x: float  # of its box's centre
    y: float
    width: int
    height: int
    area: int
    x_speed: float = 0  # pixels a frame
    y_speed: float = 0


class Tracker:
    """Give it one video's frames in order."""

    def __init__(self, settings: Linking | None = None) -> None:
        self._settings = settings or Linking()
        self._tracks: dict[int, _Track] = {}
        self._numbers = count(1)
        self._now = 0

    def link(self, instances: Sequence[Instance]) -> list[Instance]:
        """The instances with their track numbers, largest first."""
        settings = self._settings
        self._now += 1
        recent = [track for track in self._tracks.values() if self._now - track.seen_at <= settings.patience + 1]
        recent = sorted(recent, key=lambda track: -track.seen_at)[: 2 * settings.most]
        self._tracks = {track.number: track for track in recent}
        instances = sorted(instances, key=lambda instance: -instance.area)
        sightings = [self._sighting(instance) for instance in instances]
        matches = self._match(recent, sightings[: settings.most])
        for place, new in enumerate(sightings):
            if old := matches.get(place):
                share = (1 - settings.inertia) / (self._now - old.seen_at)
                new.x_speed = settings.inertia * old.x_speed + share * (new.x - old.x)
                new.y_speed = settings.inertia * old.y_speed + share * (new.y - old.y)
            new.number = old.number if old else next(self._numbers)
            self._tracks[new.number] = new
        return [instance._replace(track=new.number) for instance, new in zip(instances, sightings, strict=True)]

    def _sighting(self, instance: Instance) -> _Track:
        left, top, width, height = instance.box
        return _Track(0, instance.label, self._now, left + width / 2, top + height / 2, width, height, instance.area)

    def _match(self, tracks: Sequence[_Track], sightings: Sequence[_Track]) -> dict[int, _Track]:
        """The best pairs first: by how the boxes overlap, and failing that by how near and alike in size they are."""
        if not tracks or not sightings:
            return {}
        old, new = self._expected(tracks), self._expected(sightings)
        rows, columns = np.nonzero(old[0, :, None] == new[0])  # the pairs of one class
        _, unseen, x, y, width, height, area = old[:, rows]
        _, _, new_x, new_y, new_width, new_height, new_area = new[:, columns]
        shared = _common(x - new_x, width, new_width) * _common(y - new_y, height, new_height)
        overlap = shared / (width * height + new_width * new_height - shared)
        distance = np.sqrt(((x - new_x) ** 2 + (y - new_y) ** 2) / (width**2 + height**2))
        alike = np.maximum(area / new_area, new_area / area) <= self._settings.growth
        nearness = alike * np.maximum(1 - distance / self._settings.reach, 0)
        fit = (overlap + self._settings.nearness * nearness) / np.sqrt(unseen)  # the track seen more lately wins
        pairs = np.flatnonzero(fit)
        pairs = pairs[np.argsort(-fit[pairs], kind="stable")]
        matches: dict[int, _Track] = {}
        taken = set()
        for row, column in zip(rows[pairs].tolist(), columns[pairs].tolist(), strict=True):
            if column not in matches and row not in taken:
                matches[column] = tracks[row]
                taken.add(row)
        return matches

    def _expected(self, tracks: Sequence[_Track]) -> NDArray[np.float64]:
        """[7, tracks]: label, frames unseen, where the centre should be by now, width, height and area."""
        table = np.array(list(map(_FIELDS, tracks)), np.float64).T
        table[1] = self._now - table[1]
        table[2:4] += table[7:] * table[1]
        return table[:7]


def _common(
    offset: NDArray[np.float64], first: NDArray[np.float64], second: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The length that two spans share, given their own lengths and how far apart their centres are."""
    return np.maximum(np.minimum((first + second) / 2 - np.abs(offset), np.minimum(first, second)), 0)
