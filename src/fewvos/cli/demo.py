"""`fewvos demo`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from fewvos.cli import options
from fewvos.text import printable


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the example, the masks and the overlay go.")] = Path(
        "fewvos-demo"
    ),
    preset: options.Preset = None,
    weights: options.Weights = None,
    device: options.Device = None,
) -> None:
    """Learn "person" from one picture, find people in a street video, and write an overlay to look at."""
    began = time.monotonic()
    from fewvos.cli.report import RunReporter
    from fewvos.demo import demo_examples, footage
    from fewvos.export import export
    from fewvos.files import set_aside
    from fewvos.formats.folder import save_example
    from fewvos.media.paths import is_export
    from fewvos.media.video import open_video
    from fewvos.results.reader import read_results
    from fewvos.runs import name_videos, segment_videos
    from fewvos.segmenter import Segmenter

    examples, sources = demo_examples(), name_videos([footage("bikes")], out)
    example, overlay = out / "carphone-example", out / "bikes-overlay.mp4"
    earlier = read_results(out / sources[0].name)
    again = earlier is not None and earlier.manifest.identity == open_video(sources[0].path).identity
    if not example.exists():
        save_example(example, examples.classes, examples.examples[0])
    with RunReporter(sources, out, began) as report:
        segmenter = Segmenter.fit(examples, preset=preset, weights=weights, device=device, on_progress=report.fitting)
        report.fitted(segmenter)
        segment_videos(segmenter, sources, out, overwrite=again, on_progress=report.progress, on_outcome=report.outcome)
    report.conclude()
    if is_export(overlay):  # of an earlier demo
        overlay.unlink()
    elif overlay.exists():
        set_aside(overlay)
    export(out / sources[0].name, format="overlay", out=overlay)
    print(printable(f"Example: {example} (one picture of a man in a car, model-labelled)"))
    print(printable(f"Look at: {overlay}"))
