"""Keeping to the newest frame of a source that may be faster than its reader."""

import threading
import time
from collections.abc import Generator
from contextlib import closing

from fewvos.live.sources import LazyPicture, LiveSource
from fewvos.records import Frame

_POLL_SECONDS = 0.1  # between looks at `cancel` while no frame comes


class LatestFrames:
    """One connection. A thread reads every frame, so that none waits in a buffer, and holds only the last one."""

    def __init__(self, source: LiveSource, cancel: threading.Event) -> None:
        self.received = self.taken = 0
        self._source, self._cancel = source, cancel
        self._began = time.monotonic()
        self._changed = threading.Condition()
        self._newest: tuple[float, LazyPicture] | None = None
        self._error: Exception | None = None
        self._ended = False

    def __iter__(self) -> Generator[Frame, None, None]:
        """The frames that are taken are numbered without gaps. Their seconds are those of their arrival."""
        threading.Thread(target=self._read, name="fewvos-receive", daemon=True).start()
        try:
            while not self._cancel.is_set():
                with self._changed:
                    self._changed.wait_for(lambda: self._newest or self._ended, _POLL_SECONDS)
                    newest, self._newest, ended = self._newest, None, self._ended
                if newest:
                    self.taken += 1
                    yield Frame(self.taken - 1, newest[0], newest[1]())
                elif ended:
                    if self._error:
                        raise self._error
                    return
        finally:
            self._ended = True

    @property
    def seconds(self) -> float:
        """The present, on the frames' clock."""
        return time.monotonic() - self._began

    def _read(self) -> None:
        error = None
        try:
            with closing(self._source.read()) as pictures:
                for picture in pictures:
                    if self._ended:
                        break
                    with self._changed:
                        self._newest = self.seconds, picture
                        self.received += 1
                        self._changed.notify()
        except Exception as fault:  # raised again on the reader's thread
            error = fault
        with self._changed:
            self._ended = True
            self._error = error
            self._changed.notify()
