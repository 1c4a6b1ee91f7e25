"""Labels as the page holds them: runs in row order, [label, length, label, length, ...]."""

from collections.abc import Sequence

import numpy as np

from fewvos.errors import FewvosError
from fewvos.records import VOID, Labels


def to_runs(labels: Labels) -> list[int]:
    flat = labels.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    return np.stack([flat[starts], np.diff(starts, append=flat.size)], axis=1).ravel().tolist()


def from_runs(runs: Sequence[int], height: int, width: int) -> Labels:
    values, lengths = runs[::2], runs[1::2]
    if len(values) != len(lengths) or sum(lengths) != height * width or min(runs) < 0 or max(values) > VOID:
        raise FewvosError(f"The drawing does not fit its picture of {width}x{height}. Reload the page.")
    return np.repeat(np.array(values, np.uint8), lengths).reshape(height, width)
