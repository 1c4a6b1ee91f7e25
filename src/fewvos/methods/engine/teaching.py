"""Which corrected frames teach a frame, and with how much say."""

from collections.abc import Sequence

import numpy as np

from fewvos.methods.engine.consensus import REACH
from fewvos.methods.engine.finder import Finder
from fewvos.methods.engine.moments import Moment, flow_into
from fewvos.methods.engine.workers import Map

FADE = 6  # the last frames of a lesson's reach, over which its say falls to nothing
LEAP = 4  # frames that a leap counts as, since what follows one may be another animal


def hand_out_lessons(moments: Sequence[Moment], finder: Finder, each: Map, *, live: bool) -> None:
    """Give each frame the lessons of the nearest corrected frames of its shot, one on each side."""
    pinned = [n for n, moment in enumerate(moments) if moment.example is not None]
    if not pinned or not finder.settings.outline_every:
        return
    new = [moments[n] for n in pinned if not moments[n].lesson]
    for moment, lesson in zip(new, each(finder.learn, new), strict=True):
        moment.lesson = lesson
    steps = each(flow_into, moments[:-1], moments[1:])
    places = np.cumsum([0, *(REACH + 1 if step.cut else LEAP if step.leap else 1 for step in steps)])
    teachers = [(place, moment.lesson) for place, moment in zip(places, moments, strict=True) if moment.lesson]
    for here, moment in zip(places, moments, strict=True):
        before = [(here - place, lesson) for place, lesson in teachers if place <= here][-1:]
        after = [(place - here, lesson) for place, lesson in teachers if place > here and not live][:1]
        near = sorted((entry for entry in before + after if entry[0] <= REACH), key=lambda entry: -entry[0])
        moment.lessons = [(lesson, min((REACH + 1 - int(away)) / FADE, 1)) for away, lesson in near]
