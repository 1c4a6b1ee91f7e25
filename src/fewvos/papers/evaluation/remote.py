"""Spreading an evaluation over a Ray cluster, a class to a call, so that each support set is still fitted once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from uuid import UUID, uuid4

from fewvos.backbones.runtime import Runtime
from fewvos.formats.documents import grouped
from fewvos.methods.protocol import Choice
from fewvos.papers.evaluation.benchmark import Protocol, open_benchmark
from fewvos.papers.evaluation.evaluator import Evaluator, Trial
from fewvos.papers.evaluation.score_log import Scores
from fewvos.runs.cluster import Cluster


@dataclass(frozen=True)
class _WorkerSetup:
    """From which a worker builds its own evaluator. The paths are the same on every machine."""

    path: Path = field(compare=False)
    protocol: Protocol = field(compare=False)
    choices: Mapping[str, Choice] = field(compare=False)
    runtime: Runtime
    window: int
    evaluation: UUID = field(default_factory=uuid4)


class RemoteEvaluator:
    def __init__(self, cluster: Cluster, local: Evaluator, protocol: Protocol, precision: str | None) -> None:
        ((_, self.runtime),) = cluster.map(Runtime.choose, [cluster.device], precision)
        self._cluster = cluster
        self._setup = _WorkerSetup(local.benchmark.path, protocol, local.choices, self.runtime, local.window)

    def run(self, trials: Sequence[Trial]) -> Iterator[tuple[Trial, Scores]]:
        for _, scored in self._cluster.map(
            _run, grouped(trials, lambda trial: trial.task.classes).values(), self._setup
        ):
            yield from scored


def _run(trials: Sequence[Trial], setup: _WorkerSetup) -> list[tuple[Trial, Scores]]:
    return list(_evaluator(setup).run(trials))


@lru_cache(1)
def _evaluator(setup: _WorkerSetup) -> Evaluator:
    return Evaluator(open_benchmark(setup.path, setup.protocol), setup.choices, setup.runtime, setup.window)
