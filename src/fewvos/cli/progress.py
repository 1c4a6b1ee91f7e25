"""Progress bars for a terminal: of a run's videos, and of work that is simply counted."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from statistics import fmean
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console
from rich.table import Column

if TYPE_CHECKING:
    from fewvos.runs import Progress, Source
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fewvos.text import printable

_REFRESHES = 4  # a second; drawing takes its time from the frames


@dataclass
class _Rate:
    """Averaged from the start, since frames come a chunk at a time. What earlier runs made does not count."""

    made: float = 0
    began: float = field(default_factory=time.monotonic)

    @property
    def rate(self) -> float:
        return self.made / (time.monotonic() - self.began) if self.made else 0

    def left(self, work: float) -> str:
        return f", {timedelta(seconds=round(work / self.rate))} left" if self.made else ""


class RunBars:
    def __init__(self, sources: Sequence["Source"]) -> None:
        # A file's size stands for its length, which only opening every video would tell.
        sizes = {source.name: source.path.stat().st_size for source in sources if source.path.is_file()}
        usual = fmean(sizes.values()) if sizes else 1
        self._waiting = {source.name: sizes.get(source.name, usual) for source in sources}
        self._count, self._total = len(sources), sum(self._waiting.values())
        self._remaining = self._total
        self._latest: Progress | None = None
        self._video_rate, self._rate = _Rate(), _Rate()
        self._display = bars.Progress(
            bars.TextColumn("{task.description}", markup=False, table_column=Column(max_width=28, no_wrap=True)),
            bars.BarColumn(bar_width=20),
            bars.TextColumn("{task.fields[figures]}"),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=_REFRESHES,
            redirect_stdout=False,
        )
        self._all = self._display.add_task("All", total=self._total, visible=len(sources) > 1, figures="")
        self._video = self._display.add_task("Learning the examples", total=None, figures="")
        self._display.start()

    def fitting(self, share: float) -> None:
        self._display.update(self._video, completed=share, total=1, figures=f"{share:.0%}")

    def begin(self) -> None:
        self._rate = _Rate()
        self._display.update(self._video, description="Starting", completed=0, figures="")

    def update(self, now: "Progress") -> None:
        before, self._latest = self._latest, now
        if before is None or before.name != now.name:
            before, self._video_rate = now, _Rate()
        weight = self._waiting[now.name] / now.total if now.total else 0  # of one frame
        self._video_rate.made += now.frames - before.frames
        self._rate.made += (now.frames - before.frames) * weight
        figures = f"{now.frames:,}/{now.total:,} frames" if now.total else f"{now.frames:,} frames"
        figures += f", {self._video_rate.rate:.1f} a second" if self._video_rate.made else ""
        figures += self._video_rate.left(now.total - now.frames) if now.total else ""
        name = printable(now.name)
        self._display.update(self._video, description=name, completed=now.frames, total=now.total, figures=figures)
        self._show_all(max(self._remaining - now.frames * weight, 0))

    def end(self, name: str) -> None:
        self._remaining -= self._waiting.pop(name, 0)
        self._show_all(max(self._remaining, 0))

    def close(self) -> None:
        self._display.stop()

    def _show_all(self, remaining: float) -> None:
        figures = f"{self._count - len(self._waiting):,}/{self._count:,} videos{self._rate.left(remaining)}"
        self._display.update(self._all, completed=self._total - remaining, figures=figures)


@contextmanager
def count_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yields the function to call with how many are done, and of how many."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), unit, bars.TimeRemainingColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        bar = display.add_task(unit, total=None)
        yield lambda done, total: display.update(bar, completed=done, total=total)


@contextmanager
def percent_bar(work: str) -> Iterator[Callable[[float], None]]:
    """Yields the function to call with the share that is done."""
    with count_bar(f"% of {work}") as advance:
        yield lambda share: advance(round(100 * share), 100)
