"""How like its class each frame's find is: first as its key frame has it, then after a second look and pooling."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fewvos.methods.engine.moments import Finding

POOLING = 0.2  # the most that the rest of its shot can change a frame's likeness
LOOKS = 2  # key frames of one appearance that get a second look
SURE = 2  # a likeness that no second look could bring under 1


class Appearance(NamedTuple):
    """Frames that flow joins, in all of which a class is outlined."""

    label: int
    frames: list[int]
    clearest: list[int]  # key frames, the likest first


def doubtful_appearances(findings: Sequence[Finding], keys: Collection[int], runs: np.ndarray) -> Iterator[Appearance]:
    """`runs` gives the frames that flow joins the same number."""
    for label, likeness in enumerate(np.transpose([finding.likeness for finding in findings]), 1):
        states = [(run, label in finding.planes) for run, finding in zip(runs, findings, strict=True)]
        for (_, outlined), group in itertools.groupby(range(len(findings)), states.__getitem__):
            frames = list(group)
            clearest = sorted((n for n in frames if n in keys), key=likeness.__getitem__, reverse=True)[:LOOKS]
            if outlined and likeness[clearest[0]] < SURE:
                yield Appearance(label, frames, clearest)


def pooled(likeness: np.ndarray, keys: Sequence[int], shots: np.ndarray) -> np.ndarray:
    """Likeness [frames, C], drawn towards the mean of the key frames of each frame's shot."""
    means = np.stack([likeness[keys][shots[keys] == shot].mean(0) for shot in range(shots[-1] + 1)])
    return likeness + (means[shots] - likeness).clip(-POOLING, POOLING)


def comes_or_goes(first: Finding, second: Finding) -> bool:
    low, high = np.sort([first.likeness, second.likeness], axis=0)
    return bool(((low < 1 - POOLING) & (high > 1)).any())
