"""`fewvos export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from fewvos.cli.terminal import counted, printable
from fewvos.errors import FewvosError


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder, or one video's folder in it.")],
    format: Annotated[
        Literal["coco", "ytvis", "cvat", "yolo", "labelme", "voc", "overlay", "csv"],
        typer.Option(metavar="NAME", help="coco, ytvis, cvat, yolo, labelme, voc, overlay (mp4) or csv (a summary)."),
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder, or a new .json, .xml, .mp4 or .csv file.")],
    every: Annotated[int, typer.Option(metavar="N", min=1, help="Keep every n-th frame of the results.")] = 1,
    min_score: Annotated[
        float | None,
        typer.Option(
            metavar="SCORE", min=0, max=1, help="Keep frames that show something, with this presence or more."
        ),
    ] = None,
    boxes: Annotated[bool, typer.Option("--boxes", help="Give boxes instead of masks.")] = False,
    polygons: Annotated[bool, typer.Option("--polygons", help="Give polygons instead of run lengths.")] = False,
    val: Annotated[
        float, typer.Option(metavar="SHARE", min=0, max=1, help="Hold out this share of the videos for validation.")
    ] = 0,
    pictures: Annotated[bool, typer.Option(help="Write the frames beside the annotations.")] = True,
    skip_unfinished: Annotated[
        bool, typer.Option("--skip-unfinished", help="Leave out videos whose results are not complete.")
    ] = False,
) -> None:
    """Turn results into a data set, a video with the masks drawn on, or a table of what was found."""
    if boxes and polygons:
        raise FewvosError("An export holds boxes or polygons, not both. Leave out one of them.")

    from fewvos.cli.counter import count_bar
    from fewvos.export import export as write

    with count_bar("frames") as advance:
        exported = write(
            folder,
            format=format,
            out=out,
            every=every,
            min_score=min_score,
            shapes="boxes" if boxes else "polygons" if polygons else None,
            validation=val,
            pictures=pictures,
            skip_unfinished=skip_unfinished,
            on_progress=advance,
        )
    for name in exported.unfinished:
        fate = "left out" if skip_unfinished else "marked so in the table"
        print(printable(f"Note: {name} is not complete, and is {fate}."), file=sys.stderr)
    print(
        printable(f"Wrote {exported.path}: {counted(exported.frames, 'frame')} of {counted(exported.videos, 'video')}.")
    )
