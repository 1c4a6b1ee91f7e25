"""Real lengths and times: those that the user gives, or else those of the video's own metadata."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from fewvos.errors import FewvosError
from fewvos.results.manifest import Manifest
from fewvos.results.rows import Row

MICROMETRES = "um"
_LENGTHS = (MICROMETRES, "nm", "mm", "cm", "m", "in", "ft")
_SECONDS_IN = {"s": 1, "ms": 0.001, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_LARGEST = 1e9  # and its inverse the smallest: a TIFF holds a scale as a ratio of 32-bit numbers
_QUANTITY = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*([a-z]*)\s*")


def parse_pixel_size(value: float | str) -> tuple[float, str]:
    """A length and its unit. A bare number is in micrometres."""
    number, unit = _quantity(value, _LENGTHS, "--pixel-size", "0.65um or 2mm")
    return number, unit or MICROMETRES


def parse_duration(value: float | str, option: str) -> float:
    """In seconds, as a bare number is."""
    number, unit = _quantity(value, _SECONDS_IN, option, "30s or 2.5min")
    return number * _SECONDS_IN[unit or "s"]


def _quantity(value: float | str, units: Collection[str], option: str, example: str) -> tuple[float, str]:
    text = unicodedata.normalize("NFKC", str(value)).lower().replace("μ", "u")
    match = _QUANTITY.fullmatch(text)
    if not match or not 1 / _LARGEST <= float(match[1]) <= _LARGEST or (match[2] and match[2] not in units):
        raise FewvosError(f"{option} cannot be {value!r}. Give a number over 0 in {', '.join(units)}, as in {example}.")
    return float(match[1]), match[2]


@dataclass(frozen=True)
class Units:
    """One video's scale and clock."""

    manifest: Manifest
    first_captured: datetime | None  # of its frames, for where the manifest has no time
    given_pixel_size: tuple[float, str] | None = None
    given_interval: float | None = None

    @property
    def pixel_size(self) -> tuple[float, float, str]:
        """A pixel's width, its height, and their unit."""
        if self.given_pixel_size:
            size, unit = self.given_pixel_size
            return size, size, unit
        return (*self.manifest.pixel_size, MICROMETRES) if self.manifest.pixel_size else (1, 1, "px")

    @property
    def is_timed(self) -> bool:
        """Whether the frames' times are known. If not, the rows' own rest on an assumed rate."""
        return bool(self.given_interval or self.manifest.timed)

    @property
    def interval(self) -> float | None:
        """The usual seconds from one of the source's frames to the next."""
        return (self.given_interval or float(1 / self.manifest.rate)) if self.is_timed else None

    def seconds(self, row: Row) -> float | None:
        """Since the source's first frame."""
        if self.given_interval:
            return row.index * self.given_interval
        if self.manifest.timed:
            return row.seconds
        if row.captured and self._began:
            return (_wall_clock(row.captured) - self._began).total_seconds()
        return None

    def captured(self, row: Row) -> datetime | None:
        """What the camera's clock showed."""
        if row.captured:
            return _wall_clock(row.captured)
        if not self._began or (row.index and not self.is_timed):
            return None
        try:
            return self._began + timedelta(seconds=self.seconds(row) or 0)
        except OverflowError:  # past the year 9999
            return None

    @cached_property
    def _began(self) -> datetime | None:
        began = datetime.fromisoformat(self.manifest.captured) if self.manifest.captured else self.first_captured
        return _wall_clock(began) if began else None


def _wall_clock(time: datetime) -> datetime:
    return time.replace(tzinfo=None)
