"""One table of how long every feature takes: from Python, as a command, and through the web page's server.

    python -m benchmarks speed features WORK [SECTION...]

WORK keeps the inputs and the times, so that the sections can be run one by one. Python is timed with its networks
loaded. A command starts a process, and so does the page's first run.
"""

import argparse
import json
import shutil
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx

import fewvos
from benchmarks.inputs import command, measured
from benchmarks.speed.feature_inputs import DATA_SETS, RABBIT, TRAINED, Inputs
from fewvos.export import FORMATS
from fewvos.formats import read_examples
from fewvos.methods.protocol import Choice

COLUMNS = ("Python, small", "Python, large", "Command, small", "Command, large", "Page, small", "Page, large")
PRESETS = ("fast", "balanced", "best")
Times = Iterator[tuple[str, str, float]]  # feature, interface, seconds


def seconds(action: Callable[..., object], *arguments: object, **options: object) -> float:
    began = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - began


def fresh(given: Inputs) -> Path:
    return given.folder.parent / "scratch" / uuid.uuid4().hex


def as_command(feature: str, *arguments: object) -> Times:
    yield feature, "Command", measured(*arguments).seconds


def fit_and_segment(given: Inputs, names: tuple[str, ...]) -> Times:
    for name in names:
        options = {"preset": name} if name in PRESETS else {"method": name, "weights": given.checkpoint(name)}
        flags = [part for key, value in options.items() if value for part in (f"--{key}", value)]
        if given.folder.name == "small":
            fewvos.Segmenter.fit(given.examples, **options)  # loads the networks
        began = time.perf_counter()
        segmenter = fewvos.Segmenter.fit(given.examples, **options)
        yield f"fit, {name}", "Python", time.perf_counter() - began
        yield f"segment, {name}", "Python", seconds(fewvos.segment_videos, segmenter, given.video, fresh(given))
        yield from as_command(f"segment, {name}", "segment", given.examples, given.video, "--out", fresh(given), *flags)


def fits(given: Inputs) -> Times:
    segmenter, saved = fewvos.Segmenter.fit(given.examples), fresh(given).with_suffix(".fewvos")
    yield "check the examples", "Python", seconds(segmenter.check)
    yield "save a fit", "Python", seconds(segmenter.save, saved)
    yield "load a fit", "Python", seconds(fewvos.Segmenter.load, saved)
    yield from as_command("fit, balanced", "fit", given.examples, "--out", saved)
    results = shutil.copytree(given.results, fresh(given))
    yield "threshold", "Python", seconds(fewvos.set_threshold, results, 1)
    yield from as_command("threshold", "threshold", results, 0)


def files(given: Inputs) -> Times:
    for name in ("masks", *DATA_SETS, "label-studio"):
        yield f"read {name}", "Python", seconds(read_examples, given.data_set(name))
    for name in FORMATS:
        yield f"export {name}", "Python", seconds(fewvos.export_results, given.results, format=name, out=fresh(given))
        yield from as_command(f"export {name}", "export", given.results, "--format", name, "--out", fresh(given))


def research(given: Inputs) -> Times:
    from fewvos.papers.evaluation.benchmark import Protocol
    from fewvos.papers.evaluation.runner import evaluate
    from fewvos.papers.training.data import open_training_data
    from fewvos.papers.training.recipes import choose_recipe
    from fewvos.papers.training.trainer import Machine, Trainer, training_runtime

    data, protocol = next(given.data_set("coco").rglob("*.json")), Protocol(shots=given.shots, runs=1, tasks=4)
    yield "evaluate, 4 tasks", "Python", seconds(evaluate, data, {"engine": Choice()}, fresh(given), protocol)
    flags = ("--shots", given.shots, "--runs", 1, "--tasks", 4, "--out", fresh(given))
    yield from as_command("evaluate, 4 tasks", "evaluate", data, *flags)
    found = open_training_data([data])
    for network in ("pspnet", "danet"):
        settings = {"steps": 3, "batch": 2, "shots": 1, "size": given.canvas, "backbone": "timm/resnet50.a1_in1k"}
        recipe, clock = choose_recipe(network, settings, videos=False, clips=given.frames), {}
        trainer = Trainer(network, found, recipe, fresh(given), Machine(training_runtime(None, None), 0, 1000, None))
        trainer.train(lambda step, _, clock=clock: clock.setdefault(step, time.perf_counter()))
        yield f"training step, {network}", "Python", clock[2] - clock[1]
        flags = [part for key, value in (settings | {"steps": 1}).items() for part in ("--set", f"{key}={value}")]
        yield from as_command(f"training step, {network}", "train", network, data, "--out", fresh(given), *flags)


@contextmanager
def served(given: Inputs) -> Iterator[httpx.Client]:
    folder = shutil.copytree(given.examples, fresh(given) / "examples").parent
    shutil.copy(given.video, folder)
    with subprocess.Popen(
        command("ui", folder, "--port", 0, "--no-browser"), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stdout.readline().split()[-1].rstrip("/")
            hooks = {"response": [httpx.Response.raise_for_status]}
            with httpx.Client(base_url=f"{address}/api", timeout=600, trust_env=False, event_hooks=hooks) as client:
                yield client
        finally:
            server.terminate()


def page(given: Inputs) -> Times:
    with served(given) as client:

        def job(kind: str, **choice: object) -> None:
            client.post(kind, json=choice)
            while (state := client.get("project").json()["job"])["state"] == "running":
                time.sleep(0.05)
            if state["state"] != "done":
                raise SystemExit(state)

        def click(frame: int) -> None:
            point = (RABBIT[0] * given.width, RABBIT[1] * given.height, True)
            prompt = {"runs": empty, "label": 1, "effect": "add", "points": [point]}
            client.post("outline", json=prompt | {"subject": {"video": name, "frame": frame}})

        while (project := client.get("project").json())["opening"]:
            time.sleep(0.05)
        name = project["videos"][0]["name"]
        empty = client.get("labels", params={"video": name}).json()["runs"]
        click(0)  # loads SAM
        yield "seek", "Page", seconds(client.get, "picture", params={"video": name, "frame": given.frames - 1})
        yield "first click on a frame", "Page", seconds(click, given.frames - 1)
        yield "further click", "Page", seconds(click, given.frames - 1)
        run = partial(job, "run", videos=[name])
        for preset in PRESETS[:2]:
            yield f"segment, {preset}", "Page", seconds(run, preset=preset)
        yield "frames worth checking", "Page", seconds(client.get, "suggestions")
        for kind in FORMATS:
            yield f"export {kind}", "Page", seconds(job, "export", format=kind)


SECTIONS: dict[str, Callable[[Inputs], Times]] = {
    "inputs": lambda given: iter(()),
    "presets": partial(fit_and_segment, names=PRESETS),
    "transductive": partial(fit_and_segment, names=("tti", "repri", "naive-temporal")),
    "trained": partial(fit_and_segment, names=TRAINED),
    "fits": fits,
    "files": files,
    "research": research,
    "page": page,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    options = parser.parse_args()
    sizes = Inputs(options.work / "small", 320, 8, 1, "121x217"), Inputs(options.work / "large", 1920, 48, 5, "241x425")
    record = options.work / "times.json"
    table = json.loads(record.read_text()) if record.exists() else {}
    for given in sizes:
        given.make()
    for section in options.sections:
        for given in sizes:
            for feature, interface, taken in SECTIONS[section](given):
                table.setdefault(feature, {})[f"{interface}, {given.folder.name}"] = taken
                record.write_text(json.dumps(table))
    shutil.rmtree(options.work / "scratch", ignore_errors=True)
    print("| Seconds |", " | ".join(COLUMNS), "|\n|" + "---|" * (1 + len(COLUMNS)))
    for feature, times in table.items():
        print(f"| {feature} |", *(f"{times[column]:.2f} |" if column in times else "|" for column in COLUMNS))


if __name__ == "__main__":
    main()
