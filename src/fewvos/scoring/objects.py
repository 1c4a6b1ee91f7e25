"""Objects and tracks against the truth: count error, F1, and IDF1 (Ristani et al., 2016), at an IoU over 0.5."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewvos.records import Mask, TrackedObject
from fewvos.scoring.scorer import Sums

Match = tuple[int, int]  # a true object's number and a predicted track


class Matching(NamedTuple):
    """One class's objects in one frame."""

    true: int
    predicted: int
    pairs: list[Match]


def match_objects(objects: Iterable[TrackedObject], truth: NDArray[np.integer], void: Mask) -> Matching:
    """`truth` [H, W] numbers the true objects from 1. An object that lies mostly on void does not count."""
    areas = np.bincount(truth.ravel())
    predicted, pairs = 0, []
    for each in objects:
        beneath = truth[each.box.slices][each.box_mask & ~void[each.box.slices]]
        if 2 * len(beneath) < np.count_nonzero(each.box_mask):
            continue
        predicted += 1
        numbers, shared = np.unique(beneath[beneath > 0], return_counts=True)
        # Objects do not overlap, so an IoU over 0.5 has no rival.
        pairs += [(int(number), each.track) for number in numbers[2 * shared > len(beneath) + areas[numbers] - shared]]
    return Matching(int(np.count_nonzero(areas[1:])), predicted, pairs)


def object_sums(frames: Sequence[Matching], *, tracked: bool) -> list[Sums]:
    """The sums of each of a video's frames. `tracked` says that a true object keeps its number from frame to frame."""
    identities = _best_identities(Counter(pair for frame in frames for pair in frame.pairs)) if tracked else set()
    return [
        Sums(
            counted_frames=1,
            count_error=abs(frame.predicted - frame.true),
            objects=frame.true + frame.predicted,
            matches=len(frame.pairs),
            tracked_objects=frame.true + frame.predicted if tracked else 0,
            identity_matches=sum(pair in identities for pair in frame.pairs),
        )
        for frame in frames
    ]


def _best_identities(together: Counter[Match]) -> set[Match]:
    """The one-to-one assignment of tracks to true objects under which they match in the most frames."""
    from scipy.optimize import linear_sum_assignment

    if not together:
        return set()
    (numbers, rows), (tracks, columns) = (np.unique(side, return_inverse=True) for side in zip(*together, strict=True))
    table = np.zeros((len(numbers), len(tracks)), np.int32)
    table[rows, columns] = list(together.values())
    rows, columns = linear_sum_assignment(table, maximize=True)
    return set(zip(numbers[rows].tolist(), tracks[columns].tolist(), strict=True))
