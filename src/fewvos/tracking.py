"""Online tracking: linking each frame's objects to the tracks of the frames before it.

Tracking by detection, as in SORT (Bewley et al., 2016). A pair of a track and an object is weighed by the IoU of their
masks and by their distance and sizes, and the Hungarian method picks the pairs of the greatest total weight.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewvos.assignment import best_pairs
from fewvos.records import Instance

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class TrackerConfig:
    """An object's size is the square root of its area."""

    lost_track_seconds: float = 1.25  # how long a track outlives its last observation
    min_lost_frames: int = 4  # the same in frames, where they are seconds apart
    max_lost_frames: int = 300  # and at most, which bounds what is read to rebuild the state
    search_sizes: float = 1.25  # the least radius of the search around a predicted position, in sizes
    search_errors: float = 4.0  # the same in multiples of the track's usual error of prediction
    max_search_sizes: float = 14.0  # the errors widen it up to this, as for a new track: small things may be fast
    max_search_pixels: float = 100.0  # and up to this
    velocity_error: float = 1.0  # it also grows by this share of the predicted displacement
    error_smoothing: float = 0.3  # the weight of the newest error in the usual one
    velocity_smoothing: float = 0.3  # the weight of the newest step in a track's velocity
    size_decay: float = 0.98  # a frame: a track remembers its size while its object slides behind something
    proximity_weight: float = 0.15  # beside the IoU's 1
    standstill_weight: float = 0.9  # of a match that supposes that a moving object has stopped
    min_weight: float = 0.005


class TrackState(NamedTuple):
    """What a track carries on from an observation. With the object itself, this is all of its state."""

    track: int
    velocity_x: float = 0.0  # in pixels a frame
    velocity_y: float = 0.0
    size: float = 0.0
    error: float = 0.0  # in pixels: how far its object has lately been from where it was predicted


class _Observation(NamedTuple):
    instance: Instance
    state: TrackState
    step: int  # the frame's place among those that were linked
    seconds: float


class Tracker:
    """Give it one video's frames in order. Tracks are numbered from 1, and never change their class."""

    def __init__(self, *, last_track: int = 0, config: TrackerConfig | None = None) -> None:
        self.last_track = last_track
        self.config = config or TrackerConfig()
        self._observations: dict[int, _Observation] = {}  # the latest of each track that is alive
        self._step = 0

    def link(self, instances: Sequence[Instance], seconds: float, cut: bool = False) -> list[int]:
        """The track of each of the next frame's objects. After a `cut` they are all new."""
        return [state.track for state in self.update(instances, seconds, cut)]

    def update(self, instances: Sequence[Instance], seconds: float, cut: bool = False) -> list[TrackState]:
        """Like `link`, with what `restore` needs."""
        self._advance(seconds, cut)
        observations = [self._observations[track] for track in sorted(self._observations)]
        matches = self._match(observations, instances) if observations and instances else {}
        states = [
            self._continued(observations[matches[place]], instance) if place in matches else self._opened(instance)
            for place, instance in enumerate(instances)
        ]
        self._record(instances, states, seconds)
        return states

    def restore(self, instances: Sequence[Instance], states: Sequence[TrackState], seconds: float, cut: bool) -> None:
        """Take a frame that was linked before. Restoring all those that it `remembers` rebuilds a tracker exactly."""
        self._advance(seconds, cut)
        self._record(instances, states, seconds)

    def remembers(self, frames_ago: int, seconds_ago: float) -> bool:
        """Whether a track that was last seen so long ago is still alive."""
        config = self.config
        is_recent = abs(seconds_ago) <= config.lost_track_seconds and frames_ago <= config.max_lost_frames
        return is_recent or frames_ago <= config.min_lost_frames

    def _advance(self, seconds: float, cut: bool) -> None:
        self._step += 1
        self._observations = {
            track: last
            for track, last in self._observations.items()
            if not cut and self.remembers(self._step - last.step, seconds - last.seconds)
        }

    def _record(self, instances: Sequence[Instance], states: Sequence[TrackState], seconds: float) -> None:
        for instance, state in zip(instances, states, strict=True):
            self._observations[state.track] = _Observation(instance, state, self._step, seconds)

    def _opened(self, instance: Instance) -> TrackState:
        self.last_track += 1
        size = instance.area**0.5
        return _rounded(self.last_track, *instance.motion, size, self._max_error(size))

    def _max_error(self, size: float) -> float:
        config = self.config
        return min(config.max_search_sizes * size, config.max_search_pixels) / config.search_errors

    def _continued(self, last: _Observation, instance: Instance) -> TrackState:
        config, gap, state = self.config, self._step - last.step, last.state
        (x, y), (last_x, last_y) = instance.centroid, last.instance.centroid
        miss_x, miss_y = (x - last_x) / gap - state.velocity_x, (y - last_y) / gap - state.velocity_y
        # A merge, a split or an occlusion moves the centroid too, so a step counts for less as the area changes.
        trust = min(instance.area, last.instance.area) / max(instance.area, last.instance.area)
        share = trust**2 * (config.velocity_smoothing if state.velocity_x or state.velocity_y else 1)
        size = max(instance.area**0.5, state.size * config.size_decay)
        error = state.error + config.error_smoothing * (math.hypot(miss_x, miss_y) - state.error)
        velocity = state.velocity_x + share * miss_x, state.velocity_y + share * miss_y
        return _rounded(state.track, *velocity, size, min(error, self._max_error(size)))

    def _match(self, observations: Sequence[_Observation], instances: Sequence[Instance]) -> dict[int, int]:
        """For the objects that continue a track: its place among `observations`, by their place among `instances`."""
        config = self.config
        old, new = _Table([last.instance for last in observations]), _Table(instances)
        states = np.array([last.state for last in observations])
        gap = self._step - np.array([last.step for last in observations])
        travel, size = states[:, 1:3] * gap[:, None], states[:, 3]
        radius = np.maximum(config.search_sizes * size, config.search_errors * states[:, 4])
        proximity_weight = config.proximity_weight * radius / (config.search_sizes * size)  # where IoU says less
        radius += config.velocity_error * np.hypot(*travel.T)
        # What was last seen of an object going behind something is its tail, and what comes out first is its head.
        radius += (gap > 1) * (size - np.sqrt(old.area))

        # One circle holds both the predicted and the last position; the flow says where an object was.
        rows, columns = _pairs_within(old.centroid + travel / 2, radius + np.hypot(*travel.T) / 2, new.centroid)
        if new.motion.any():
            by_flow = _pairs_within(old.centroid, radius, new.centroid - new.motion)
            keys = np.union1d(rows * len(instances) + columns, by_flow[0] * len(instances) + by_flow[1])
            rows, columns = np.divmod(keys, len(instances))
        same_class = old.label[rows] == new.label[columns]
        rows, columns = rows[same_class], columns[same_class]

        # Three guesses at a pair's displacement: the track's velocity, the object's flow, and none.
        has_flow = new.motion[columns].any(axis=1)
        guesses = [
            (travel[rows], np.ones(len(rows))),
            (new.motion[columns] * gap[rows, None], has_flow * 1.0),
            (np.zeros((len(rows), 2)), config.standstill_weight * ~has_flow),
        ]
        sizes = np.sqrt(new.area[columns])
        alike = np.maximum(_ratio(sizes, size[rows]), _ratio(sizes, np.sqrt(old.area[rows])))
        weights = np.zeros(len(rows))
        for shift, prior in guesses:
            error = np.hypot(*(new.centroid[columns] - old.centroid[rows] - shift).T) / radius[rows]
            proximity = alike * np.maximum(1 - error, 0)
            iou = _mask_iou(old, new, rows, columns, shift, wanted=prior > 0)
            weights = np.maximum(weights, prior * (iou + proximity_weight[rows] * proximity))
        weights *= 1 - np.abs(old.score[rows] - new.score[columns]) / 2  # a faint candidate seldom is a sure object
        plausible = weights >= config.min_weight
        weights /= gap[rows] ** 0.25  # the track that was seen more lately wins a tie
        rows, columns = best_pairs(rows[plausible], columns[plausible], weights[plausible])
        return dict(zip(columns.tolist(), rows.tolist(), strict=True))


class _Table:
    """Objects as columns."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        table = np.array(
            [(*each.box, *each.centroid, *each.motion, each.label, each.area, each.score) for each in instances]
        )
        self.box, self.centroid, self.motion = table[:, :4].astype(int), table[:, 4:6], table[:, 6:8]
        self.label, self.area, self.score = table[:, 8:].T
        self.masks = [each.box_mask for each in instances]


def _rounded(track: int, *values: float) -> TrackState:
    """To hundredths of a pixel, which keeps stored states short."""
    return TrackState(track, *(round(float(value), 2) for value in values))


def _ratio(first: Floats, second: Floats) -> Floats:
    return np.minimum(first, second) / np.maximum(first, second)


def _pairs_within(centres: Floats, radii: Floats, points: Floats) -> tuple[Indices, Indices]:
    """Each circle [N, 2] with each point [M, 2] in it. A sweep along x spares most of the N·M distances."""
    order = np.argsort(points[:, 0], kind="stable")
    first = np.searchsorted(points[order, 0], centres[:, 0] - radii)
    counts = np.searchsorted(points[order, 0], centres[:, 0] + radii, "right") - first
    rows = np.repeat(np.arange(len(centres)), counts)
    columns = order[np.arange(len(rows)) + np.repeat(first - (np.cumsum(counts) - counts), counts)]
    inside = (points[columns, 0] - centres[rows, 0]) ** 2 + (points[columns, 1] - centres[rows, 1]) ** 2
    inside = inside <= radii[rows] ** 2
    return rows[inside], columns[inside]


def _mask_iou(
    old: _Table, new: _Table, rows: Indices, columns: Indices, shift: Floats, wanted: NDArray[np.bool_]
) -> Floats:
    """Of each `wanted` pair, with the old mask moved by `shift` [pairs, 2]; 0 for the others."""
    moved, boxes = old.box[rows] + np.tile(np.rint(shift).astype(int), 2), new.box[columns]
    corner = np.maximum(moved[:, :2], boxes[:, :2])
    extent = np.minimum(moved[:, 2:], boxes[:, 2:]) - corner
    meeting = np.flatnonzero(wanted & (extent > 0).all(axis=1))
    windows = np.column_stack([rows, columns, corner - moved[:, :2], corner - boxes[:, :2], extent])[meeting]
    shared = np.zeros(len(rows))
    shared[meeting] = [
        np.count_nonzero(
            old.masks[row][y : y + height, x : x + width] & new.masks[column][v : v + height, u : u + width]
        )
        for row, column, x, y, u, v, width, height in windows.tolist()
    ]
    return shared / (old.area[rows] + new.area[columns] - shared)
