"""One evaluation from end to end: the tasks that are not yet in the ledger are run, and all are reported."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fewvos.backbones.runtime import Runtime
from fewvos.datasets.tasks import Task, save_tasks
from fewvos.errors import FewvosError
from fewvos.evaluation.benchmark import Protocol, open_benchmark
from fewvos.evaluation.judge import FOLD, Job, Judge
from fewvos.evaluation.ledger import Ledger, key_of
from fewvos.evaluation.remote import RemoteJudge
from fewvos.evaluation.report import grouped, summarise
from fewvos.files import replacing
from fewvos.methods.protocol import Choice
from fewvos.runs.cluster import Cluster

REPORT_VERSION = 1


def evaluate(
    data: Path,
    choices: Mapping[str, Choice],
    out: Path,
    protocol: Protocol = Protocol(),  # noqa: B008 (it is frozen)
    *,
    device: str | None = None,
    precision: str | None = None,
    cluster: Cluster | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """Score each labelled choice of method. `out` gets episodes.json, scores.jsonl and the report that is returned."""
    runtime = Runtime.choose("cpu") if cluster else Runtime.choose(device, precision)
    benchmark = open_benchmark(data.absolute(), protocol)
    judge = Judge(benchmark, choices, runtime, protocol.window)
    worker = RemoteJudge(cluster, judge, protocol, precision) if cluster else judge
    ledger = _open_folder(out, benchmark.tasks)
    jobs: list[Job] = []
    notes = list(benchmark.notes)
    settings: dict[str, dict[str, Any]] = defaultdict(dict)
    for tasks in grouped(benchmark.tasks, lambda task: judge.has_weights_by_fold and task.group).values():
        for group, in_group in grouped(tasks, lambda task: task.group).items():
            for label, choice in choices.items():
                notes += _seen_classes(judge, label, in_group)
                settings[label][group] = about = {"method": choice.method, **judge.method(label, group).description}
                facts = [
                    version("fewvos"),
                    about,
                    choice.preset,
                    choice.live,
                    worker.runtime.name,
                    benchmark.size,
                    protocol.window,
                ]
                for task in in_group:
                    key = key_of(facts, asdict(replace(task, group="", run=0)), benchmark.stamps(task))
                    jobs.append(Job(label, task, key))
        waiting = list({job.key: job for job in jobs if job.key not in ledger.scores}.values())
        for done, (job, scores) in enumerate(worker.run(waiting), len(jobs) - len(waiting) + 1):
            ledger.add(job.key, scores, method=job.label, group=job.task.group, query=job.task.query)
            on_progress(done, len(choices) * len(benchmark.tasks))
    report = {
        "version": REPORT_VERSION,
        "benchmark": benchmark.kind,
        "tasks": len(benchmark.tasks),
        "runs": len({task.run for task in benchmark.tasks}),
        "size": benchmark.size,
        "runtime": worker.runtime.name,
        "notes": list(dict.fromkeys(notes)),
        "methods": {
            label: summarise(
                [(job.task, ledger.scores[job.key]) for job in own], benchmark.is_published, protocol.window
            )
            | {"settings": settings[label]}
            for label, own in grouped(jobs, lambda job: job.label).items()
        },
    }
    with replacing(out / "report.json") as draft:
        draft.write_text(json.dumps(report, indent=1) + "\n")
    return report


def _open_folder(out: Path, tasks: Sequence[Task]) -> Ledger:
    ledger = Ledger(out / "scores.jsonl")
    foreign = [file for file in (out / "episodes.json", out / "report.json") if file.exists()]
    if foreign and not ledger.path.exists():
        raise FewvosError(f"{foreign[0]} would be lost, and no scores.jsonl is beside it. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    ledger.path.touch()
    save_tasks(out / "episodes.json", tasks)
    return ledger


def _seen_classes(judge: Judge, label: str, tasks: Sequence[Task]) -> list[str]:
    """Weights that were trained on a tested class are refused on the papers' benchmarks, and noted elsewhere."""
    trained = getattr(judge.method(label, tasks[0].group), "trained_classes", ())
    seen = sorted({name for task in tasks for name in task.classes} & set(trained))
    if seen and judge.benchmark.is_published:
        raise FewvosError(
            f"The weights of {label} were trained on {seen[0]!r}, which fold {tasks[0].group} tests. "
            f"Put {FOLD} in their path, or choose their fold with --folds."
        )
    return [f"{label} was trained on classes that are tested here: {', '.join(seen)}."] if seen else []
