"""`fewvos watch`."""

import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from fewvos.cli import options
from fewvos.cli.terminal import INTERRUPTED, check_examples_and_out
from fewvos.errors import FewvosError
from fewvos.text import counted, printable

_ENDINGS = {"gone": "", "lost": ", when the source was lost", "stopped": ", when watching stopped"}


def watch(
    examples: options.Examples,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for events.jsonl and the events' pictures.")],
    sources: Annotated[
        list[str] | None,  # a list, since typer's message about an extra argument would repeat its password
        typer.Argument(
            metavar="SOURCE",
            show_default="$FEWVOS_SOURCE",
            help="A stream's address (rtsp://..., http://...), a camera's number (0), or a video to play as if live.",
        ),
    ] = None,
    preset: options.Preset = None,
    classes: options.Classes = None,
    mask_values: options.MaskValues = None,
    threshold: options.Threshold = None,
    gap: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="An event ends once its class has been away this long.")
    ] = 2,
    stall: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="Connect again when a stream has been silent this long.")
    ] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print the log's own lines, for scripts.")] = False,
    weights: options.Weights = None,
    settings: options.Settings = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Watch a stream or a camera until Ctrl-C, and log when each class comes and goes, with a picture."""
    source, *extra = sources or [os.environ.get("FEWVOS_SOURCE", "")]
    if extra or not source:
        raise FewvosError("Give EXAMPLES and one SOURCE. Put quotes round an address, and watch each in its own run.")
    check_examples_and_out(examples, out)
    chosen, thresholds = options.parse_settings(settings), options.parse_threshold(threshold)

    from fewvos.live.sources import live_source

    name = live_source(source, stall_seconds=stall).name  # a slip in it is answered before the fit

    from fewvos.cli.progress import percent_bar
    from fewvos.cli.report import note_examples
    from fewvos.live import watching
    from fewvos.segmenter import Segmenter

    with percent_bar("the fit") as advance:
        segmenter = Segmenter.fit(
            examples,
            preset=preset,
            weights=weights,
            live=True,
            settings=chosen,
            classes=options.parse_classes(classes),
            mask_values=mask_values,
            device=device,
            precision=precision,
            on_progress=advance,
        )
    note_examples(segmenter, examples)
    print(printable(f"Watching {name}; the log is {out / 'events.jsonl'}. Ctrl-C stops."), file=sys.stderr)
    with _stop_on_signal() as (cancel, caught):
        watching.watch(
            segmenter,
            source,
            out,
            threshold=thresholds,
            gap_seconds=gap,
            stall_seconds=stall,
            on_record=lambda record: print(json.dumps(record) if as_json else printable(_line(record)), flush=True),
            cancel=cancel,
        )
    if signal.SIGINT in caught:
        raise typer.Exit(INTERRUPTED)


@contextmanager
def _stop_on_signal() -> Iterator[tuple[threading.Event, list[int]]]:
    """Ctrl-C, or a service manager's stop, ends the watch between two frames."""
    cancel, caught = threading.Event(), []

    def stop(number: int, _: object) -> None:
        caught.append(number)
        threading.Thread(target=cancel.set).start()  # the interrupted code may hold the event's lock

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield cancel, caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _line(record: dict[str, Any]) -> str:
    match record:
        case {"type": "end", "reason": "crash"}:
            return f"{record['class']} (event {record['event']}) was still in view when an earlier watch broke off"
        case {"type": "begin"}:
            text = f"{record['class']} came (event {record['event']}, score {record['score']:.2f}): {record['picture']}"
        case {"type": "end"}:
            text = f"{record['class']} was last seen, after {record['seconds']:.1f} s{_ENDINGS[record['reason']]}"
        case {"type": "connected"}:
            text = f"Connected to {record['source']}"
        case {"type": "lost"}:
            text = f"Lost the source ({record['reason']}); trying again"
        case _:
            text = f"Stopped; {record['segmented']:,} of {counted(record['frames'], 'frame')} were segmented"
    return f"{record['time'][:19].replace('T', ' ')}  {text}"
