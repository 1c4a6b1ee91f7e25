"""Events: the stretches of a video, and the bursts of photographs, in which a class is seen."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from fewvos.export.clips import Clip, Tally
from fewvos.media.paths import is_picture
from fewvos.results.rows import Row

VIDEO_GAP = 2.0  # seconds: an animal that is hidden or missed for less is on the same visit
BURST_GAP = 60.0  # seconds: a trail camera's triggers within a minute are commonly counted as one


class Observation(NamedTuple):
    """One frame or photograph."""

    clip: Clip
    row: Row
    seconds: float | None  # since its video or burst began
    tallies: dict[str, Tally]

    @property
    def captured(self) -> datetime | None:
        return self.clip.units.captured(self.row)


@dataclass
class Event:
    class_name: str | None  # None for a whole video or burst in which nothing was found
    first: Observation
    last: Observation
    best: Observation  # with the most individuals; where there are none, the nearest miss
    frames: int = 0
    count: int = 0  # the most individuals at once
    score: float = 0

    @property
    def duration(self) -> float | None:
        """From the first sighting to the last."""
        start, end = self.first.seconds, self.last.seconds
        return None if start is None or end is None else end - start

    def add(self, observation: Observation, count: int, score: float) -> None:
        if (count, score) > (self.count, self._score_of(self.best)):
            self.best = observation
        self.last, self.frames = observation, self.frames + 1
        self.count, self.score = max(self.count, count), max(self.score, score)

    def _score_of(self, observation: Observation) -> float:
        return observation.row.presence[self.class_name] if self.class_name else max(observation.row.presence.values())


def find_events(clips: Sequence[Clip], gap: float | None) -> Iterator[Event]:
    """Photographs that have capture times form bursts with those of their folder, wherever their results are."""
    photographs: dict[Path, list[tuple[datetime, Observation]]] = defaultdict(list)
    for clip in clips:
        observations = (Observation(clip, row, clip.units.seconds(row), tallies) for row, tallies in clip.tallies())
        source = clip.results.source
        if clip.units.is_timed or not clip.selection.first_captured:
            yield from _events(observations, VIDEO_GAP if gap is None else gap)
            continue
        folder = source.parent if is_picture(source) else source
        for observation in observations:
            if captured := observation.captured:
                photographs[folder].append((captured, observation))
            else:
                yield from _events([observation], 0)
    for timed in photographs.values():
        for burst in _bursts(timed, BURST_GAP if gap is None else gap):
            yield from _events(burst, math.inf)


def _bursts(photographs: list[tuple[datetime, Observation]], gap: float) -> list[list[Observation]]:
    bursts: list[list[Observation]] = []
    began = previous = datetime.min
    for captured, observation in sorted(photographs, key=lambda pair: pair[0]):
        if not bursts or (captured - previous).total_seconds() > gap:
            bursts.append([])
            began = captured
        bursts[-1].append(observation._replace(seconds=(captured - began).total_seconds()))
        previous = captured
    return bursts


def _events(observations: Iterable[Observation], gap: float) -> list[Event]:
    """One recording's. Sightings in successive frames always belong together, however far apart those are."""
    events: list[Event] = []
    latest: dict[str, Event] = {}
    whole: Event | None = None
    for observation in observations:
        whole = whole or Event(None, observation, observation, observation)
        for name, tally in observation.tallies.items():
            if tally.objects:
                event = latest.get(name)
                if not event or not (event.last is whole.last or _is_within(event.last, observation, gap)):
                    event = latest[name] = Event(name, observation, observation, observation)
                    events.append(event)
                event.add(observation, tally.objects, observation.row.presence[name])
        whole.add(observation, 0, max(observation.row.presence.values()))
    return events or ([whole] if whole else [])


def _is_within(earlier: Observation, later: Observation, gap: float) -> bool:
    return earlier.seconds is not None and later.seconds is not None and later.seconds - earlier.seconds <= gap
