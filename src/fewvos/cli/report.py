"""The progress bar of a run, and its closing summary."""

import json
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Self

import typer

from fewvos.cli.terminal import FAILED, INTERRUPTED, counted, print_error, printable
from fewvos.runs import Outcome, Progress, Source
from fewvos.segmenter import Segmenter

if TYPE_CHECKING:
    from fewvos.cli.bars import Bars

_LOG_SECONDS = 30  # between lines of progress where there is no terminal, as in a cluster's log
_LISTED_VIDEOS = 40


class Report:
    """As a context it shows the progress, and takes Ctrl-C as the end of the run."""

    def __init__(self, sources: Sequence[Source], out: Path, began: float, as_json: bool = False) -> None:
        self._interrupted = False
        self._outcomes = {each.name: Outcome(each.path, each.name, out / each.name, "stopped") for each in sources}
        self._out, self._began, self._as_json = out, began, as_json
        self._sources, self._ended = sources, 0
        self._logged_at = time.monotonic()
        self._bars: Bars | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from fewvos.cli.bars import Bars

            self._bars = Bars(self._sources)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if self._bars:
            self._bars.close()
        self._interrupted = kind is KeyboardInterrupt
        return self._interrupted

    @property
    def complete(self) -> bool:
        return all(outcome.complete for outcome in self._outcomes.values())

    def fitted(self, segmenter: Segmenter) -> None:
        note_examples(segmenter)
        if self._bars:
            self._bars.begin()

    def progress(self, progress: Progress) -> None:
        if self._bars:
            self._bars.update(progress)
        elif time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
            frames = f"frame {progress.frames:,}" + (f" of {progress.total:,}" if progress.total else "")
            print(
                f"Video {self._ended + 1} of {len(self._outcomes)}, {frames}: {printable(progress.name)}",
                file=sys.stderr,
            )

    def outcome(self, outcome: Outcome) -> None:
        self._outcomes[outcome.name] = outcome
        self._ended += 1
        if outcome.error:
            print_error(outcome.error)
        if self._bars:
            self._bars.end(outcome.name)

    def wait(self, busy: Sequence[Source]) -> None:
        others = f" and {len(busy) - 1:,} more" if len(busy) > 1 else ""
        print(f"Waiting for another run, which is writing {printable(busy[0].name)}{others}.", file=sys.stderr)

    def conclude(self) -> None:
        """Print the summary, and end the command unless every video is complete."""
        self._show()
        if not self.complete:
            raise typer.Exit(INTERRUPTED if self._interrupted else FAILED)

    def _show(self) -> None:
        outcomes, seconds = list(self._outcomes.values()), time.monotonic() - self._began
        if self._as_json:
            record = {"version": 1, "complete": self.complete, "error": None, "seconds": round(seconds, 3)}
            print(json.dumps(record | {"videos": [asdict(outcome) for outcome in outcomes]}, default=str))
            return
        listed = outcomes[:_LISTED_VIDEOS]
        width = max((len(printable(outcome.name)) for outcome in listed), default=0)
        for outcome in listed:
            print(f"{printable(outcome.name):{width}}  {printable(_line(outcome))}")
        if len(outcomes) > len(listed):
            print(f"... and {len(outcomes) - len(listed):,} more; --json, or `fewvos export --format csv`, lists all.")
        statuses = Counter(outcome.status for outcome in outcomes)
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses.items()) or "none"
        made = counted(sum(outcome.new_frames for outcome in outcomes), "frame")
        print(f"Videos: {tally}. {made} in {seconds:.1f} s.")
        if begun := [outcome for outcome in outcomes if outcome.frames]:
            folder = begun[0].folder if len(outcomes) == 1 else self._out / "<video>"
            print(f"Masks: {printable(str(folder / 'masks'))}")
        if statuses["stopped"]:
            print("The same command carries on from here.")


def note_examples(segmenter: Segmenter) -> None:
    """Say where a fit holds less than it was given."""
    if labelled := segmenter.fitted.sampled_from:
        used = len(segmenter.examples.examples)
        print(f"Note: of {labelled:,} labelled pictures, a varied sample of {used:,} is used.", file=sys.stderr)
    if untaught := [name for name in segmenter.classes if name not in segmenter.fitted.taught]:
        print(f"Note: no example shows {printable(', '.join(untaught))}, so that is never found.", file=sys.stderr)


def found_in(found: dict[str, int], frames: int) -> str:
    return ", ".join(f"{name} in {count:,}" for name, count in found.items()) + f" of {counted(frames, 'frame')}"


def _line(outcome: Outcome) -> str:
    if outcome.complete:
        return found_in(outcome.found, outcome.frames) + (" (done before)" if outcome.status == "skipped" else "")
    if not outcome.frames:
        return "FAILED" if outcome.error else "not begun"
    return f"{'FAILED' if outcome.error else 'stopped'} after {counted(outcome.frames, 'frame')}"
