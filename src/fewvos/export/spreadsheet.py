"""CSV files that a spreadsheet opens as they are meant."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# What a spreadsheet would run as a formula, or turn into a number, a date, a time or a truth value.
_NOT_TEXT = re.compile(
    rf"\s*[=+\-@'#].*|(?=.*\d)(?:[\d\s.,:/()%$€£+\-]|(?<=\d)[et]|[ap]m$|{_MONTH})+|true|false",
    re.IGNORECASE | re.DOTALL,
)


def write_csv(path: Path, columns: Sequence[str], lines: Iterable[Iterable[object]]) -> None:
    """None is an empty cell. Users' text must have been through `as_text`."""
    # Excel reads a file as UTF-8 only if it begins with the byte order mark.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(lines)


@lru_cache(maxsize=1024)
def as_text(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text


def as_decimal(number: float | None) -> str:
    return "" if number is None else f"{number:.3f}"


def as_time(time: datetime | None) -> str:
    return time.isoformat(" ", "seconds") if time else ""
