"""`fewvos score`."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewvos.cli import options
from fewvos.cli.terminal import check_sheet_path
from fewvos.errors import describe
from fewvos.text import counted, printable

if TYPE_CHECKING:
    from fewvos.scoring.figures import Figure
    from fewvos.scoring.report import Figures, ScoreReport

_DEFAULT_SHEET = "worst-frames.png"
_NAMES = {  # a heading, and what it means
    "dice": ("Dice", "overlap with the truth, by frame"),
    "J": ("J", "the same as intersection over union"),
    "J_nonempty": ("J, not empty", "without the frames in which both are empty"),
    "F": ("F", "how well the outlines agree"),
    "precision": ("Precision", "marked pixels that are right"),
    "recall": ("Recall", "true pixels that are marked"),
    "false_alarms": ("False alarms", "frames without the class that are marked"),
    "count_error": ("Count error", "objects too many or too few in a frame"),
    "object_F1": ("Object F1", "objects that match at an IoU over 0.5"),
    "IDF1": ("IDF1", "objects that match, on the right track"),
}


def score(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A results folder, or one video's folder in it.")],
    truth: Annotated[
        Path, typer.Argument(metavar="TRUTH", help="Labelled frames in any format of examples, or a folder of masks.")
    ],
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the worst frames here.", show_default=f"RESULTS/{_DEFAULT_SHEET}"),
    ] = None,
    mask_values: options.MaskValues = None,
    as_json: options.Json = False,
) -> None:
    """Measure results against frames that you labelled, by class and by video, with confidence intervals."""
    check_sheet_path(sheet)

    from fewvos.cli.progress import count_bar
    from fewvos.scoring.report import score as measure

    with count_bar("frames") as advance:
        report = measure(results, truth, mask_values=mask_values, on_progress=advance)
    for note in report.notes:
        print(printable(f"Note: {note}"), file=sys.stderr)
    sheet = _saved_sheet(report, sheet or results / _DEFAULT_SHEET)
    if as_json:
        print(json.dumps({"version": 1, **report.as_record(), "sheet": sheet and str(sheet)}))
        return
    _show(report)
    if sheet:
        print(printable(f"The worst frames, beside their truth: {sheet}"))


def _saved_sheet(report: "ScoreReport", path: Path) -> Path | None:
    from fewvos.media.sheets import save_sheet

    if report.sheet is None:
        return None
    try:
        save_sheet(path, report.sheet)
    except OSError as error:  # results may be read-only, and the figures still count
        print(printable(f"Note: the sheet was not saved. {describe(error)} Give --sheet FILE."), file=sys.stderr)
        return None
    return path


def _show(report: "ScoreReport") -> None:
    from fewvos.scoring.figures import CONFIDENCE
    from fewvos.scoring.report import describe_left_out

    overall, several = report.overall, len(report.frames) > 1
    metrics = [m for m in _NAMES if m in overall and (m != "J_nonempty" or overall[m].value != overall["J"].value)]
    if several:
        _table("Video", report.by_video, metrics)
    if len(report.by_class) > 1:
        _table("Class", report.by_class, metrics, interval_of="J")
    rows = [(_NAMES[m][0], _value(m, overall[m].value), _interval(m, overall[m]), _NAMES[m][1]) for m in metrics]
    title = ", ".join(report.by_class) if len(report.by_class) == 1 else "All classes"
    _print_rows([(title, "", f"{CONFIDENCE:.0%} interval", ""), *rows], aligned="<>><")
    frames, videos = counted(sum(report.frames.values()), "frame"), counted(len(report.frames), "video")
    basis = "videos" if several else "stretches of this video, and say nothing of others"
    print(f"Scored {frames} of {videos}. The intervals are over {basis}.")
    if report.left_out:
        print(printable(f"Left out: {describe_left_out(report.left_out)}."))


def _table(heading: str, rows: Mapping[str, "Figures"], metrics: list[str], interval_of: str | None = None) -> None:
    def cell(metric: str, figure: "Figure | None") -> str:
        if figure is None:
            return "-"
        interval = f" ({_interval(metric, figure)})" if metric == interval_of and figure.interval else ""
        return _value(metric, figure.value) + interval

    lines = [(name, *(cell(metric, figures.get(metric)) for metric in metrics)) for name, figures in rows.items()]
    _print_rows([(heading, *(_NAMES[metric][0] for metric in metrics)), *lines], aligned="<" + ">" * len(metrics))


def _print_rows(rows: list[tuple[str, ...]], aligned: str) -> None:
    """Plain columns, which no terminal's width cuts short."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(
            "  ".join(f"{text:{side}{width}}" for text, side, width in zip(row, aligned, widths, strict=True)).rstrip()
        )
    print()


def _value(metric: str, value: float) -> str:
    return f"{value:.2f}" if metric == "count_error" else f"{100 * value:.1f}"


def _interval(metric: str, figure: "Figure") -> str:
    return " to ".join(_value(metric, end) for end in figure.interval) if figure.interval else "-"
