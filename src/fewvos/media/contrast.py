"""Sensor values of any depth and any number of channels as 8-bit RGB."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewvos.records import Picture

_CLIPPED_PERCENT = 0.1  # at each end, so that a few dead or hot pixels do not take the whole range
_NARROW_RANGE = 1 << 14  # what a colour sensor of 14 bits or fewer fills


class RawImage(NamedTuple):
    values: NDArray[Any]  # [H, W, C]
    colours: NDArray[np.float32] | None = None  # [C, 3] in 0..1: each channel's; None for grey and for RGB

    @property
    def is_deep(self) -> bool:
        return self.values.dtype != np.uint8


class Scale(NamedTuple):
    """The values that become 0 and 255: one pair, or one for each of separate channels."""

    low: NDArray[Any]
    high: NDArray[Any]


def common_scale(images: Iterable[RawImage]) -> Scale | None:
    """The range that these images, all of one kind, use: thermal and medical data fill few of their 16 bits."""
    ranges, is_colour = [], False
    for values, colours in images:
        parts = [values] if colours is None else np.moveaxis(values, -1, 0)
        ranges.append([_used_range(part) for part in parts])
        is_colour = colours is None and values.shape[2] == 3 and values.dtype.name == "uint16"
    if not ranges:
        return None
    low, high = np.array(ranges)[..., 0].min(axis=0), np.array(ranges)[..., 1].max(axis=0)
    if is_colour and high - low >= _NARROW_RANGE:  # a finished photograph
        return Scale(np.array([0]), np.array([65_535]))
    return Scale(low, high)


def as_picture(image: RawImage, scale: Scale | None = None) -> Picture:
    """Stretch deep values, by their own range unless given a scale, and add up separate channels in their colours."""
    values = image.values
    if image.is_deep and (scale := scale or common_scale([image])):
        gain = 255 / np.where(scale.high > scale.low, scale.high - scale.low, 1)
        shifted = values.astype(np.result_type(values, np.float32))
        shifted -= scale.low
        shifted *= gain.astype(shifted.dtype)
        values = np.clip(np.nan_to_num(shifted, copy=False) + 0.5, 0, 255).astype(np.uint8)
    if image.colours is not None:
        return np.minimum(values @ image.colours + 0.5, 255).astype(np.uint8)
    return np.repeat(values, 3, axis=2) if values.shape[2] == 1 else np.ascontiguousarray(values)


def _used_range(values: NDArray[Any]) -> tuple[float, float]:
    sample = values[::2, ::2]
    if not (sample := sample[np.isfinite(sample)]).size:
        return 0, 0
    low, high = np.percentile(sample, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    if high <= low:
        finite = values[np.isfinite(values)]
        low, high = finite.min(), finite.max()
    return float(low), float(high)
