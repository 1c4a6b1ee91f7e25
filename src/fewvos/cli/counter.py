"""A progress bar for work that is simply counted, such as tasks or steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console


@contextmanager
def count_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yields the function to call with how many are done, and of how many."""
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), unit, progress.TimeRemainingColumn())
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:
        bar = display.add_task(unit, total=None)
        yield lambda done, total: display.update(bar, completed=done, total=total)
