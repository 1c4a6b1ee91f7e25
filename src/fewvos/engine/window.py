"""The order of work in one window of frames: flow, outlines, the verdict on each class, then steadying."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TypeVar

from fewvos.engine.finder import Finder
from fewvos.engine.moments import Moment, flow_back, flow_into
from fewvos.engine.motion import Step
from fewvos.engine.pins import carried_mistakes, mended
from fewvos.engine.planes import Planes, labels_of
from fewvos.engine.presence import presence_of
from fewvos.engine.schedule import Schedule, surveys_of
from fewvos.engine.steadying import Votes, carried_votes, mean_of
from fewvos.engine.teaching import Teaching
from fewvos.engine.verdicts import likeness_by_frame
from fewvos.engine.workers import Map
from fewvos.records import Estimate

T = TypeVar("T")


class Window:
    """The `near` frames are outlined; the rest of those `around` them only vote.

    The near ones start at a key frame. Offline they end at one too; live, nothing flows backward.
    """

    def __init__(self, around: Sequence[Moment], near: slice, finder: Finder, each: Map, *, live: bool) -> None:
        self.around, self.near, self.finder, self.each, self.live = around, near, finder, each, live
        self.moments = moments = around[near]
        for moment in around:
            moment.turn_to(finder, finder.pins.example_of)
        # Begun first, so that flow fills the workers' last gaps.
        self.surveys = surveys_of(around, finder, each, live=live)
        self.steps: list[Step] = list(each(flow_into, around[:-1], around[1:]))
        # forward[n] leads from near frame n to frame n + 1, and backward[n] back again.
        self.forward = self.steps[near.start : near.stop - 1]
        self.backward: list[Step] = [] if live else list(each(flow_back, self.forward, moments[:-1], moments[1:]))

    def estimates(self, wanted: range) -> list[Estimate]:
        """`wanted` counts from the first near frame."""
        schedule = Schedule(self.moments, self.forward, self.backward, self.finder, live=self.live)
        schedule.run(self.surveys, self.each)
        found = {self.near.start + n: finding for n, finding in schedule.findings.items()}
        likeness = likeness_by_frame(self.around, self.steps, found, self.finder, self.each, self.live)[self.near]
        outlined = [schedule.outlines.get(n) for n in range(len(self.moments))]
        pins = self.finder.pins
        pinned = {n: moment.example for n, moment in enumerate(self.moments) if moment.example is not None}
        votes = self._from_each_side(carried_votes, outlined, {*wanted, *pinned})

        def steadied(n: int) -> Planes:
            if (own := outlined[n]) is None:
                return mean_of(votes[n])
            if not self.finder.settings.steady:
                return own
            return mean_of([Votes.of(own, self.moments[n].working_shape), *votes[n]])

        made = {n: pins.mistakes(example, steadied(n), self.moments[n].working_shape) for n, example in pinned.items()}
        mistakes = self._from_each_side(carried_mistakes, [made.get(n) for n in range(len(self.moments))], {*wanted})
        teaching = Teaching(self.around, self.steps, [self.moments[n] for n in wanted], self.finder, self.each)

        def estimate(n: int) -> Estimate:
            planes = teaching.amend(self.moments[n], reduce(mended, mistakes[n], steadied(n)))
            return Estimate(labels_of(planes, self.moments[n].shape), tuple(map(presence_of, likeness[n])))

        return list(self.each(estimate, wanted))

    def _from_each_side(
        self, carry: Callable[..., Iterator[T]], planes: list[Planes | None], needed: set[int]
    ) -> dict[int, list[T]]:
        """For each needed frame, what reaches it from earlier frames and, unless live, from later ones."""

        def sweep(places: range, steps: list[Step]) -> dict[int, T]:
            carried = zip(places, carry([planes[n] for n in places], steps[: len(places) - 1]), strict=True)
            return {n: arrived for n, arrived in carried if n in needed}

        places = [range(max(needed) + 1)] + [range(len(planes) - 1, min(needed) - 1, -1)] * (not self.live)
        sides = list(self.each(sweep, places, [self.forward, self.backward[::-1]]))
        return {n: [side[n] for side in sides] for n in needed}
