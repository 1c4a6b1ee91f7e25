"""Progress bars for a terminal: the video at hand, and all of them."""

from rich import progress as bars
from rich.console import Console
from rich.table import Column
from rich.text import Text

from fewvos.cli.terminal import printable
from fewvos.runs import Progress

_REFRESHES = 4  # a second; drawing takes the time of the frames


class Bars:
    def __init__(self, videos: int) -> None:
        self._display = bars.Progress(
            bars.TextColumn("{task.description}", markup=False, table_column=Column(max_width=32, no_wrap=True)),
            bars.BarColumn(),
            _Count(),
            bars.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=_REFRESHES,
            redirect_stdout=False,
        )
        self._all = self._display.add_task("All", total=videos, visible=videos > 1, unit="videos")
        self._video = self._display.add_task("Learning the examples", total=None, unit=None)
        self._name: str | None = None
        self._display.start()

    def update(self, progress: Progress, ended: int) -> None:
        if progress.name != self._name:
            self._name = progress.name
            self._replace(printable(progress.name), progress.frames, "frames")
        self._display.update(self._video, completed=progress.frames, total=progress.total)
        self._display.update(self._all, completed=ended + (progress.frames / progress.total if progress.total else 0))

    def wait(self) -> None:
        self._name = None
        self._replace("Waiting for the next video", 0, None)

    def close(self) -> None:
        self._display.stop()

    def _replace(self, description: str, completed: int, unit: str | None) -> None:
        """A new task, so that frames from an earlier run do not count towards the rate."""
        self._display.remove_task(self._video)
        self._video = self._display.add_task(description, total=None, completed=completed, unit=unit, first=completed)


class _Count(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        if not (unit := task.fields["unit"]):
            return Text()
        count = f"{int(task.completed):,}" + (f"/{int(task.total):,}" if task.total else "") + f" {unit}"
        if unit == "frames" and task.elapsed and (made := task.completed - task.fields["first"]):
            count += f", {made / task.elapsed:.1f} a second"  # from the start, since frames come a chunk at a time
        return Text(count)
