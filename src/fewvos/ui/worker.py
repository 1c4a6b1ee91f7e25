"""The worker process. It runs tasks at the lowest priority, so that clicks and seeks stay fast meanwhile."""

import logging
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from fewvos.errors import FewvosError
from fewvos.ui.paths import error_message, json_safe

if TYPE_CHECKING:
    from fewvos.ui.tasks import Task

CANCEL = "cancel"
_LOWEST_PRIORITY = 19
_log = logging.getLogger("fewvos")


class _JobLogHandler(logging.Handler):
    """Shows the library's log on the page: information as the job's stage, and warnings as its notes."""

    def __init__(self, send: Callable[..., None]) -> None:
        super().__init__(logging.INFO)
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info:  # the page gets its message with the outcome
            print(self.format(record), file=sys.stderr)
        elif record.levelno < logging.WARNING:
            self._send("on_stage", json_safe(record.getMessage()), None)
        else:
            self._send("on_note", json_safe(record.getMessage()))


def main(server: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's; this ends with it
    _lower_priority()
    serve_tasks(server)
    os._exit(0)  # the server has gone; results are crash-safe, so nothing needs to finish


def serve_tasks(server: Connection) -> None:
    """Take tasks and cancellations until the connection closes."""
    tasks: queue.Queue[tuple[Task, threading.Event]] = queue.Queue()
    cancel = threading.Event()
    import_module("fewvos.ui.tasks")  # before two threads could race to import the same modules
    threading.Thread(target=_run_tasks, args=[server, tasks], daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            if (task := server.recv()) == CANCEL:
                cancel.set()
            else:
                tasks.put((task, cancel := threading.Event()))


def _run_tasks(server: Connection, tasks: "queue.Queue[tuple[Task, threading.Event]]") -> None:
    from fewvos.ui.tasks import JobReporter

    sending = threading.Lock()

    def send(*call: object) -> None:
        with sending:
            server.send(call)

    handler = _JobLogHandler(send)
    _log.setLevel(logging.INFO)
    import_module("fewvos.engine")  # and with it PyTorch, before the first task needs it
    while True:
        task, cancel = tasks.get()
        _log.addHandler(handler)
        try:
            state, message = "done", task.run(JobReporter(send, cancel))
        except Exception as error:
            if not isinstance(error, FewvosError | OSError):
                _log.exception("Internal error")
            state, message = "failed", error_message(error)
        _log.removeHandler(handler)
        send("on_end", "cancelled" if cancel.is_set() else state, message)


def _lower_priority() -> None:
    """Call this before starting threads, which inherit it."""
    if sys.platform != "win32":
        os.nice(_LOWEST_PRIORITY)
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
