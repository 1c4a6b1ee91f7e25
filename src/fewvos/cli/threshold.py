"""`fewvos threshold`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fewvos.cli import options
from fewvos.cli.terminal import FAILED, print_error, printable


def threshold(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder, or one video's folder in it.")],
    value: Annotated[
        float, typer.Argument(metavar="VALUE", min=0, max=1, help="Higher gives fewer false alarms, and more misses.")
    ],
    as_json: options.Json = False,
) -> None:
    """Change the presence threshold of finished results, without running again."""
    from fewvos.cli.report import found_in
    from fewvos.results.threshold import set_threshold

    videos = set_threshold(folder, value)
    unfinished = [video for video in videos if not video.manifest.complete]
    if as_json:
        fields = ("complete", "threshold", "frames", "found")
        rows = [{"name": video.name} | {name: getattr(video.manifest, name) for name in fields} for video in videos]
        print(json.dumps({"version": 1, "complete": not unfinished, "videos": rows}))
    else:
        for video in videos:
            if video.manifest.complete:
                print(printable(f"{video.name}  {found_in(video.manifest.found, video.manifest.frames)}"))
    for video in unfinished:
        print_error(f"{video.folder} is not finished, and keeps its threshold; run its segment command again first.")
    if unfinished:
        raise typer.Exit(FAILED)
