"""Predictions into events: one begins when a class is found, and ends once it has been away for a while."""

from dataclasses import dataclass
from datetime import datetime

from fewvos.live.log import EventLog, LogRecord, stamp
from fewvos.results.prediction import Prediction


@dataclass(frozen=True)
class _Detection:
    """One class in one frame."""

    prediction: Prediction
    time: datetime
    count: int
    area: int
    score: float


@dataclass
class _Event:
    number: int
    first: _Detection
    last: _Detection
    clearest: _Detection  # the first frame seldom shows more than a nose
    score: float


class EventDetector:
    """Holds three frames for each class that is in view, and nothing of earlier events."""

    def __init__(self, log: EventLog, gap_seconds: float) -> None:
        self._log, self._gap_seconds = log, gap_seconds
        self._open: dict[str, _Event] = {}

    def update(self, prediction: Prediction, time: datetime) -> None:
        for name, score in prediction.presence.items():
            areas = [each.area for each in prediction.objects if each.class_name == name]
            event = self._open.get(name)
            if not areas:
                if event and prediction.seconds - event.last.prediction.seconds >= self._gap_seconds:
                    self._end(name, "gone")
                continue
            now = _Detection(prediction, time, len(areas), sum(areas), score)
            if event:
                event.last, event.score = now, max(event.score, score)
                event.clearest = max(event.clearest, now, key=lambda each: (each.count, each.area))
            else:
                self._open[name] = event = _Event(self._log.next_event(), now, now, now, score)
                self._log.write("begin", time, self._describe(name, event))

    def end_all(self, reason: str) -> None:
        for name in list(self._open):
            self._end(name, reason)

    def _end(self, name: str, reason: str) -> None:
        event = self._open.pop(name)
        seconds = round(event.last.prediction.seconds - event.first.prediction.seconds, 3)
        span = {"began": stamp(event.first.time), "seconds": seconds, "reason": reason}
        self._log.write("end", event.last.time, self._describe(name, event) | span)

    def _describe(self, name: str, event: _Event) -> LogRecord:
        """The picture is saved first, so that a script that follows the log finds it."""
        picture = self._log.save_picture(event.number, event.first.time, event.clearest.prediction.plot())
        figures = {"score": event.score, "count": event.clearest.count}
        return {"event": event.number, "class": name, **figures, "picture": picture}
