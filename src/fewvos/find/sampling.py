"""Choosing the few frames of much footage that are worth a network's pass."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np

from fewvos.backbones.cutouts import SIDE
from fewvos.errors import FewvosError
from fewvos.media.resizing import resized
from fewvos.media.video import Video, open_video
from fewvos.records import Picture

Item = TypeVar("Item")

DECODED_PER_LOOK = 4
MIN_LOOKS = 16
LONG_SECONDS = 120  # a video this long takes more time to decode than to look at
THUMBNAIL = 28
NEARBY_SECONDS = (-2, -1.2, -0.8, -0.4, 0.4, 0.8, 1.2, 2)

Plan: TypeAlias = dict[Path, list[int]]  # the frames to decode of each video, in order


@dataclass(frozen=True, eq=False)
class Sample:
    video: Path
    index: int
    picture: Picture  # at SigLIP's size


def evenly(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of the items, each from the middle of an equal stretch."""
    count = min(count, len(items))
    return [items[(2 * number + 1) * len(items) // (2 * count)] for number in range(count)]


def plan_rounds(videos: Sequence[Path], looks: int) -> list[Plan]:
    """The frames to decode: long videos' key frames, which are quick, and for a second round the frames between."""
    limit = DECODED_PER_LOOK * looks
    quick: list[tuple[Path, int]] = []
    between: list[tuple[Path, int]] = []
    failures = []
    for path in (taken := evenly(videos, limit)):
        try:
            video = open_video(path)
            spaced, keys = _spaced_frames(video), video.seek_points()
        except FewvosError as error:
            failures.append(error)
            continue
        by_keys = len(keys) >= MIN_LOOKS and video.count_frames() > LONG_SECONDS * video.rate
        quick += [(path, index) for index in (keys if by_keys else spaced)]
        between += [(path, index) for index in spaced] if by_keys else []
    if failures and len(failures) == len(taken):
        raise failures[0]
    for failure in failures:
        _warn(failure)
    return [_by_video(evenly(frames, limit)) for frames in (quick, between) if frames]


def plan_nearby(frames: Sequence[tuple[Path, int]]) -> Plan:
    """The frames just before and after these, which show a brief visitor in other poses."""
    nearby = set()
    for path, index in frames:
        video = open_video(path)
        steps = [round(seconds * video.rate) for seconds in NEARBY_SECONDS] if video.metadata.timed else [-1, 1]
        nearby |= {(path, index + step) for step in steps if 0 <= index + step < video.count_frames()}
    return _by_video(sorted(nearby))


def sample_frames(plan: Plan, looks: int, on_frame: Callable[[], None], seen: Sequence[Sample] = ()) -> list[Sample]:
    """Decode the planned frames, and keep those that differ most from each other and from the ones already seen."""
    samples = []
    for path, indices in plan.items():
        video = open_video(path)
        for index in indices:
            try:
                samples.append(Sample(path, index, resized(video.frame_at(index).image, SIDE, SIDE)))
            except FewvosError as error:
                _warn(error)
            on_frame()
    return _most_varied(samples, min(looks, max(len(samples) // 2, MIN_LOOKS)), seen)


def _spaced_frames(video: Video) -> Sequence[int]:
    """One a second, more in a short video, and all pictures of a folder, which may be hours apart."""
    count = video.count_frames()
    step = min(round(video.rate), count // (2 * MIN_LOOKS)) if video.metadata.timed else 1
    return range(0, count, max(step, 1))


def _by_video(frames: Sequence[tuple[Path, int]]) -> Plan:
    plan: Plan = {}
    for path, index in frames:
        plan.setdefault(path, []).append(index)
    return plan


def _most_varied(samples: list[Sample], count: int, seen: Sequence[Sample]) -> list[Sample]:
    """Farthest-point sampling. The fourth power lets a small visitor outweigh a slight change of all the light."""
    if len(samples) <= count:
        return samples
    samples = [*seen, *samples]
    thumbnails = np.stack([resized(each.picture, THUMBNAIL, THUMBNAIL).ravel() for each in samples]).astype(np.float32)
    distances, chosen = np.full(len(samples), np.inf), []
    for turn in range(len(seen) + count):
        chosen.append(farthest := turn if turn < len(seen) else int(distances.argmax()))
        distances = np.minimum(distances, np.square(np.square(thumbnails - thumbnails[farthest])).sum(1))
        distances[farthest] = -1
    return [samples[number] for number in sorted(chosen[len(seen) :])]


def _warn(error: FewvosError) -> None:
    logging.getLogger("fewvos").warning("Left out of the search: %s", error)
