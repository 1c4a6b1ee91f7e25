"""One frame as it is stored: a row of figures, and a file in up to three folders."""

import json
import math
import os
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from fewvos.errors import FewvosError
from fewvos.media.masks import encode_labels
from fewvos.records import Labels
from fewvos.results.folder import CANDIDATES, MASKS, OBJECTS
from fewvos.results.objects import StoredObjects, as_record
from fewvos.results.prediction import Prediction

Files = Mapping[str, bytes]  # one frame's, by the part of the results that each belongs in


@dataclass(frozen=True, slots=True)
class Row:
    index: int
    seconds: float
    stem: str  # of its mask: the frame's own, or else its number in five digits
    presence: dict[str, float]  # by class name, in the order of the labels
    area: dict[str, int]  # in pixels; 0 where the class was not found
    corrected: bool = False
    withheld: bool = False  # whether the threshold took anything out of the mask
    count: dict[str, int] | None = None  # of the objects in the mask; None in version 1
    cut: bool = False  # whether the frame before it shows another scene
    captured: datetime | None = None  # when a photograph was taken
    last_track: int = 0  # the highest track number so far
    checksums: dict[str, int] | None = None  # CRC-32 of each of its files, by part; None in version 1

    @property
    def file_name(self) -> str:
        return f"{self.stem}.png"

    @property
    def parts(self) -> tuple[str, ...]:
        """Those in which it has a file."""
        return (MASKS, CANDIDATES)[: 1 + self.withheld] if self.checksums is None else tuple(self.checksums)

    def name_in(self, part: str) -> str:
        return f"{self.stem}.json" if part == OBJECTS else self.file_name

    def line(self) -> bytes:
        fields = {name: value for name in self.__slots__ if (value := getattr(self, name)) is not None}
        return json.dumps(fields, default=datetime.isoformat).encode() + b"\n"

    @classmethod
    def parse(cls, line: bytes) -> Self:
        """Raises ValueError or TypeError if the line is no row."""
        row = cls(**json.loads(line))
        if type(row.index) is not int or not math.isfinite(row.seconds):
            raise ValueError("its index or its time is not a number")
        if os.path.basename(row.stem) != row.stem:  # noqa: PTH119 (a Path would double the time of a row)
            raise ValueError("its stem is a path")
        if not {MASKS} <= set(row.parts) <= {MASKS, CANDIDATES, OBJECTS}:
            raise ValueError("its checksums are not those of a frame's files")
        return replace(row, captured=datetime.fromisoformat(str(row.captured))) if row.captured else row


@dataclass(frozen=True)
class StoredFrame:
    """A prediction that is ready to be written, but for its tracks, which only the one writer can number."""

    row: Row
    mask: bytes
    candidates: bytes | None  # only where they differ from the mask
    objects: StoredObjects

    def with_tracks(self, objects: StoredObjects, last_track: int) -> tuple[Row, dict[str, bytes]]:
        """The final row, and the files."""
        parts = {MASKS: self.mask, CANDIDATES: self.candidates, OBJECTS: objects.encode()}
        files = {part: data for part, data in parts.items() if data is not None}
        checksums = {part: zlib.crc32(data) for part, data in files.items()}
        return replace(self.row, last_track=last_track, checksums=checksums), files


def pack(prediction: Prediction) -> StoredFrame:
    labels, objects = prediction.labels, prediction.objects
    area: Counter[str] = Counter()
    for each in objects:
        area[each.class_name] += each.area
    count = Counter(each.class_name for each in objects)
    row = Row(
        index=prediction.index,
        seconds=prediction.seconds,
        stem=prediction.stem or f"{prediction.index:05d}",
        presence=prediction.presence,
        area={name: area[name] for name in prediction.presence},
        corrected=prediction.corrected,
        withheld=len(objects) < len(prediction.candidate_objects),
        count={name: count[name] for name in prediction.presence},
        cut=prediction.cut,
        captured=prediction.captured,
    )
    return StoredFrame(
        row,
        encode_labels(labels) if objects else _empty_mask(labels.shape),
        encode_labels(prediction.candidates) if row.withheld else None,
        StoredObjects(labels.shape, [as_record(each) for each in prediction.candidate_objects]),
    )


@lru_cache(maxsize=4)
def _empty_mask(shape: tuple[int, int]) -> bytes:
    """Most frames of a long recording are empty."""
    empty: Labels = np.zeros(shape, np.uint8)
    return encode_labels(empty)


def read_rows(path: Path, offset: int = 0) -> Iterator[tuple[Row, int]]:
    """Yield each row from a byte offset on, with the offset of its end. An unfinished last line is left out."""
    with path.open("rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            offset += len(line)
            if line.isspace():
                continue
            try:
                row = Row.parse(line)
            except (ValueError, TypeError) as error:
                raise FewvosError(f"{path} has a damaged row ({error}); segment its video again.") from error
            yield row, offset
