"""The progress bar of a run, and its closing summary."""

import json
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import typer

from fewvos.cli.terminal import FAILED, INTERRUPTED, print_error
from fewvos.formats import summarize
from fewvos.media.source import ASSUMED_RATE
from fewvos.results.left_out import LeftOut
from fewvos.runs import Outcome, Progress, Source
from fewvos.segmenter import Segmenter
from fewvos.segmenter.fit_file import is_fit_file
from fewvos.text import counted, printable

if TYPE_CHECKING:
    from fewvos.cli.progress import RunBars

_LOG_SECONDS = 30  # between lines of progress where there is no terminal, as in a cluster's log
_LISTED_VIDEOS, _LISTED_FRAMES, _LISTED_NAMES = 40, 10, 5


class RunReporter:
    """As a context it shows the progress, and takes Ctrl-C as the end of the run."""

    def __init__(
        self,
        sources: Sequence[Source],
        out: Path,
        began: float,
        as_json: bool = False,
        passed_over: Sequence[LeftOut] = (),
    ) -> None:
        self._interrupted, self._passed_over = False, passed_over
        self._outcomes = {each.name: Outcome(each.path, each.name, out / each.name, "stopped") for each in sources}
        self._out, self._began, self._as_json = out, began, as_json
        self._sources, self._ended = sources, 0
        self._logged_at = time.monotonic()
        self._bars: RunBars | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from fewvos.cli.progress import RunBars

            self._bars = RunBars(self._sources)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if self._bars:
            self._bars.close()
        self._interrupted = kind is KeyboardInterrupt
        return self._interrupted

    @property
    def complete(self) -> bool:
        return all(outcome.complete and not outcome.unreadable for outcome in self._outcomes.values())

    def fitting(self, share: float) -> None:
        if self._bars:
            self._bars.fitting(share)
        elif self._is_time_to_log():
            print(f"Learning the examples: {share:.0%}", file=sys.stderr)

    def fitted(self, segmenter: Segmenter, examples: Path | None = None) -> None:
        note_examples(segmenter, examples)
        if self._bars:
            self._bars.begin()

    def progress(self, progress: Progress) -> None:
        if self._bars:
            self._bars.update(progress)
        elif self._is_time_to_log():
            frames = f"frame {progress.frames:,}" + (f" of {progress.total:,}" if progress.total else "")
            print(
                f"Video {self._ended + 1} of {len(self._outcomes)}, {frames}: {printable(progress.name)}",
                file=sys.stderr,
            )

    def outcome(self, outcome: Outcome) -> None:
        self._outcomes[outcome.name] = outcome
        self._ended += 1
        for reason in islice(outcome.unreadable.values(), _LISTED_FRAMES):
            print_error(reason)
        if (more := len(outcome.unreadable) - _LISTED_FRAMES) > 0:
            print_error(f"{counted(more, 'more frame')} of {outcome.source} cannot be read; its manifest lists them.")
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

    def _is_time_to_log(self) -> bool:
        if due := time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
        return due

    def _show(self) -> None:
        outcomes, seconds = list(self._outcomes.values()), time.monotonic() - self._began
        if self._as_json:
            record: dict[str, object] = {
                "version": 1,
                "complete": self.complete,
                "error": None,
                "seconds": round(seconds, 3),
            }
            record["videos"] = [asdict(outcome) for outcome in outcomes]
            record["passed_over"] = [{"source": each.source, "reason": each.reason} for each in self._passed_over]
            print(json.dumps(record, default=str))
            return
        listed = outcomes[:_LISTED_VIDEOS]
        width = max((len(printable(outcome.name)) for outcome in listed), default=0)
        for outcome in listed:
            print(f"{printable(outcome.name):{width}}  {printable(_line(outcome))}")
        if len(outcomes) > len(listed):
            print(f"... and {len(outcomes) - len(listed):,} more; --json, or `fewvos export --format csv`, lists all.")
        for line in (*_notes(outcomes), *_passed_over_lines(self._passed_over)):
            print(printable(line))
        statuses = Counter(outcome.status for outcome in outcomes)
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses.items()) or "none"
        made = counted(sum(outcome.new_frames for outcome in outcomes), "frame")
        lost = sum(len(outcome.unreadable) for outcome in outcomes)
        print(f"Videos: {tally}. {made} in {seconds:.1f} s{f'; {lost:,} could not be read' if lost else ''}.")
        if begun := [outcome for outcome in outcomes if outcome.frames]:
            folder = begun[0].folder if len(outcomes) == 1 else self._out / "<video>"
            print(f"Masks: {printable(str(folder / 'masks'))}")
        if statuses["stopped"]:
            print("The same command carries on from here.")


def note_examples(segmenter: Segmenter, examples: Path | None = None) -> None:
    """Say what was understood of the examples. Of a saved fit that was said when it was made."""
    if not (examples and is_fit_file(examples)):
        print(printable(summarize(segmenter.examples)), file=sys.stderr)
    if untaught := [name for name in segmenter.classes if name not in segmenter.fitted.taught]:
        print(f"Note: no example shows {printable(', '.join(untaught))}, so that is never found.", file=sys.stderr)


def found_in(found: dict[str, int], frames: int) -> str:
    return ", ".join(f"{name} in {count:,}" for name, count in found.items()) + f" of {counted(frames, 'frame')}"


def _line(outcome: Outcome) -> str:
    if outcome.complete:
        lost = f"; {len(outcome.unreadable):,} more UNREADABLE" if outcome.unreadable else ""
        return (
            found_in(outcome.found, outcome.frames) + lost + (" (done before)" if outcome.status == "skipped" else "")
        )
    if not outcome.frames:
        return "FAILED" if outcome.error else "not begun"
    return f"{'FAILED' if outcome.error else 'stopped'} after {counted(outcome.frames, 'frame')}"


def _notes(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """What had to be decided or assumed in reading the videos."""
    untimed = f"there is no frame rate, so `seconds` assumes {ASSUMED_RATE} frames a second"
    notes = [(each.note, each.name) for each in outcomes if each.note]
    notes += [(untimed, each.name) for each in outcomes if each.timed is False and each.frames > 1]
    return (f"Note: in {names}, {note}." for note, names in _grouped(notes))


def _passed_over_lines(passed_over: Sequence[LeftOut]) -> Iterator[str]:
    groups = _grouped((each.reason, each.name) for each in passed_over)
    return (f"Passed over {names}: {reason}." for reason, names in groups)


def _grouped(pairs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Each text once, with the first few of the names that it goes with."""
    groups = defaultdict(list)
    for text, name in pairs:
        groups[text].append(name)
    for text, names in groups.items():
        more = len(names) - _LISTED_NAMES
        yield text, ", ".join(names[:_LISTED_NAMES]) + (f" and {more:,} more" if more > 0 else "")
