"""One class's masks against the truth, as sums that add up over frames and videos."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewvos.metrics import contour_accuracy, foreground_consistency, label_consistency, overlap
from fewvos.records import VOID, Labels, Mask

FALSE_ALARM_AREA = 0.001  # the share of a frame that must be marked to count as an alarm


@dataclass
class Sums:
    frames: int = 0  # that J, F and Dice were taken on
    j: float = 0
    f: float = 0
    dice: float = 0
    empty_frames: int = 0  # of `frames`, those where both masks are empty, which score 1
    intersection: int = 0  # these four count pixels
    union: int = 0
    predicted_area: int = 0
    true_area: int = 0
    absent_frames: int = 0  # whose truth lacks the class
    alarms: int = 0  # of those, the ones in which it is marked
    counted_frames: int = 0  # whose objects were compared
    count_error: int = 0
    objects: int = 0  # the true and the predicted ones together
    matches: int = 0
    tracked_objects: int = 0  # the same, in frames whose truth has tracks
    identity_matches: int = 0
    tti_windows: int = 0
    tti_consistency: float = 0
    vspw_windows: int = 0
    vspw_consistency: float = 0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(**{name: value + getattr(other, name) for name, value in vars(self).items()})


def class_masks(labels: Labels, true_labels: Labels, label: int) -> tuple[Mask, Mask]:
    """One class's predicted and true masks. What is predicted on void does not count."""
    return (labels == label) & (true_labels != VOID), true_labels == label


def score_frame(predicted: Mask, truth: Mask, *, alone: bool) -> Sums:
    """Two empty masks score 1 if the class is the only one (`alone`), as in DAVIS; beside others they do not count."""
    intersection, union = overlap(predicted, truth)
    marked, true_area = int(np.count_nonzero(predicted)), int(np.count_nonzero(truth))
    sums = Sums(intersection=intersection, union=union, predicted_area=marked, true_area=true_area)
    if not true_area:
        sums.absent_frames, sums.alarms = 1, int(marked > FALSE_ALARM_AREA * predicted.size)
    if union:
        sums.frames, sums.j, sums.dice = 1, intersection / union, 2 * intersection / (marked + true_area)
        sums.f = contour_accuracy(predicted, truth)
    elif alone:
        sums.frames = sums.empty_frames = 1
        sums.j = sums.f = sums.dice = 1
    return sums


def alarms_only(sums: Sums) -> Sums:
    """What counts in a video that shows none of the classes. Its empty masks would otherwise raise J."""
    return replace(sums, frames=0, j=0, f=0, dice=0, empty_frames=0, union=0)


def in_video(frames: Sequence[Mapping[str, Sums]]) -> list[dict[str, Sums]]:
    """Each frame's sums by class, as they count in their video: see `alarms_only`."""
    present = any(sums.true_area for frame in frames for sums in frame.values())
    return [{name: sums if present else alarms_only(sums) for name, sums in frame.items()} for frame in frames]


def total(frames: Iterable[Mapping[str, Sums]]) -> dict[str, Sums]:
    """Add sums up by class."""
    totals: dict[str, Sums] = defaultdict(Sums)
    for frame in frames:
        for name, sums in frame.items():
            totals[name] += sums
    return dict(totals)


class Scorer:
    """Takes one class's frames in order, and holds no more of them than one window of video consistency."""

    def __init__(self, label: int, *, alone: bool, present: bool = True, window: int = 0) -> None:
        """`present` is false for a video that lacks the class. A `window` of 0 leaves out video consistency."""
        self.label, self.alone, self.present = label, alone, present
        self.sums = Sums()
        self._recent: deque[tuple[Mask, Mask]] = deque(maxlen=window if present else 0)

    def add(self, labels: Labels, true_labels: Labels) -> None:
        predicted, truth = class_masks(labels, true_labels, self.label)
        frame = score_frame(predicted, truth, alone=self.alone)
        self.sums += frame if self.present else alarms_only(frame)
        if self._recent and self._recent[-1][1].shape != truth.shape:
            self._recent.clear()
        if self._recent and len(self._recent) == self._recent.maxlen:  # both definitions leave out the last window
            self.sums += _consistency(*map(np.stack, zip(*self._recent, strict=True)))
        self._recent.append((predicted, truth))


def _consistency(predicted: Mask, truth: Mask) -> Sums:
    """Of one window [frames, H, W]."""
    vspw = label_consistency(predicted, truth)
    return Sums(
        tti_windows=1,
        tti_consistency=foreground_consistency(predicted, truth),
        vspw_windows=int(vspw is not None),
        vspw_consistency=vspw or 0,
    )
