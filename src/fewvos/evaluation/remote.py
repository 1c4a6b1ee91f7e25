"""Spreading an evaluation over a Ray cluster, a class to a call, so that each support set is still fitted once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from uuid import UUID, uuid4

from fewvos.backbones.runtime import Runtime
from fewvos.evaluation.benchmark import Protocol, open_benchmark
from fewvos.evaluation.judge import Job, Judge
from fewvos.evaluation.ledger import Scores
from fewvos.evaluation.report import grouped
from fewvos.methods.protocol import Choice
from fewvos.runs.cluster import Cluster


@dataclass(frozen=True)
class _Brief:
    """From which a worker builds its own judge. The paths are the same on every machine."""

    path: Path = field(compare=False)
    protocol: Protocol = field(compare=False)
    choices: Mapping[str, Choice] = field(compare=False)
    runtime: Runtime
    window: int
    evaluation: UUID = field(default_factory=uuid4)


class RemoteJudge:
    def __init__(self, cluster: Cluster, local: Judge, protocol: Protocol, precision: str | None) -> None:
        ((_, self.runtime),) = cluster.map(Runtime.choose, [cluster.device], precision)
        self._cluster = cluster
        self._brief = _Brief(local.benchmark.path, protocol, local.choices, self.runtime, local.window)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Scores]]:
        for _, scored in self._cluster.map(_run, grouped(jobs, lambda job: job.task.classes).values(), self._brief):
            yield from scored


def _run(jobs: Sequence[Job], brief: _Brief) -> list[tuple[Job, Scores]]:
    return list(_judge(brief).run(jobs))


@lru_cache(1)
def _judge(brief: _Brief) -> Judge:
    return Judge(open_benchmark(brief.path, brief.protocol), brief.choices, brief.runtime, brief.window)
