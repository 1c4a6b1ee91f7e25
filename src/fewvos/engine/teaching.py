"""Which corrected frames teach a frame, and the teaching itself."""

from collections.abc import Iterable, Sequence

import numpy as np

from fewvos.engine.finder import Finder
from fewvos.engine.lessons import Lesson, teach
from fewvos.engine.moments import Moment
from fewvos.engine.motion import Step
from fewvos.engine.planes import Planes
from fewvos.engine.workers import Map

REACH = 24  # frames to each side; no more than a chunk is given around it
FADE = 12  # the last of those, over which a lesson's say falls to nothing
LEAST_OUTSIDE = 0.1  # the share of a crop that must be labelled as not of a class, or a lesson would only spread it
LEAP = 4  # frames that a leap counts as, since what follows one may be another animal


class Teaching:
    """Each frame learns from the nearest frame of its shot, on each side, that is one of the examples."""

    def __init__(
        self, moments: Sequence[Moment], steps: Sequence[Step], pupils: Iterable[Moment], finder: Finder, each: Map
    ) -> None:
        self.finder = finder
        lengths = [0, *(REACH + 1 if step.cut else LEAP if step.leap else 1 for step in steps)]
        places = dict(zip((moment.index for moment in moments), np.cumsum(lengths).tolist(), strict=True))
        pinned = [moment for moment in moments if moment.example is not None and finder.settings.outline_every]
        self.teachers = {pupil.index: _nearest(pupil, pinned, places) for pupil in pupils if pupil.example is None}
        new = {moment.index: moment for near in self.teachers.values() for moment, _ in near if not moment.lesson}
        for moment, lesson in zip(new.values(), each(self._learn, new.values()), strict=True):
            moment.lesson = lesson

    def amend(self, moment: Moment, planes: Planes) -> Planes:
        lessons = [(teacher.lesson, say) for teacher, say in self.teachers.get(moment.index, []) if teacher.lesson]
        if not lessons:
            return planes
        amended = {label: plane.copy() for label, plane in planes.items()}
        for box, pyramid in self.finder.crops_around(moment, planes).items():
            teach(lessons, {label: plane[box.slices] for label, plane in amended.items()}, pyramid)
        return amended

    def _learn(self, moment: Moment) -> Lesson | None:
        assert moment.example is not None
        truth, known = self.finder.pins.truth(moment.example, moment.working_shape)
        crops = self.finder.crops_around(moment, truth)
        labels = [
            label
            for label, plane in truth.items()
            if any((known - plane)[box.slices].mean() > LEAST_OUTSIDE for box in crops)
        ]
        parts = [
            (pyramid, {label: truth[label][box.slices] for label in labels}, known[box.slices])
            for box, pyramid in crops.items()
        ]
        return Lesson.fit(parts) if labels else None


def _nearest(pupil: Moment, pinned: list[Moment], places: dict[int, int]) -> list[tuple[Moment, float]]:
    """The pupil's teachers, each with its say."""
    earlier = [moment for moment in pinned if moment.index < pupil.index]
    sides = earlier[-1:] + pinned[len(earlier) :][:1]
    says = [min((REACH + 1 - abs(places[moment.index] - places[pupil.index])) / FADE, 1) for moment in sides]
    return [(moment, say) for moment, say in zip(sides, says, strict=True) if say > 0]
