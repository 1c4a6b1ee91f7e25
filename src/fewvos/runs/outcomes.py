"""What a run reports, on its way and at its end."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Status = Literal["done", "skipped", "failed", "stopped"]


@dataclass(frozen=True)
class Progress:
    source: Path
    name: str
    frames: int  # written so far, those of earlier runs included
    total: int | None  # by the video's header, which may be wrong


@dataclass(frozen=True)
class Outcome:
    """`skipped` was complete already. `stopped` was cancelled or never begun; the same run carries it on."""

    source: Path
    name: str
    folder: Path
    status: Status
    frames: int = 0
    new_frames: int = 0  # made by this run
    found: dict[str, int] = field(default_factory=dict)  # the frames in which each class has a mask
    error: str | None = None
    unreadable: dict[int, str] = field(default_factory=dict)  # the frames that have no mask, each with the reason
    note: str = ""  # how channels and slices became one picture
    timed: bool | None = None  # whether its frames' seconds are real; None if it was not opened

    @property
    def complete(self) -> bool:
        return self.status in ("done", "skipped")
