"""The folder that `watch` fills: a JSON Lines file that is only appended to, and a picture for each event."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.media.images import write_picture
from fewvos.media.paths import IGNORE_MARK
from fewvos.records import Picture
from fewvos.results.folder import locked

LogRecord = dict[str, Any]

EVENTS, PICTURES = "events.jsonl", "event-pictures"
_OPENING = b'{"type": "'  # of every line


class EventLog:
    def __init__(self, folder: Path, on_record: Callable[[LogRecord], object]) -> None:
        self._folder, self._on_record = folder, on_record
        self._last_event, unended = _recover(folder / EVENTS)
        for begin in unended:  # a crash or a power cut left them open, and when they ended is not known
            known = {key: begin.get(key) for key in ("event", "class", "score", "count", "picture")}
            self._append(
                {"type": "end", "time": None, **known, "began": begin["time"], "seconds": None, "reason": "crash"}
            )

    def next_event(self) -> int:
        self._last_event += 1
        return self._last_event

    def write(self, kind: str, time: datetime, fields: LogRecord) -> None:
        self._append({"type": kind, "time": stamp(time), **fields})

    def save_picture(self, event: int, began: datetime, picture: Picture) -> str:
        """Returns its path from the folder. Each day has a folder, so that weeks of events do not fill one."""
        name = f"{PICTURES}/{began:%Y-%m-%d/%H%M%S}-{event}.jpg"
        with replacing(self._folder / name) as draft:
            (self._folder / PICTURES / IGNORE_MARK).touch()
            write_picture(draft, picture)
        return name

    def _append(self, record: LogRecord) -> None:
        with (self._folder / EVENTS).open(
            "a", encoding="utf-8", newline="\n"
        ) as file:  # anew, so that it can be rotated
            file.write(json.dumps(record) + "\n")
        self._on_record(record)


@contextmanager
def event_log(folder: Path, on_record: Callable[[LogRecord], object]) -> Iterator[EventLog]:
    """Hold the sole right to write the folder, and carry on from what it holds."""
    with locked(folder):
        yield EventLog(folder, on_record)


def stamp(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds")


def _recover(path: Path) -> tuple[int, list[LogRecord]]:
    """The highest event number, and the events that never ended. A line that a crash tore is cut off."""
    last, unended, whole_bytes = 0, {}, 0
    if not path.exists():
        return last, []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if _is_torn(line):
                os.truncate(path, whole_bytes)
                break
            whole_bytes += len(line)
            try:
                record: LogRecord = json.loads(line) if line.strip() else {"type": "", "time": None}
                kind, _ = record["type"], record["time"]
                if kind == "begin":
                    last, unended[record["event"]] = max(last, record["event"]), record
                elif kind == "end":
                    unended.pop(record["event"], None)
            except (ValueError, KeyError, TypeError) as error:
                raise FewvosError(
                    f"Line {number} of {path} is not from `fewvos watch`. Move the file, or choose another --out."
                ) from error
            if not line.endswith(b"\n"):  # as some editors save it
                with path.open("ab") as end:
                    end.write(b"\n")
    return last, list(unended.values())


def _is_torn(line: bytes) -> bool:
    """The beginning of a record, or the zeros that a power cut leaves."""
    return not re.search(rb"[}\n]", line) and _OPENING.startswith(line.rstrip(b"\0")[: len(_OPENING)])
