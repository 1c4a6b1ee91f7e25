"""`fewvos export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fewvos.cli.terminal import FAILED
from fewvos.errors import FewvosError
from fewvos.text import counted, printable

FormatName = Literal[
    "coco", "ytvis", "cvat", "yolo", "labelme", "voc", "overlay", "csv", "objects", "counts", "labels", "report"
]


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder, or one video's folder in it.")],
    format: Annotated[
        FormatName,
        typer.Option(
            metavar="NAME",
            help="A data set: coco, ytvis, cvat, yolo, labelme or voc. A table: objects, counts or csv (a summary). "
            "Or overlay (mp4), labels (a TIFF stack) or report (a page of events).",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="A new folder, or a new .json, .xml, .csv, .mp4, .tif or .html file.")
    ],
    every: Annotated[int, typer.Option(metavar="N", min=1, help="Keep every n-th frame, and corrected ones.")] = 1,
    min_score: Annotated[
        float | None,
        typer.Option(
            metavar="SCORE", min=0, max=1, help="Keep the frames, or in a table the objects, that score this."
        ),
    ] = None,
    negatives: Annotated[
        float | None,
        typer.Option(
            metavar="RATIO", min=0, help="With --min-score: empty frames for each that shows something (default 0.25)."
        ),
    ] = None,
    masks: Annotated[bool, typer.Option("--masks", help="Give run lengths instead of polygons.")] = False,
    polygons: Annotated[bool, typer.Option("--polygons", help="Give polygons instead of run lengths.")] = False,
    boxes: Annotated[bool, typer.Option("--boxes", help="Give only boxes.")] = False,
    val: Annotated[
        float, typer.Option(metavar="SHARE", min=0, max=1, help="Hold out this share of the videos for validation.")
    ] = 0,
    pictures: Annotated[bool, typer.Option(help="Write a data set's frames, and a report's thumbnails.")] = True,
    pixel_size: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="A pixel's side, as in 0.65um or 2mm. A bare number is in um.")
    ] = None,
    interval: Annotated[
        str | None, typer.Option(metavar="TIME", help="The time between the source's frames, as in 30s or 5min.")
    ] = None,
    gap: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The longest pause in a report's event (default 2s; for photographs, 60s)."),
    ] = None,
    skip_unfinished: Annotated[
        bool, typer.Option("--skip-unfinished", help="Leave out videos whose results are not complete.")
    ] = False,
) -> None:
    """Turn results into a data set, a table, a report, or a video with the objects drawn on."""
    if masks + polygons + boxes > 1:
        raise FewvosError("An export holds one kind of shape, not both. Give one of --masks, --polygons and --boxes.")

    from fewvos.cli.progress import count_bar
    from fewvos.export import export as write

    with count_bar("frames") as advance:
        exported = write(
            folder,
            format=format,
            out=out,
            every=every,
            min_score=min_score,
            negatives=negatives,
            shapes="boxes" if boxes else "polygons" if polygons else "masks" if masks else None,
            validation=val,
            pictures=pictures,
            pixel_size=pixel_size,
            interval=interval,
            gap=gap,
            skip_unfinished=skip_unfinished,
            on_progress=advance,
        )
    amount = f"{counted(exported.frames, 'frame')} of {counted(exported.videos, 'video')}"
    lacking = f"; {counted(len(exported.problems), 'video')} could not be exported whole" if exported.problems else ""
    print(printable(f"Wrote {exported.path}: {amount}{lacking}."))
    if exported.problems:
        raise typer.Exit(FAILED)
