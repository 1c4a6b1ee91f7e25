"""`fewvos segment`."""

import json
import re
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fewvos.cli import options
from fewvos.cli.terminal import check_examples_and_out, check_exists
from fewvos.errors import FewvosError, describe

_FRAMES = "Frames"


def segment(
    examples: options.Examples,
    videos: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO...", help="Video files, folders of frames, folders of videos, or photographs."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")],
    preset: options.Preset = None,
    classes: options.Classes = None,
    mask_values: options.MaskValues = None,
    threshold: options.Threshold = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace results that came from other examples or settings.")
    ] = False,
    as_json: options.Json = False,
    start: Annotated[
        str, typer.Option(metavar="WHEN", help="A frame (120) or a time (4.5s, 1:30).", rich_help_panel=_FRAMES)
    ] = "0",
    end: Annotated[
        str | None, typer.Option(metavar="WHEN", help="The first frame or time left out.", rich_help_panel=_FRAMES)
    ] = None,
    every: Annotated[
        int, typer.Option(min=1, metavar="N", help="Take frames 0, N, 2N...", rich_help_panel=_FRAMES)
    ] = 1,
    live: Annotated[
        bool, typer.Option("--live", help="Use no later frame for a frame's mask.", rich_help_panel=_FRAMES)
    ] = False,
    method: options.Method = None,
    weights: options.Weights = None,
    settings: options.Settings = None,
    recipe: options.Recipe = None,
    online_learning: options.OnlineLearning = False,
    device: options.Device = None,
    precision: options.Precision = None,
    ray: options.Ray = None,
    shard: Annotated[
        str,
        typer.Option(metavar="I/N", help="Take only share I (from 0) of N of the videos.", rich_help_panel="Machine"),
    ] = "0/1",
) -> None:
    """Segment the examples' classes in every frame of the videos. The same command carries on after a stop."""
    began = time.monotonic()
    try:
        first, last = (
            options.parse_frame_or_time(start, "--start"),
            options.parse_frame_or_time(end, "--end") if end else None,
        )
        chosen = options.parse_settings(settings, recipe, online_learning)
        thresholds = options.parse_threshold(threshold)
        share, shares = _parse_shard(shard)
        check_examples_and_out(examples, out)
        for video in videos:
            check_exists(video, "video")

        from fewvos.cli.report import RunReporter
        from fewvos.runs.batch import check_bounds, segment_videos
        from fewvos.runs.naming import find_inputs, require_videos
        from fewvos.segmenter import Segmenter

        check_bounds(first, last, every)
        inputs = find_inputs(videos, out, ignore=[examples])
        sources = require_videos(inputs)
        if shares > 1:
            sources = sorted(sources, key=lambda source: source.name)[share::shares]
        report = RunReporter(sources, out, began, as_json, inputs.passed_over)
        with ExitStack() as stack:
            stack.enter_context(report)
            segmenter = Segmenter.fit(
                examples,
                method=method,
                preset=preset,
                weights=weights,
                live=live or None,
                settings=chosen,
                classes=options.parse_classes(classes),
                mask_values=mask_values,
                device=None if ray and device != "cpu" else device,  # the GPUs may all be on other machines
                precision=precision,
                on_progress=report.fitting,
            )
            report.fitted(segmenter, examples)
            workers = None
            if ray:
                from fewvos.runs.cluster import connect
                from fewvos.runs.pieces import RayWorkers

                workers = RayWorkers(stack.enter_context(connect(ray, device)), segmenter, precision)
            segment_videos(
                segmenter,
                sources,
                out,
                overwrite=overwrite,
                start=first,
                stop=last,
                every=every,
                threshold=thresholds,
                workers=workers,
                on_progress=report.progress,
                on_outcome=report.outcome,
                on_wait=report.wait,
                passed_over=inputs.passed_over,
            )
    except (FewvosError, OSError) as error:
        if as_json:
            print(
                json.dumps({"version": 1, "complete": False, "error": describe(error), "videos": [], "passed_over": []})
            )
        raise
    report.conclude()


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or int(match[1]) >= int(match[2]):
        raise FewvosError(f"--shard takes I/N with I from 0 to N-1, such as 0/4, not {text!r}.")
    return int(match[1]), int(match[2])
