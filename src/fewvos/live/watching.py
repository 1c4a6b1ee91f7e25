"""The loop of `fewvos watch`: connect, segment the newest frame, log events, and connect again."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.live.events import EventDetector
from fewvos.live.latest_frames import LatestFrames
from fewvos.live.log import EventLog, LogRecord, event_log
from fewvos.live.sources import LiveSource, SourceLostError, SourceRefusedError, live_source
from fewvos.records import DEFAULT_THRESHOLD, Threshold
from fewvos.results.presence import check_threshold
from fewvos.segmenter import Segmenter

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.25, 4
_CONNECT_SECONDS = 10  # a source that has never answered within this time is taken for a wrong address


def watch(
    segmenter: Segmenter,
    source: str | int | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    threshold: Threshold = DEFAULT_THRESHOLD,
    gap_seconds: float = 2,
    stall_seconds: float = 5,
    on_record: Callable[[LogRecord], object] = lambda _: None,
    cancel: threading.Event | None = None,
) -> None:
    """Append to `out`/events.jsonl when each class comes into view and leaves it, until `cancel` is set.

    Args:
        segmenter: Fitted or loaded with `live=True`.
        source: A stream's address, a camera's number or device, or a video, which is played once at its own speed.
        out: The folder for the log and the pictures. One that was used before is carried on.
        threshold: The score from which a class counts as found: one number, or one for each class.
        gap_seconds: How long a class must be away for its event to end.
        stall_seconds: How long a stream may be silent before it is connected again.
        on_record: Called with each line of the log, as a dict, once it is written.
        cancel: Ends the watch, and the events under way.

    Raises:
        FewvosError: If the source never gives a frame. Once it has, it is tried again for ever.
    """
    if segmenter.lookahead:
        raise FewvosError("This segmenter waits for later frames. To watch a stream, fit or load it with live=True.")
    if not (gap_seconds >= 0 and 0 < stall_seconds <= timedelta(days=1).total_seconds()):
        raise FewvosError("The gap is 0 seconds or more, and the stall time above 0 and at most a day.")
    check_threshold(threshold, segmenter.classes)
    opened = live_source(source if isinstance(source, str | int) else Path(source), stall_seconds=stall_seconds)
    with event_log(Path(out), on_record) as log:
        _Watcher(segmenter, opened, threshold, log, EventDetector(log, gap_seconds), cancel or threading.Event()).run()


@dataclass
class _Watcher:
    segmenter: Segmenter
    source: LiveSource
    threshold: Threshold
    log: EventLog
    detector: EventDetector
    cancel: threading.Event

    def run(self) -> None:
        give_up_at: float | None = time.monotonic() + _CONNECT_SECONDS
        pause = _FIRST_RETRY_SECONDS
        while True:
            frames = LatestFrames(self.source, self.cancel)
            try:
                return self._follow(frames)
            except SourceLostError as error:
                if frames.taken:
                    give_up_at, pause = None, _FIRST_RETRY_SECONDS
                elif give_up_at and (isinstance(error, SourceRefusedError) or time.monotonic() > give_up_at):
                    raise FewvosError(f"Cannot watch {self.source.name}: {error}.") from error
            if self.cancel.wait(pause):
                return None
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)

    def _follow(self, frames: LatestFrames) -> None:
        """One connection. However it ends, the log says so, and no event stays open."""
        kind, cause, connected = "stopped", {}, False
        try:
            with closing(self.segmenter.segment(frames, threshold=self.threshold)) as predictions:
                for prediction in predictions:
                    # From the frame's age, so that setting the clock changes no duration.
                    arrived = _now() - timedelta(seconds=frames.seconds - prediction.seconds)
                    if not connected:
                        connected = True
                        self.log.write("connected", arrived, {"source": self.source.name})
                    self.detector.update(prediction, arrived)
        except SourceLostError as error:
            kind, cause = "lost", {"reason": str(error)}
            raise
        finally:
            if connected:
                self.detector.end_all(kind)
                self.log.write(kind, _now(), {"frames": frames.received, "segmented": frames.taken, **cause})


def _now() -> datetime:
    return datetime.now().astimezone()
