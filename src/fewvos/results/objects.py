"""A frame's objects as they are stored: JSON, with each mask as runs along its box's rows, background first."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from fewvos.formats.rle import pixels_of, runs_of
from fewvos.records import Box, Instance
from fewvos.tracking import TrackState

ObjectRecord = dict[str, Any]  # an object without its track: small enough to send from a worker by the thousand


def as_record(instance: Instance) -> ObjectRecord:
    return {
        "label": int(instance.label),
        "score": float(instance.score),
        "box": [int(edge) for edge in instance.box],
        "motion": [float(part) for part in instance.motion],
        "runs": runs_of(instance.box_mask.ravel()).tolist(),
    }


def as_instance(record: ObjectRecord) -> Instance:
    box = Box(*record["box"])
    mask = pixels_of(record["runs"], box.area).reshape(box.shape)
    return Instance(record["label"], box, mask, record["score"], (record["motion"][0], record["motion"][1]))


@dataclass(frozen=True)
class StoredObjects:
    """All of a frame's candidates, whatever the threshold."""

    shape: tuple[int, ...]  # the frame's (height, width)
    records: Sequence[ObjectRecord] = ()
    states: Sequence[TrackState] = ()

    @property
    def tracks(self) -> list[int]:
        return [state.track for state in self.states]

    def instances(self) -> tuple[Instance, ...]:
        return tuple(map(as_instance, self.records))

    def encode(self) -> bytes | None:
        """None where there are no objects: such a frame has no file."""
        if not self.records:
            return None
        objects = [
            {"track": state.track, **record, "state": state[1:]}
            for record, state in zip(self.records, self.states, strict=True)
        ]
        return json.dumps({"size": self.shape, "objects": objects}, separators=(",", ":")).encode() + b"\n"

    @classmethod
    def decode(cls, data: bytes) -> Self:
        stored = json.loads(data)
        states = [TrackState(record.pop("track"), *record.pop("state")) for record in stored["objects"]]
        return cls(tuple(stored["size"]), stored["objects"], states)
