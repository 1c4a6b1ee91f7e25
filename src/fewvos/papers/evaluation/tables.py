"""A report as tables for the terminal."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

MEANINGS = {
    "J": "a frame's overlap with the truth (intersection over union), averaged over frames.",
    "F": "how well the outline follows the true one.",
    "mIoU": "intersection over union of all a class's pixels together, so large objects count for more.",
    "VC_tti": "temporal consistency: of the pixels that stay the class for some frames, the share marked throughout.",
    "VC_vspw": "temporal consistency: of the pixels whose truth stays the same, the share whose prediction does too.",
    "false_alarms": "the frames that are marked in videos without the class. Lower is better.",
}


def tables(report: Mapping[str, Any], *, by_class: bool) -> Iterator[Table]:
    """The figures of each class, if they are asked for, and then those of each fold or track."""
    methods = report["methods"]
    if by_class:
        rows = [
            ((group, name, label), methods[label]["groups"][group]["classes"][name])
            for group, found in next(iter(methods.values()))["groups"].items()
            for name in found["classes"]
            for label in methods
        ]
        yield _table(("group", "class", "method"), rows)
    summary: list[tuple[tuple[str, ...], Any]] = [
        ((group, label), methods[label]["groups"][group]["figures"])
        for group in next(iter(methods.values()))["groups"]
        for label in methods
    ]
    summary += [(("mean", label), methods[label]["mean"]) for label in methods if methods[label]["mean"]]
    published = [_published(methods[label].get("published", {}).get(group, ())) for (group, label), _ in summary]
    yield _table(("group", "method"), summary, published)


def legend(report: Mapping[str, Any]) -> list[str]:
    """A line for each column of the tables, and one for what a cell holds."""
    groups = [group for method in report["methods"].values() for group in method["groups"].values()]
    metrics = _metrics(group["figures"] for group in groups)
    lines = [f"{metric}: {MEANINGS[re.sub(r'[0-9]', '', metric)]}" for metric in metrics]
    spread = f", as the mean ± standard deviation of {report['runs']} runs" if report["runs"] > 1 else ""
    return [*lines, f"All are percentages, averaged over classes{spread}."]


def _metrics(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return sorted(dict.fromkeys(metric for figures in rows for metric in figures), key="false_alarms".__eq__)


def _table(
    headings: Sequence[str], rows: Sequence[tuple[Sequence[str], Mapping[str, Any]]], published: Sequence[str] = ()
) -> Table:
    metrics = _metrics(figures for _, figures in rows)
    table = Table(*headings, box=box.MARKDOWN)
    for metric in metrics:
        table.add_column(metric, justify="right")
    if any(published):
        table.add_column("published")
    for (names, figures), printed in zip_longest(rows, published):
        printable = (name if name.isprintable() else ascii(name) for name in names)
        cells = [_cell(figures.get(metric)) for metric in metrics]
        table.add_row(*map(Text, printable), *cells, *([printed] if printed else []))
    return table


def _published(rows: Sequence[Mapping[str, Any]]) -> str:
    return "; ".join(
        ", ".join(f"{metric} {value}" for metric, value in row["figures"].items()) + f" ({row['source']})"
        for row in rows
    )


def _cell(figure: Mapping[str, Any] | None) -> str:
    if figure is None:
        return ""
    return f"{figure['mean']:.1f}" + ("" if figure["deviation"] is None else f" ± {figure['deviation']:.1f}")
