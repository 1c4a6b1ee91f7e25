"""One evaluation from end to end: the tasks that are not yet in the score log are run, and all are reported."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fewvos.backbones.runtime import Runtime
from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.formats.documents import grouped
from fewvos.methods.protocol import Choice
from fewvos.papers.datasets.tasks import Task, save_tasks
from fewvos.papers.evaluation.benchmark import Protocol, open_benchmark
from fewvos.papers.evaluation.evaluator import FOLD, Evaluator, Trial
from fewvos.papers.evaluation.published import GROUPS, published_figures
from fewvos.papers.evaluation.remote import RemoteEvaluator
from fewvos.papers.evaluation.report import summarise
from fewvos.papers.evaluation.score_log import ScoreLog, key_of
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
    """Score methods on the same few-shot tasks. A stopped evaluation carries on when it is called again.

    Args:
        data: A data set, examples as `Segmenter.fit` takes them, or a list of episodes.
        choices: The methods, by their label in the report.
        out: The folder that gets episodes.json, scores.jsonl and report.json.
        protocol: How the tasks are sampled and narrowed. The default is the papers'.
        device: "cpu", "cuda", "cuda:N" or "mps". The default is the fastest that works.
        precision: "float32", "bfloat16" or "float16". The default is the fastest on the device.
        cluster: A Ray cluster over which the classes are spread.
        on_progress: Called with the number of finished trials and their total.

    Returns:
        The content of report.json.
    """
    runtime = Runtime.choose("cpu") if cluster else Runtime.choose(device, precision)
    benchmark = open_benchmark(data.absolute(), protocol)
    evaluator = Evaluator(benchmark, choices, runtime, protocol.window)
    worker = RemoteEvaluator(cluster, evaluator, protocol, precision) if cluster else evaluator
    score_log = _open_folder(out, benchmark.tasks)
    trials: list[Trial] = []
    notes = list(benchmark.notes)
    settings: dict[str, dict[str, Any]] = defaultdict(dict)
    for tasks in grouped(benchmark.tasks, lambda task: task.group if evaluator.has_weights_by_fold else None).values():
        for group, in_group in grouped(tasks, lambda task: task.group).items():
            for label, choice in choices.items():
                notes += _seen_classes(evaluator, label, in_group)
                settings[label][group] = about = {"method": choice.method, **evaluator.method(label, group).description}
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
                    key = key_of(facts, asdict(replace(task, group="", run=0)), benchmark.fingerprints(task))
                    trials.append(Trial(label, task, key))
        waiting = list({trial.key: trial for trial in trials if trial.key not in score_log.scores}.values())
        for done, (trial, scores) in enumerate(worker.run(waiting), len(trials) - len(waiting) + 1):
            score_log.add(trial.key, scores, method=trial.label, group=trial.task.group, query=trial.task.query)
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
                [(trial.task, score_log.scores[trial.key]) for trial in own], benchmark.is_published, protocol.window
            )
            | {"settings": settings[label]}
            for label, own in grouped(trials, lambda trial: trial.label).items()
        },
    }
    if benchmark.as_published:
        _add_published(report, shots=len(benchmark.tasks[0].support))
    with replacing(out / "report.json") as draft:
        draft.write_text(json.dumps(report, indent=1) + "\n")
    return report


def _add_published(report: dict[str, Any], shots: int) -> None:
    for method in report["methods"].values():
        settings = next(iter(method["settings"].values()))
        groups = GROUPS if len(method["groups"]) == len(GROUPS) - 1 else method["groups"]
        method["published"] = {name: published_figures(report["benchmark"], shots, settings, name) for name in groups}


def _open_folder(out: Path, tasks: Sequence[Task]) -> ScoreLog:
    score_log = ScoreLog(out / "scores.jsonl")
    foreign = [file for file in (out / "episodes.json", out / "report.json") if file.exists()]
    if foreign and not score_log.path.exists():
        raise FewvosError(f"{foreign[0]} would be lost, and no scores.jsonl is beside it. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    score_log.path.touch()
    save_tasks(out / "episodes.json", tasks)
    return score_log


def _seen_classes(evaluator: Evaluator, label: str, tasks: Sequence[Task]) -> list[str]:
    """Weights that were trained on a tested class are refused on the papers' benchmarks, and noted elsewhere."""
    trained = getattr(evaluator.method(label, tasks[0].group), "trained_classes", ())
    seen = sorted({name for task in tasks for name in task.classes} & set(trained))
    if seen and evaluator.benchmark.is_published:
        raise FewvosError(
            f"The weights of {label} were trained on {seen[0]!r}, which fold {tasks[0].group} tests. "
            f"Give each fold's own with {FOLD} in the path of --weights, or choose their fold with --folds."
        )
    return [f"{label} was trained on classes that are tested here: {', '.join(seen)}."] if seen else []
