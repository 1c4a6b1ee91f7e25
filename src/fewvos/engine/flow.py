"""Dense optical flow (DIS, Kroeger et al., 2016) between neighbouring frames: warping, cuts and unchanged frames."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from fewvos.engine.config import Config
from fewvos.engine.types import EncodedFrame, SoftMask, scaled


@dataclass(frozen=True)
class Flow:
    """The way from a source frame to a target frame, as seen from the target's pixels."""

    origins: np.ndarray  # [h, w, 2]: where each pixel was, at the soft masks' size
    confidence: SoftMask  # what is left of a warped mask's weight
    cut: bool  # no detail of the two frames agrees
    lost: bool  # things moved too far for the flow to follow, in what may be the same scene

    @property
    def failed(self) -> bool:
        return self.cut or self.lost

    def warp(self, array: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """An array [rows, columns, ...] of any size, from the source frame to the target."""
        return _remapped(array, self.origins_at(array.shape), interpolation)

    def origins_at(self, shape: tuple[int, ...]) -> np.ndarray:
        height, width = self.confidence.shape
        if shape[:2] == (height, width):
            return self.origins
        shifts = scaled(self.origins - pixel_grid(height, width), shape)
        return shifts * np.array([shape[1] / width, shape[0] / height], np.float32) + pixel_grid(*shape[:2])

    def motion_at(self, x: float, y: float) -> np.ndarray:
        """The (x, y) by which a point has moved. All are shares of the frame's sides."""
        height, width = self.confidence.shape
        row, column = min(int(y * height), height - 1), min(int(x * width), width - 1)
        return ((column, row) - self.origins[row, column]) / (width, height)


def flow_between(source: EncodedFrame, target: EncodedFrame, config: Config) -> Flow:
    """Flow is smooth, so it is found at half the size at which it is used."""
    before, after = (cv2.cvtColor(frame.thumbnail, cv2.COLOR_RGB2GRAY) for frame in (source, target))
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(0)  # stopping a level earlier costs 2 J where every fourth frame is outlined
    solver.setPatchStride(5)
    shifts = solver.calc(after, before, None)  # type: ignore[call-overload]
    warped = _remapped(before, shifts + pixel_grid(*after.shape))
    lost = abs(target.seconds - source.seconds) > config.max_flow_seconds or _is_unexplained(before, warped, after)
    # Errors add up where things move (over 0.15 px), and a pixel that differs by 10 grey levels is half trusted.
    moving = 0 if lost else 0.7
    speed = cv2.transform(np.square(shifts), np.full((1, 2), 0.15**-2))
    mismatch = cv2.blur(cv2.absdiff(warped, after), (3, 3)) * np.float32(1 / 10)
    confidence = (moving + (0.9 - moving) / (1 + speed)) / (1 + mismatch * mismatch)
    origins = scaled(2 * shifts, target.small.shape)
    origins += pixel_grid(*target.small.shape[:2])
    details = (np.subtract(image, cv2.blur(image, (9, 9)), dtype=np.float32) for image in (warped, after))
    return Flow(origins, scaled(confidence, origins.shape), _correlation(*details) < config.cut_threshold, lost)


def is_unchanged(frame: EncodedFrame, reference: EncodedFrame, config: Config) -> bool:
    """Whether two frames differ only by noise and a slight drift of the light."""
    ours, theirs = (sum(cv2.mean(each.thumbnail)) + 1 for each in (frame, reference))
    exposed = cv2.convertScaleAbs(frame.thumbnail, alpha=np.clip(theirs / ours, 0.95, 1.05))
    difference = cv2.norm(exposed, reference.thumbnail, cv2.NORM_INF)
    # In a dark or flat picture, a small difference may be all the contrast that there is.
    contrast = float(np.ptp(reference.thumbnail)) / 128
    return difference < config.change_threshold * min(max(contrast, 0.1), 1)


def is_other_scene(first: EncodedFrame, second: EncodedFrame) -> bool:
    """Tell a cut from a noisy or sparse time-lapse, in which flow fails too but the layout stays."""
    layouts = (scaled(frame.thumbnail, (12, 12), cv2.INTER_AREA).astype(np.float32) for frame in (first, second))
    return _correlation(*(layout - layout.mean((0, 1)) for layout in layouts)) < 0.6


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of two images with zero mean. One grey level of grain keeps two blank ones alike."""
    return float(((first * second).mean() + 1) / ((first * first + second * second).mean() / 2 + 1))


def _is_unexplained(before: np.ndarray, warped: np.ndarray, after: np.ndarray) -> bool:
    """Whether the flow leaves over a third of the change; at a film's rate it leaves about a tenth.

    Pictures from a camera trap have no times to tell this by, and their still background shows no cut.
    """
    exposed = cv2.convertScaleAbs(after, alpha=(cv2.mean(before)[0] + 1) / (cv2.mean(after)[0] + 1))
    changed, left = (np.count_nonzero(cv2.blur(cv2.absdiff(each, exposed), (5, 5)) > 16) for each in (before, warped))
    return bool(left > 0.35 * changed + after.size / 1000)


def _remapped(array: np.ndarray, origins: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(array, origins, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


@lru_cache(maxsize=8)
def pixel_grid(height: int, width: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
