"""The order of work in one window of frames: flow, key frames, the frames between them, then steadying."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from fewvos.methods.engine.finder import Finder
from fewvos.methods.engine.moments import Finding, Moment
from fewvos.methods.engine.motion import Step, step_between
from fewvos.methods.engine.pins import carried_mistakes, mended
from fewvos.methods.engine.planes import Planes, labels_of
from fewvos.methods.engine.presence import presence_of
from fewvos.methods.engine.steadying import Votes, carried_votes, own_votes
from fewvos.methods.engine.verdicts import comes_or_goes, doubtful_appearances, pooled
from fewvos.records import Estimate

T = TypeVar("T")
Map = Callable[..., Iterator[Any]]  # the built-in map, or a pool's


class Window:
    """Frames from one key frame on. Offline the last one is a key frame too; live, nothing flows backward."""

    def __init__(self, moments: Sequence[Moment], finder: Finder, each: Map, *, live: bool) -> None:
        self.moments, self.finder, self.each, self.live = moments, finder, each, live
        # forward[n] leads from frame n to frame n + 1, and backward[n] back again.
        self.forward: list[Step] = list(each(_forward, moments[:-1], moments[1:]))
        self.backward: list[Step] = [] if live else list(each(_backward, moments[:-1], moments[1:]))
        self.keys = [n for n in range(len(moments)) if self._is_key(n)]
        self.findings: dict[int, Finding] = {}

    def _is_key(self, n: int) -> bool:
        every, last = self.finder.settings.key_every, len(self.moments) - 1
        beside = self.forward[max(n - 1, 0) : n if self.live else n + 1]
        if n == 0 or (n == last and not self.live) or any(step.cut or step.leap for step in beside):
            return True
        return self.moments[n].index // every != self.moments[n - 1].index // every

    def estimates(self, wanted: range) -> list[Estimate]:
        self._find_on_keys()
        list(self.each(self._follow, self._trails()))
        measured = [finding.planes if finding.measured else None for _, finding in sorted(self.findings.items())]
        votes = self._from_each_side(carried_votes, measured)
        examples = self.each(self.finder.pins.example_of, self.moments)
        mistakes = self._from_each_side(
            carried_mistakes, list(self.each(self._mistakes, examples, itertools.count(), votes))
        )
        likeness = self._likeness()
        return list(self.each(lambda n: self._estimate(n, votes[n], mistakes[n], likeness[n]), wanted))

    def _from_each_side(self, carry: Callable[..., Iterator[T]], planes: list[Planes | None]) -> list[tuple[T, ...]]:
        """For each frame, what reaches it from earlier frames and, unless live, from later ones."""
        sweeps = [(planes, self.forward)] + [(planes[::-1], self.backward[::-1])] * (not self.live)
        earlier, *later = self.each(lambda sweep: list(carry(*sweep)), sweeps)
        return list(zip(earlier, *(sweep[::-1] for sweep in later), strict=True))

    def _find_on_keys(self) -> None:
        """Where a class comes or goes between two key frames, close in on the frame at which it does."""
        while new := [n for n in self.keys if n not in self.findings]:
            self.findings |= zip(new, self.each(self.finder.find, [self.moments[n] for n in new]), strict=True)
            if not self.live:
                gaps = itertools.pairwise(self.keys)
                middles = [(a + b) // 2 for a, b in gaps if comes_or_goes(self.findings[a], self.findings[b])]
                self.keys = sorted({*self.keys, *middles})

    def _trails(self) -> list[range]:
        """Runs of frames that start at a key frame. Each frame is followed from the nearest one that it may use."""
        if self.live:
            return [range(*ends) for ends in itertools.pairwise([*self.keys, len(self.moments)])]
        gaps = [(left, (left + right) // 2, right) for left, right in itertools.pairwise(self.keys)]
        trails = [
            trail for left, middle, right in gaps for trail in (range(left, middle + 1), range(right, middle, -1))
        ]
        return sorted(trails, key=len, reverse=True)  # the short ones fill the workers' last gaps

    def _follow(self, trail: range) -> None:
        for source, n in itertools.pairwise(trail):
            step = self.forward[source] if n > source else self.backward[n]
            self.findings[n] = self.finder.follow(self.findings[source], step, self.moments[n])

    def _steadied(self, n: int, votes: Sequence[Votes | None]) -> Planes:
        finding = self.findings[n]
        if not self.finder.settings.steady:
            return finding.planes
        return reduce(
            Votes.plus, votes, own_votes(finding.planes, self.moments[n].working_shape, finding.measured)
        ).mean()

    def _mistakes(self, example: int | None, n: int, votes: Sequence[Votes | None]) -> Planes | None:
        if example is None:
            return None
        return self.finder.pins.mistakes(example, self._steadied(n, votes), self.moments[n].working_shape)

    def _likeness(self) -> np.ndarray:
        """[frames, C]"""
        findings = [finding for _, finding in sorted(self.findings.items())]
        likeness, fit = np.array([finding.likeness for finding in findings]), self.finder.likeness
        runs = np.cumsum([0, *(step.cut or step.leap for step in self.forward)])
        doubtful = [each for each in doubtful_appearances(findings, self.keys, runs) if fit.variety[each.label - 1]]
        looks = [(self.moments[n], each.label) for each in doubtful for n in each.clearest]
        seconds = self.each(lambda look: self.finder.second_look(*look), looks)
        for label, frames, clearest in doubtful:
            by_portrait = sum(itertools.islice(seconds, len(clearest))) / len(clearest)
            likeness[frames, label - 1] = fit.doubted(label, likeness[frames, label - 1], by_portrait)
        shots = np.cumsum([0, *(step.cut for step in self.forward)])
        return pooled(likeness, self.keys, shots) if self.finder.settings.steady else likeness

    def _estimate(
        self, n: int, votes: Sequence[Votes | None], mistakes: Sequence[Planes], likeness: np.ndarray
    ) -> Estimate:
        planes = reduce(mended, mistakes, self._steadied(n, votes))
        return Estimate(labels_of(planes, self.moments[n].shape), tuple(map(presence_of, likeness)))


def _forward(earlier: Moment, later: Moment) -> Step:
    later.from_previous = later.from_previous or step_between(earlier.grey, later.grey, later.seconds - earlier.seconds)
    return later.from_previous


def _backward(earlier: Moment, later: Moment) -> Step:
    earlier.from_next = earlier.from_next or step_between(later.grey, earlier.grey, later.seconds - earlier.seconds)
    return earlier.from_next
