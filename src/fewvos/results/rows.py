"""One frame as it is stored: a row of figures and up to two PNG files."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from fewvos.errors import FewvosError
from fewvos.media.masks import encode_labels
from fewvos.records import Labels, Prediction


@dataclass(frozen=True, slots=True)
class Row:
    index: int
    seconds: float
    stem: str  # of its mask: the frame's own, or else its number in five digits
    presence: dict[str, float]  # by class name, in the order of the labels
    area: dict[str, int]  # in pixels; 0 where the class was not found
    corrected: bool = False
    withheld: bool = False  # whether the threshold took anything out of the mask

    @property
    def file_name(self) -> str:
        return f"{self.stem}.png"

    def line(self) -> bytes:
        return json.dumps({name: getattr(self, name) for name in self.__slots__}).encode() + b"\n"


@dataclass(frozen=True)
class StoredFrame:
    row: Row
    mask: bytes
    candidates: bytes | None  # only where they differ from the mask


def pack(prediction: Prediction) -> StoredFrame:
    labels, candidates = prediction.labels, prediction.candidates
    area = {name: int(np.count_nonzero(labels == label)) for label, name in enumerate(prediction.presence, 1)}
    marked = sum(area.values())
    withheld = candidates is not labels and int(np.count_nonzero(candidates)) != marked
    stem = prediction.stem or f"{prediction.index:05d}"
    row = Row(prediction.index, prediction.seconds, stem, prediction.presence, area, prediction.corrected, withheld)
    mask = encode_labels(labels) if marked else _empty_mask(labels.shape)
    return StoredFrame(row, mask, encode_labels(candidates) if withheld else None)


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
                row = Row(**json.loads(line))
                if type(row.index) is not int or not math.isfinite(row.seconds):
                    raise ValueError("its index or its time is not a number")
                if os.path.basename(row.stem) != row.stem:  # noqa: PTH119 (a Path would double the time of a row)
                    raise ValueError("its stem is a path")
            except (ValueError, TypeError) as error:
                raise FewvosError(f"{path} has a damaged row ({error}); segment its video again.") from error
            yield row, offset
