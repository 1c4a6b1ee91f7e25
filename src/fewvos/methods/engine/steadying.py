"""Averaging masks along the flow, which fills the frames that were not outlined and steadies those that were."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fewvos.methods.engine.motion import Step
from fewvos.methods.engine.planes import Plane, Planes

FAINT = 1e-6  # the weight of a mask that was only carried: it counts where no other reaches


class Votes(NamedTuple):
    planes: Planes  # each already multiplied by the weight
    weight: Plane

    def plus(self, other: "Votes | None") -> "Votes":
        if other is None:
            return self
        planes = self.planes | other.planes
        planes |= {label: self.planes[label] + other.planes[label] for label in self.planes.keys() & other.planes}
        return Votes(planes, self.weight + other.weight)

    def mean(self) -> Planes:
        return {label: plane / self.weight for label, plane in self.planes.items()}


def own_votes(planes: Planes, shape: tuple[int, ...], measured: bool = True) -> Votes:
    if measured:
        return Votes(planes, np.ones(shape, np.float32))
    return Votes({label: plane * FAINT for label, plane in planes.items()}, np.full(shape, FAINT, np.float32))


def carried_votes(measured: Sequence[Planes | None], steps: Sequence[Step]) -> Iterator[Votes | None]:
    """For each frame, the votes of the frames before it in its shot. `steps[n]` leads from frame n to frame n + 1."""
    votes: Votes | None = None
    yield votes
    for planes, step in zip(measured, steps, strict=False):
        if planes is not None:
            votes = own_votes(planes, step.memory.shape).plus(votes)
        if step.cut or votes is None:
            votes = None
        else:
            votes = Votes(step.carry_all(votes.planes), step.carry(votes.weight))
            for plane in (*votes.planes.values(), votes.weight):
                plane *= step.memory
        yield votes
