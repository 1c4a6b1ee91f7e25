"""A report as tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text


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
    yield _table(("group", "method"), summary)


def _table(headings: Sequence[str], rows: Sequence[tuple[Sequence[str], Mapping[str, Any]]]) -> Table:
    metrics = sorted(dict.fromkeys(metric for _, figures in rows for metric in figures), key="false_alarms".__eq__)
    table = Table(*headings, box=box.MARKDOWN)
    for metric in metrics:
        table.add_column(metric, justify="right")
    for names, figures in rows:
        printable = (name if name.isprintable() else ascii(name) for name in names)
        table.add_row(*map(Text, printable), *(_cell(figures.get(metric)) for metric in metrics))
    return table


def _cell(figure: Mapping[str, Any] | None) -> str:
    if figure is None:
        return ""
    return f"{figure['mean']:.1f}" + ("" if figure["deviation"] is None else f" ± {figure['deviation']:.1f}")
