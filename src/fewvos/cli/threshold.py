"""`fewvos threshold`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fewvos.cli import options
from fewvos.cli.terminal import FAILED, print_error
from fewvos.text import printable


def threshold(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder, or one video's folder in it.")],
    value: Annotated[
        list[str],
        typer.Argument(
            metavar="[CLASS=]SCORE...",
            help="0.7 for all classes, or dog=0.8 for one. Higher gives fewer false alarms, and more misses.",
        ),
    ],
    as_json: options.Json = False,
) -> None:
    """Change which objects count as found in finished results, without running again."""
    wanted = options.parse_threshold(value)

    from fewvos.cli.report import found_in
    from fewvos.results.threshold import set_threshold

    errors: dict[str, str] = {}
    videos = set_threshold(folder, wanted, on_damaged=lambda name, error: errors.update({name: str(error)}))
    unfinished = [video for video in videos if not video.manifest.complete]
    if as_json:
        fields = ("complete", "threshold", "frames", "found")
        rows = [{"name": video.name} | {name: getattr(video.manifest, name) for name in fields} for video in videos]
        rows += [
            {"name": name} | dict.fromkeys(fields) | {"complete": False, "error": error}
            for name, error in errors.items()
        ]
        print(json.dumps({"version": 1, "complete": not (unfinished or errors), "videos": rows}))
    else:
        for video in videos:
            if video.manifest.complete:
                print(printable(f"{video.name}  {found_in(video.manifest.found, video.manifest.frames)}"))
    for video in unfinished:
        print_error(f"{video.folder} is not finished, and keeps its threshold; run its segment command again first.")
    for error in errors.values():
        print_error(error)
    if unfinished or errors:
        raise typer.Exit(FAILED)
