"""A mask as its spans of pixels in row order: (start, length, start, length, ...)."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Spans: TypeAlias = tuple[int, ...]
Pixels: TypeAlias = NDArray[np.intp]  # rising indices into the flattened picture


def to_spans(pixels: Pixels) -> Spans:
    firsts = np.flatnonzero(np.diff(pixels, prepend=-2) != 1)
    return tuple(np.stack([pixels[firsts], np.diff(firsts, append=len(pixels))], axis=1).ravel().tolist())


def to_pixels(spans: Spans) -> Pixels:
    starts, lengths = np.array(spans, np.intp).reshape(-1, 2).T
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def mask_to_spans(mask: NDArray[np.bool_]) -> Spans:
    return to_spans(np.flatnonzero(mask))


def spans_to_mask(spans: Spans, height: int, width: int) -> NDArray[np.bool_]:
    if not spans_fit(spans, height, width):
        raise ValueError(f"a mask does not fit its picture of {width}x{height}")
    mask = np.zeros((height, width), bool)
    mask.ravel()[to_pixels(spans)] = True
    return mask


def spans_fit(spans: Spans, height: int, width: int) -> bool:
    """Whether they are in order, apart, and inside a picture of this size."""
    end = 0
    for start, length in zip(spans[::2], spans[1::2], strict=False):
        if start < end or length < 1:
            return False
        end = start + length
    return len(spans) % 2 == 0 and end <= height * width


def spans_by_value(values: NDArray[np.integer]) -> dict[int, Spans]:
    """The spans of each value of a map but 0, in one pass however many there are."""
    flat = values.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    found: dict[int, list[int]] = {}
    for value, *span in np.stack([flat[starts], starts, np.diff(starts, append=flat.size)], axis=1).tolist():
        if value:
            found.setdefault(value, []).extend(span)
    return {value: tuple(spans) for value, spans in found.items()}
