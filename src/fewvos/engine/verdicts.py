"""How like its class each frame's find is: as its key frame has it, then after a second look and pooling."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fewvos.engine.finder import Finder
from fewvos.engine.moments import Finding, Moment
from fewvos.engine.motion import Step
from fewvos.engine.presence import hopeful
from fewvos.engine.workers import Map

POOLING = 0.2  # the most that the rest of its shot can change a frame's likeness
LOOKS = 2  # key frames of one appearance that get a second look
SURE = 1.8  # a likeness that a second look would leave well over 1


def likeness_by_frame(
    moments: Sequence[Moment],
    steps: Sequence[Step],
    found: Mapping[int, Finding],
    finder: Finder,
    each: Map,
    live: bool,
) -> np.ndarray:
    """[frames, C]. Each frame takes after the nearest key frame, or the last one if live.

    Surveys stand in for key frames beyond those that were `found`, so that a verdict rests on more of its shot.
    """
    rows = {n: moment.survey.sighting.likeness for n, moment in enumerate(moments) if moment.survey}
    rows |= {n: finding.likeness for n, finding in found.items()}
    keys = np.array(sorted(rows))
    likeness = np.array([rows[n] for n in keys])
    runs = np.cumsum([0, *(step.cut or step.leap for step in steps)])[keys]
    doubtful = []
    for label, appearance in appearances(hopeful(likeness), runs):
        own = likeness[:, label - 1]
        clearest = sorted((k for k in appearance if keys[k] in found), key=lambda k: -own[k])[:LOOKS]
        if clearest and finder.likeness.variety[label - 1] and own[appearance].max() < SURE:
            doubtful.append((label, appearance, keys[clearest].tolist()))
    looks = [(moments[n], found[n], label) for label, _, clearest in doubtful for n in clearest]
    second = each(lambda look: finder.second_look(*look), looks)
    for label, appearance, clearest in doubtful:
        by_portrait = sum(itertools.islice(second, len(clearest))) / len(clearest)
        likeness[appearance, label - 1] = finder.likeness.doubted(label, likeness[appearance, label - 1], by_portrait)
    if finder.settings.steady:
        likeness = pooled(likeness, np.cumsum([0, *(step.cut for step in steps)])[keys])
    last_frames = keys[1:] - 1 if live else (keys[:-1] + keys[1:]) // 2
    return likeness[np.searchsorted(last_frames, range(len(moments)))]


def appearances(outlined: np.ndarray, runs: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """A label, and the consecutive rows of `outlined` [N, C] that have it within one run of frames that flow joins."""
    for label, column in enumerate(outlined.T, 1):
        states = list(zip(runs, column, strict=True))
        for (_, there), places in itertools.groupby(range(len(states)), states.__getitem__):
            if there:
                yield label, np.array(list(places))


def pooled(likeness: np.ndarray, shots: np.ndarray) -> np.ndarray:
    """Likeness [N, C], drawn towards the mean of its shot."""
    same = shots[:, None] == shots
    return likeness + (same @ likeness / same.sum(1, keepdims=True) - likeness).clip(-POOLING, POOLING)
