"""The process that runs and exports. It gives way to the server, so that clicks and seeks stay quick meanwhile."""

import logging
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewvos.errors import FewvosError
from fewvos.ui.places import Places, as_text, explained

if TYPE_CHECKING:
    from fewvos.runs import Source
    from fewvos.segmenter.options import Options

Report = Callable[..., None]  # takes the kind of news, then its values
CANCEL = "cancel"
_LOWEST_PRIORITY = 19


@dataclass(frozen=True)
class RunOrder:
    places: Places
    sources: list["Source"]
    options: "Options"
    threshold: float

    def carry_out(self, report: Report, cancel: threading.Event) -> str:
        from fewvos.formats import read_examples
        from fewvos.runs import segment_videos
        from fewvos.segmenter import Segmenter

        with self.places.examples_lock():
            examples = read_examples(self.places.examples)
        segmenter = Segmenter.fit(examples, **self.options)
        report("fitted", segmenter.fingerprint)
        segment_videos(
            segmenter,
            self.sources,
            self.places.results,
            overwrite=True,
            threshold=self.threshold,
            on_progress=lambda progress: report("progress", progress),
            on_outcome=lambda outcome: report("outcome", outcome),
            cancel=cancel,
        )
        return ""


@dataclass(frozen=True)
class ExportOrder:
    results: Path
    out: Path
    options: dict[str, Any]

    def carry_out(self, report: Report, cancel: threading.Event) -> str:
        from fewvos.export import export

        def on_progress(done: int, total: int) -> None:
            if cancel.is_set():
                raise FewvosError("The export was cancelled.")
            if done % max(1, total // 100) == 0:
                report("counted", done, total)

        export(self.results, out=self.out, skip_unfinished=True, on_progress=on_progress, **self.options)
        return as_text(self.out)


def work(server: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's; this ends with it
    _give_way()
    orders: queue.Queue[tuple[RunOrder | ExportOrder, threading.Event]] = queue.Queue()
    sending = threading.Lock()

    def report(*news: object) -> None:
        with sending:
            server.send(news)

    def listen() -> None:
        cancel = threading.Event()
        with suppress(EOFError, OSError):
            while True:
                if (order := server.recv()) == CANCEL:
                    cancel.set()
                else:
                    orders.put((order, cancel := threading.Event()))
        os._exit(0)  # the server is gone, however that came about; results survive a stop at any moment

    import fewvos.runs

    threading.Thread(target=listen, daemon=True).start()
    import fewvos.engine  # noqa: F401

    while True:
        order, cancel = orders.get()
        try:
            message = order.carry_out(report, cancel)
            report("ended", "cancelled" if cancel.is_set() else "done", message)
        except Exception as error:
            if not isinstance(error, FewvosError | OSError):
                logging.getLogger("fewvos").exception("A fault in fewvos")
            report("ended", "cancelled" if cancel.is_set() else "failed", explained(error))


def _give_way() -> None:
    """Threads inherit this, so it comes before any is started."""
    if sys.platform != "win32":
        os.nice(_LOWEST_PRIORITY)
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
