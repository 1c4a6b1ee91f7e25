"""`fewvos suggest`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from fewvos.cli import options
from fewvos.text import counted, printable


def suggest(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A results folder, or one video's folder in it.")],
    count: Annotated[int, typer.Option("-n", "--count", metavar="N", min=1, max=500, help="How many frames.")] = 10,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the frames with their predicted masks, to be corrected.")
    ] = None,
    format: Annotated[
        Literal["plain", "labelme", "cvat", "coco", "yolo", "voc"],
        typer.Option(metavar="NAME", help="Of DIR: plain (images/ and masks/), labelme, cvat, coco, yolo or voc."),
    ] = "plain",
    as_json: options.Json = False,
    weights: options.Weights = None,
    device: options.Device = None,
) -> None:
    """Choose the frames most worth labelling next."""
    from fewvos.annotate.representative_frames import suggest as choose
    from fewvos.annotate.representative_frames import write_prelabelled
    from fewvos.cli.progress import count_bar

    with count_bar("frames") as advance:
        frames = choose(results, count=count, weights=weights, device=device, on_progress=advance)
    if out and format == "plain":
        write_prelabelled(out, frames)
    elif out and frames:
        from fewvos.export import export

        numbers = {f.results.name: [each.row.index for each in frames if each.results is f.results] for f in frames}
        export(results, format=format, out=out, videos=numbers, frames=numbers)
    if as_json:
        rows = [{"video": f.results.name, "frame": f.row.index, "stem": f.row.stem, "share": f.share} for f in frames]
        print(json.dumps({"version": 1, "out": out and str(out), "frames": rows}))
        return
    if not frames:
        print("Every frame is an example already, or a copy of one.")
        return
    print("The frames most worth labelling, with the share of the footage that looks like each:")
    for frame in frames:
        print(printable(f"{frame.share:>5.0%}  {frame.results.name}, frame {frame.row.stem}"))
    if out:
        print(printable(f"Wrote {counted(len(frames), 'model-labelled example')} to {out}."))
        print("Correct their masks and objects, and add them to your examples.")
    else:
        print("Add --out DIR to get them with their predicted masks.")
