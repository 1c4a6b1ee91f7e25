"""fewvos evaluate"""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from fewvos.cli import options
from fewvos.errors import FewvosError
from fewvos.methods import check_method, check_preset
from fewvos.text import printable

_TASKS = "Tasks"


def _task_option(text: str, **more: object) -> typer.models.OptionInfo:
    return typer.Option(help=text, rich_help_panel=_TASKS, **more)  # type: ignore[call-overload]


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(
            help="Examples as `fit` takes them, YouTube-VIS, PASCAL VOC, VSPW, DAVIS or a list of episodes."
        ),
    ],
    out: Annotated[Path, typer.Option(help="For the episodes, scores and report. A stopped evaluation carries on.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[:KEY=VALUE,...]",
            help="A method, with its own settings, weights, preset and name; may be repeated.",
            show_default="the engine",
        ),
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="PATH", help="The methods' weights; {fold} and {method} are filled in.")
    ] = None,
    preset: options.Preset = None,
    settings: options.Settings = None,
    recipe: options.Recipe = None,
    online_learning: options.OnlineLearning = False,
    folds: Annotated[
        list[str] | None,
        typer.Option("--folds", "--tracks", metavar="NAME,...", help="Only these.", rich_help_panel=_TASKS),
    ] = None,
    classes: Annotated[list[str] | None, _task_option("Only these classes.", metavar="NAME,...")] = None,
    shots: Annotated[int | None, _task_option("Examples in a task.", min=1, show_default="5; MiniVSPW 1")] = None,
    runs: Annotated[int, _task_option("How often the tasks are drawn.", min=1)] = 5,
    seed: Annotated[int, _task_option("Of the draws.")] = 2020,
    tasks: Annotated[int, _task_option("Photographs, or frames of MiniVSPW, in a run.", min=1)] = 1000,
    every: Annotated[int, _task_option("Take only every Nth frame of a video.", min=1)] = 1,
    episodes: Annotated[Path | None, _task_option("Take the tasks from an earlier run's episodes.json.")] = None,
    size: Annotated[str | None, _task_option("Score on this canvas, such as 241x425.")] = None,
    window: Annotated[int, _task_option("W of the video consistency VC_W.", min=2, max=64)] = 3,
    min_pixels: Annotated[int, _task_option("From which a class counts in a COCO photograph.", min=1)] = 2048,
    split: Annotated[str | None, _task_option("Of a DAVIS-style folder, such as val.")] = None,
    pascal: Annotated[Path | None, _task_option("PASCAL VOC, which gives MiniVSPW its examples.")] = None,
    lists: Annotated[Path | None, _task_option("The folder of MiniVSPW's lists, or of PASCAL's val.txt.")] = None,
    by_class: Annotated[bool, typer.Option("--by-class", help="Also print each class's figures.")] = False,
    device: options.Device = None,
    precision: options.Precision = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Score methods on the papers' benchmarks, or on your own labelled data."""
    shared = options.parse_settings(settings, recipe, online_learning)
    shared |= {name: value for name, value in (("weights", weights), ("preset", preset)) if value}
    entries = [_entry(text, shared) for text in method or ["fewvos"]]
    if len({label for label, _, _ in entries}) < len(entries):
        raise FewvosError("Two methods have the same name; tell them apart with NAME:name=OTHER.")
    if not data.exists():
        raise FewvosError(f"{data} does not exist. Check the path of the data set.")

    from rich.console import Console

    from fewvos.cli.progress import count_bar
    from fewvos.methods.protocol import Choice
    from fewvos.papers.evaluation import runner
    from fewvos.papers.evaluation.benchmark import Protocol
    from fewvos.papers.evaluation.tables import legend, tables
    from fewvos.runs.cluster import connect

    choices = {
        label: Choice(name, own.pop("preset", "balanced"), own.pop("weights", None), settings=own)
        for label, name, own in entries
    }
    protocol = Protocol(
        shots=shots,
        runs=runs,
        seed=seed,
        tasks=tasks,
        groups=options.parse_classes(folds) or (),
        classes=options.parse_classes(classes) or (),
        every=every,
        window=window,
        size=size,
        min_pixels=min_pixels,
        split=split,
        pascal=pascal and pascal.absolute(),
        lists=lists and lists.absolute(),
        episodes=episodes and episodes.absolute(),
    )
    with connect(ray, device) if ray else nullcontext() as cluster, count_bar("tasks") as advance:
        report = runner.evaluate(
            data, choices, out, protocol, device=device, precision=precision, cluster=cluster, on_progress=advance
        )
    if as_json:
        print(json.dumps(report))
        return
    for table in tables(report, by_class=by_class):
        Console(width=250).print(table)
    for line in (*legend(report), *report["notes"], f"Each class's figures are in {out / 'report.json'}."):
        print(printable(line))


def _entry(text: str, shared: Mapping[str, options.Value]) -> tuple[str, str, dict[str, Any]]:
    """Read "tti:keyframe=false,name=G+L" as a label, a method and its settings."""
    name, _, own = (part.strip() for part in text.partition(":"))
    check_method(name)
    settings = {**shared, **options.parse_settings(options.parse_classes([own]))}
    if "preset" in settings:
        check_preset(settings["preset"])
    if "weights" in settings:
        settings["weights"] = str(Path(str(settings["weights"]).replace("{method}", name)).expanduser().absolute())
    return str(settings.pop("name", text)), name, settings
