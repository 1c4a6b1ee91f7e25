"""The sums that one task adds to its classes' figures."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from fewvos.metrics import Mask, contour_accuracy, foreground_consistency, label_consistency, overlap
from fewvos.records import VOID, Labels

FALSE_ALARM_AREA = 0.001  # the share of a frame that must be marked to count as an alarm


@dataclass
class Sums:
    frames: int = 0  # that J and F were taken on
    j: float = 0
    f: float = 0
    intersection: int = 0
    union: int = 0
    tti_windows: int = 0
    tti_consistency: float = 0
    vspw_windows: int = 0
    vspw_consistency: float = 0
    absent_frames: int = 0  # of a video that lacks the class
    alarms: int = 0


class Scorer:
    """Takes one class's frames in order, and holds no more of them than one window."""

    def __init__(self, label: int, *, alone: bool, present: bool, window: int) -> None:
        """Beside other classes (not `alone`), a frame counts only if the truth or the prediction has this one."""
        self.label, self.alone, self.present = label, alone, present
        self.sums = Sums()
        self._recent: deque[tuple[Mask, Mask]] = deque(maxlen=window)

    def add(self, labels: Labels, true_labels: Labels) -> None:
        predicted, truth, sums = (labels == self.label) & (true_labels != VOID), true_labels == self.label, self.sums
        if not self.present:
            sums.absent_frames += 1
            sums.alarms += int(np.count_nonzero(predicted) > FALSE_ALARM_AREA * predicted.size)
            return
        intersection, union = overlap(predicted, truth)
        if self.alone or union:
            sums.frames += 1
            sums.j += intersection / union if union else 1
            sums.f += contour_accuracy(predicted, truth)
            sums.intersection += intersection
            sums.union += union
        if self._recent and self._recent[-1][1].shape != truth.shape:
            self._recent.clear()
        if len(self._recent) == self._recent.maxlen:  # both definitions leave out a video's last window
            predictions, truths = map(np.stack, zip(*self._recent, strict=True))
            sums.tti_windows += 1
            sums.tti_consistency += foreground_consistency(predictions, truths)
            if (score := label_consistency(predictions, truths)) is not None:
                sums.vspw_windows += 1
                sums.vspw_consistency += score
        self._recent.append((predicted, truth))
