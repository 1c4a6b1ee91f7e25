"""The order of work in one window of frames: flow, outlines, the verdict on each class, then steadying."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TypeVar

from fewvos.methods.engine.finder import Finder
from fewvos.methods.engine.moments import Moment
from fewvos.methods.engine.motion import Step, step_back, step_between
from fewvos.methods.engine.pins import carried_mistakes, mended
from fewvos.methods.engine.planes import Planes, labels_of
from fewvos.methods.engine.presence import presence_of
from fewvos.methods.engine.schedule import Schedule, surveys_of
from fewvos.methods.engine.steadying import Votes, carried_votes, mean_of
from fewvos.methods.engine.verdicts import likeness_by_frame
from fewvos.methods.engine.workers import Map
from fewvos.records import Estimate

T = TypeVar("T")


class Window:
    """Frames from one key frame on. Offline the last one is a key frame too; live, nothing flows backward."""

    def __init__(
        self, moments: Sequence[Moment], around: Sequence[Moment], finder: Finder, each: Map, *, live: bool
    ) -> None:
        """`around` are these frames and those within reach of them."""
        self.moments, self.finder, self.each, self.live = moments, finder, each, live
        for moment in around:
            moment.turn_to(finder)
        self.surveys = surveys_of(
            around, finder, each, live=live
        )  # begun first, so that flow fills the workers' last gaps
        # forward[n] leads from frame n to frame n + 1, and backward[n] back again.
        self.forward: list[Step] = list(each(_forward, moments[:-1], moments[1:]))
        self.backward: list[Step] = [] if live else list(each(_backward, self.forward, moments[:-1], moments[1:]))

    def estimates(self, wanted: range) -> list[Estimate]:
        schedule = Schedule(self.moments, self.forward, self.backward, self.finder, live=self.live)
        schedule.run(self.surveys, self.each)
        likeness = likeness_by_frame(self.moments, self.forward, schedule.findings, self.finder, self.each, self.live)
        outlined = [schedule.outlines.get(n) for n in range(len(self.moments))]
        votes = self._from_each_side(carried_votes, outlined)

        def steadied(n: int) -> Planes:
            if (own := outlined[n]) is None:
                return mean_of(votes[n])
            if not self.finder.settings.steady:
                return own
            return mean_of([Votes.of(own, self.moments[n].working_shape), *votes[n]])

        def mistakes_at(n: int, moment: Moment) -> Planes | None:
            example = self.finder.pins.example_of(moment)
            return None if example is None else self.finder.pins.mistakes(example, steadied(n), moment.working_shape)

        mistakes = self._from_each_side(carried_mistakes, list(self.each(mistakes_at, itertools.count(), self.moments)))

        def estimate(n: int) -> Estimate:
            labels = labels_of(reduce(mended, mistakes[n], steadied(n)), self.moments[n].shape)
            return Estimate(labels, tuple(map(presence_of, likeness[n])))

        return list(self.each(estimate, wanted))

    def _from_each_side(self, carry: Callable[..., Iterator[T]], planes: list[Planes | None]) -> list[tuple[T, ...]]:
        """For each frame, what reaches it from earlier frames and, unless live, from later ones."""
        sweeps = [(planes, self.forward)] + [(planes[::-1], self.backward[::-1])] * (not self.live)
        earlier, *later = self.each(lambda sweep: list(carry(*sweep)), sweeps)
        return list(zip(earlier, *(sweep[::-1] for sweep in later), strict=True))


def _forward(earlier: Moment, later: Moment) -> Step:
    later.from_previous = later.from_previous or step_between(earlier.grey, later.grey, later.seconds - earlier.seconds)
    return later.from_previous


def _backward(onward: Step, earlier: Moment, later: Moment) -> Step:
    earlier.from_next = earlier.from_next or step_back(onward, later.grey, earlier.grey)
    return earlier.from_next
