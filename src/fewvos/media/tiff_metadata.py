"""The pixel size, interval, date and channel colours that ImageJ and OME write into a TIFF."""

import math
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from typing import Any

import numpy as np
from defusedxml import ElementTree
from numpy.typing import NDArray
from tifffile import TiffFile

from fewvos.media.dates import exif_date, parse_date

_MICRO = ("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre")
_MICROMETRES = {"nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6} | dict.fromkeys(_MICRO, 1.0)
_SECONDS = {"us": 1e-6, "µs": 1e-6, "ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60}
_SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86_400, "day": 86_400}
# ImageJ's, for a composite without colours of its own: red, green, blue, grey, cyan, magenta, yellow.
_COLOURS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0)], np.float32)
_RATE_DENOMINATOR = 1_000_000


def declared_sizes(file: TiffFile) -> dict[str, int]:
    """The number of channels (C), slices (Z) and time points (T) that the description promises."""
    if imagej := file.imagej_metadata:
        sizes = {axis: int(imagej.get(key, 1)) for axis, key in (("C", "channels"), ("Z", "slices"), ("T", "frames"))}
        return sizes if math.prod(sizes.values()) > 1 else sizes | {"T": int(imagej.get("images", 1))}
    pixels = _ome(file, "Pixels")
    return {axis: int(pixels[0].get(f"Size{axis}", 1)) if pixels else 1 for axis in "CZT"}


def frame_rate(file: TiffFile) -> Fraction | None:
    """From the interval between time points. ImageJ's `fps` is only the speed at which it plays them."""
    interval = None
    for pixels in _ome(file, "Pixels")[:1]:
        interval = _measure(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"), _SECONDS)
        interval = interval or _interval_of_planes(file)
    if not interval and (imagej := file.imagej_metadata):
        interval = _measure(imagej.get("finterval"), imagej.get("tunit", "s"), _SECONDS)
    return 1 / exact if interval and (exact := Fraction(interval).limit_denominator(_RATE_DENOMINATOR)) else None


def pixel_size(file: TiffFile) -> tuple[float, float] | None:
    """(x, y) in micrometres. A resolution without ImageJ's unit is only a setting for printers."""
    for pixels in _ome(file, "Pixels")[:1]:
        keys = ("PhysicalSizeX", "PhysicalSizeY")
        x, y = (_measure(pixels.get(key), pixels.get(f"{key}Unit", "um"), _MICROMETRES) for key in keys)
        if x:
            return x, y or x
    if (imagej := file.imagej_metadata) and "XResolution" in file.pages.first.tags:
        unit, (across, down) = imagej.get("unit"), file.pages.first.resolution
        x = _measure(across and 1 / across, unit, _MICROMETRES)
        if x:
            return x, _measure(down and 1 / down, imagej.get("yunit", unit), _MICROMETRES) or x
    return None


def capture_time(file: TiffFile) -> datetime | None:
    for date in _ome(file, "AcquisitionDate")[:1]:
        return parse_date(date.text)
    exif = file.pages.first.tags.valueof("ExifTag")
    return exif_date(exif) if isinstance(exif, dict) else None


def channel_colours(file: TiffFile, count: int) -> NDArray[np.float32]:
    """[count, 3] in 0..1: the file's own, if they tell its channels apart."""
    own: list[Any] = []
    with suppress(ValueError, TypeError, IndexError, OverflowError):
        own = (
            [lut[:, -1] for lut in (file.imagej_metadata or {}).get("LUTs", ())]
            or [
                list(int(channel.get("Color", -1)).to_bytes(4, "big", signed=True)[:3])  # RGBA
                for channel in _ome(file, "Channel")[:count]
            ]
        )
    if len(own) == count == len({tuple(colour) for colour in own}):
        return np.array(own, np.float32) / np.float32(255)
    return _COLOURS[np.arange(count) % len(_COLOURS)]


def _interval_of_planes(file: TiffFile) -> float | None:
    """The mean step of the times that OME records for each plane."""
    times: dict[int, float] = {}
    with suppress(ValueError, TypeError, KeyError):
        for plane in _ome(file, "Plane"):
            seconds = float(plane.get("DeltaT")) * _SECONDS[plane.get("DeltaTUnit", "s")]
            times.setdefault(int(plane.get("TheT")), seconds)
    if len(times) < 2:
        return None
    return _measure((times[max(times)] - times[min(times)]) / (max(times) - min(times)), "s", _SECONDS)


def _ome(file: TiffFile, tag: str) -> list[Any]:
    """The elements of this name in the first image of the OME-XML."""
    with suppress(ElementTree.ParseError, ValueError):
        if file.ome_metadata and (image := ElementTree.fromstring(file.ome_metadata).find("{*}Image")) is not None:
            return list(image.iterfind(f".//{{*}}{tag}"))
    return []


def _measure(value: Any, unit: Any, units: dict[str, float]) -> float | None:
    """A positive quantity in the table's base unit; None if it, or its unit, makes no sense."""
    name = str(unit).strip().lower()
    with suppress(ValueError, TypeError, KeyError):
        quantity = float(value) * units[name if name in units else name.removesuffix("s")]
        return quantity if 0 < quantity < math.inf else None
    return None
