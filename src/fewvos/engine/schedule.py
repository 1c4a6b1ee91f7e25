"""Which frames of a window the networks look at, and in which order: surveys, key frames, then the frames between."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from torch import Tensor

from fewvos.engine.consensus import REACH
from fewvos.engine.finder import Finder
from fewvos.engine.moments import Finding, Moment, Survey
from fewvos.engine.motion import Step
from fewvos.engine.patches import batched_features
from fewvos.engine.planes import Planes, overlap
from fewvos.engine.steadying import mean_of, votes_after
from fewvos.engine.verdicts import POOLING
from fewvos.engine.workers import Map

BATCHING, BATCH = ("cuda",), 4  # on a CPU each core takes a frame of its own instead
LOST = 0.5  # the IoU between a key frame's mask and the one carried to it under which flow has lost the object
SHORTEST_SPLIT = 4  # frames between two key frames that get a third for that; it bounds the cost


def surveys_of(moments: Sequence[Moment], finder: Finder, each: Map, *, live: bool) -> Iterator[tuple[int, Survey]]:
    """By frame number. With a pool's map the work begins at once."""
    backbone, every = finder.backbone, finder.settings.survey_every
    due = [moment for moment in moments if every and moment.index % every == 0]
    new = [moment for moment in due if not moment.survey]
    features: Iterable[Tensor | None] = [None] * len(new)
    if backbone.runtime.device.type in BATCHING and not live:
        features = batched_features(backbone, [moment.picture for moment in new], finder.settings.patches, BATCH)

    def surveyed(moment: Moment, features: Tensor | None) -> tuple[int, Survey]:
        moment.survey = finder.survey(moment, features)
        return moment.index, moment.survey

    earlier = [(moment.index, moment.survey) for moment in due if moment.survey]
    return itertools.chain(earlier, each(surveyed, new, features))


class Schedule:
    """Every result is kept with its frame, and depends on no frame that the next window lacks."""

    def __init__(
        self, moments: Sequence[Moment], forward: list[Step], backward: list[Step], finder: Finder, *, live: bool
    ) -> None:
        self.moments, self.forward, self.backward, self.finder, self.live = moments, forward, backward, finder, live
        self.surveys: dict[int, Survey] = {}  # by frame number
        self.findings: dict[int, Finding] = {}  # of the key frames, by place in the window
        self.outlines: dict[int, Planes] = {}  # of those, and of the frames that were followed

    def run(self, surveys: Iterable[tuple[int, Survey]], each: Map) -> None:
        self.surveys.update(surveys)
        keys = [n for n in range(len(self.moments)) if self._is_key(n)]
        list(each(self._find, keys))
        if self.live:
            self._follow_onward()
        else:
            list(each(self._fill, keys[:-1], keys[1:]))

    def _is_key(self, n: int) -> bool:
        every, last = self.finder.settings.key_every, len(self.moments) - 1
        beside = self.forward[max(n - 1, 0) : n if self.live else n + 1]
        if n == 0 or (n == last and not self.live) or any(step.cut or step.leap for step in beside):
            return True
        return self.moments[n].index // every != self.moments[n - 1].index // every

    def _find(self, n: int) -> None:
        moment = self.moments[n]
        reach = range(moment.index - REACH, moment.index + 1 + (0 if self.live else REACH))
        others = [self.surveys[index] for index in reach if index in self.surveys and index != moment.index]
        self.findings[n] = moment.finding = moment.finding or self.finder.find(moment, others)
        self.outlines[n] = moment.finding.planes

    def _fill(self, left: int, right: int) -> None:
        """The frames between two key frames. More become key frames where those two do not tell what happened."""
        if right - left > 1 and (self._comes_or_goes(left, right) or self._is_lost(left, right)):
            self._find(middle := (left + right) // 2)
            self._fill(left, middle)
            self._fill(middle, right)
        else:
            self._follow_between(left, right)

    def _comes_or_goes(self, left: int, right: int) -> bool:
        low, high = np.sort([self.findings[left].likeness, self.findings[right].likeness], axis=0)
        return bool(((low < 1 - POOLING) & (high > 1)).any())

    def _is_lost(self, left: int, right: int) -> bool:
        if right - left < SHORTEST_SPLIT:
            return False
        first, last = self.findings[left], self.findings[right]
        there = np.minimum(first.likeness, last.likeness) > 1 - POOLING
        planes = {label: plane for label, plane in first.planes.items() if there[label - 1]}
        for step in self.forward[left:right]:
            planes = step.carry_all(planes)
        return overlap(planes, last.planes) < LOST

    def _follow_between(self, left: int, right: int) -> None:
        """The middle first, from both sides: what flow drags along from one side, the other does not confirm."""
        if due := self._due(range(left + 1, right)):
            n = due[(len(due) - 1) // 2]
            self._follow(n, (left, self.forward[left:n]), (right, self.backward[n:right][::-1]))
            self._follow_between(left, n)
            self._follow_between(n, right)

    def _follow_onward(self) -> None:
        for source, n in itertools.pairwise(sorted({*self.findings, *self._due(range(len(self.moments)))})):
            if n not in self.findings:
                self._follow(n, (source, self.forward[source:n]))

    def _due(self, places: range) -> list[int]:
        every = self.finder.settings.outline_every
        return [n for n in places if every and self.moments[n].index % every == 0]

    def _follow(self, n: int, *sources: tuple[int, Sequence[Step]]) -> None:
        moment = self.moments[n]
        if moment.followed is None:
            carried = mean_of(votes_after(self.outlines[source], steps) for source, steps in sources)
            moment.followed = self.finder.follow(moment, carried)
        self.outlines[n] = moment.followed
