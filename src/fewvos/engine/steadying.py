"""Averaging masks along the flow, which fills the frames that were not outlined and steadies those that were."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from fewvos.engine.motion import Step
from fewvos.engine.planes import Plane, Planes


class Votes(NamedTuple):
    planes: Planes  # each already multiplied by the weight
    weight: Plane

    @classmethod
    def of(cls, planes: Planes, shape: tuple[int, ...]) -> "Votes":
        return cls(planes, np.ones(shape, np.float32))

    def plus(self, other: "Votes") -> "Votes":
        planes = self.planes | other.planes
        planes |= {label: self.planes[label] + other.planes[label] for label in self.planes.keys() & other.planes}
        return Votes(planes, self.weight + other.weight)

    def carried(self, step: Step) -> "Votes":
        votes = Votes(step.carry_all(self.planes), step.carry(self.weight))
        for plane in (*votes.planes.values(), votes.weight):
            plane *= step.memory
        return votes


def mean_of(votes: Iterable[Votes | None]) -> Planes:
    planes, weight = reduce(Votes.plus, filter(None, votes))
    scale = np.reciprocal(weight.clip(1e-30))
    return {label: plane * scale for label, plane in planes.items()}


def votes_after(planes: Planes, steps: Sequence[Step]) -> Votes:
    return reduce(Votes.carried, steps, Votes.of(planes, steps[0].memory.shape))


def carried_votes(outlined: Sequence[Planes | None], steps: Sequence[Step]) -> Iterator[Votes | None]:
    """For each frame, the votes of the frames before it in its shot. `steps[n]` leads from frame n to frame n + 1."""
    votes: Votes | None = None
    yield votes
    for planes, step in zip(outlined, steps, strict=False):
        if planes is not None:
            own = Votes.of(planes, step.memory.shape)
            votes = own.plus(votes) if votes else own
        votes = votes.carried(step) if votes and not step.cut else None
        yield votes
