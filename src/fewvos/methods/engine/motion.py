"""Optical flow between neighbouring frames, how far each pixel's flow can be trusted, and cuts."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from fewvos.methods.engine.planes import Plane, Planes, scaled

MISMATCH = 12.0  # grey levels by which a carried pixel may differ, well above sensor noise, before trust falls
STILL = 0.3  # pixels of motion under which a point counts as standing still
MEMORY_STILL, MEMORY_MOVING = 0.9, 0.5  # what is left of a mask's weight after one frame; flow errors add up
CUT = 0.4  # the correlation between a frame and its carried neighbour under which they are of different shots


@dataclass(frozen=True)
class Step:
    """The way from one frame to a neighbour, as seen from the neighbour's pixels."""

    origins: np.ndarray  # [h, w, 2]: where each pixel was
    memory: Plane  # in 0..1
    cut: bool

    def carry(self, plane: np.ndarray) -> np.ndarray:
        return cv2.remap(plane, self.origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def carry_all(self, planes: Planes) -> Planes:
        return {label: self.carry(plane) for label, plane in planes.items()}


def step_between(source: np.ndarray, target: np.ndarray) -> Step:
    """Both are grey uint8 [h, w]."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)  # finer ones gain 0.3 J
    flow = solver.calc(target, source, None)  # type: ignore[call-overload]
    origins = flow + _pixel_places(*target.shape)
    carried = cv2.remap(source, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    half = (target.shape[0] // 2, target.shape[1] // 2)
    mismatch = cv2.blur(scaled(cv2.absdiff(carried, target), half), (3, 3)) * np.float32(1 / MISMATCH)
    speed = cv2.transform(np.square(scaled(flow, half)), np.full((1, 2), STILL**-2))
    memory = (MEMORY_MOVING + (MEMORY_STILL - MEMORY_MOVING) / (1 + speed)) / (1 + mismatch * mismatch)
    return Step(origins, scaled(memory, target.shape), _is_cut(carried, target))


def _is_cut(carried: np.ndarray, target: np.ndarray) -> bool:
    """Compare the two by their detail, which a change of exposure leaves alone."""
    first, second = (image.astype(np.float32) for image in (cv2.pyrDown(carried), cv2.pyrDown(target)))
    first, second = (image - cv2.blur(image, (9, 9)) for image in (first, second))
    grain = 1.0  # keeps two blank frames alike
    shared = float((first * second).mean()) + grain
    return shared < CUT * (float((first * first).mean() + (second * second).mean()) / 2 + grain)


@lru_cache(maxsize=4)
def _pixel_places(height: int, width: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
