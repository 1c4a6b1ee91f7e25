"""The dates that cameras write."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

_EPOCH_YEAR = 1970  # a date up to this year is the zero of a clock that was never set


def parse_date(text: object) -> datetime | None:
    """ISO 8601, or EXIF's 2024:05:01 12:00:00, with at least the hour and minute. None for anything else."""
    match = re.fullmatch(r"(\d{4})[-:/](\d\d)[-:/](\d\d)[T ](\d\d:\d\d.*)", str(text).strip("\0 \n"))
    try:
        date = datetime.fromisoformat("{}-{}-{}T{}".format(*match.groups())) if match else None
    except ValueError:
        return None
    return date if date and date.year > _EPOCH_YEAR else None


def exif_date(tags: Mapping[str, Any]) -> datetime | None:
    """When a photograph was taken, from its EXIF tags by name. Some trail cameras write only `DateTime`."""
    for kind in ("Original", "Digitized", ""):
        whole, fraction, zone = (
            str(tags.get(f"{name}{kind}", "")).strip("\0 ") for name in ("DateTime", "SubsecTime", "OffsetTime")
        )
        if date := parse_date(f"{whole}.{fraction or 0}{zone}") or parse_date(whole):
            return date
    return None
