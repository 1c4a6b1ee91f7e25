"""Optical flow between neighbouring frames, how far each pixel's flow can be trusted, and where it fails."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from fewvos.engine.planes import Plane, Planes, scaled

STRIDE = 5  # pixels between the patches that the flow matches; 4 takes half as long again, for 0.2 J
MISMATCH = 10.0  # grey levels by which a carried pixel may differ, well above sensor noise, before trust falls
STILL = 0.15  # pixels of motion under which a point counts as standing still
MEMORY_STILL, MEMORY_MOVING = 0.9, 0.7  # what is left of a mask's weight after one frame; flow errors add up
CUT = 0.35  # the correlation between a frame and its carried neighbour under which they are of different shots
LONGEST_STEP = 0.11  # seconds between frames; over it, as with every third frame of a film, flow loses moving things
CHANGED = 16  # grey levels by which a neighbourhood differs when something has moved there
UNEXPLAINED = 0.35  # the share of such change that the flow may leave; at a film's rate it leaves about a tenth


@dataclass(frozen=True)
class Step:
    """The way from one frame to a neighbour, as seen from the neighbour's pixels."""

    origins: np.ndarray  # [h, w, 2]: where each pixel was
    memory: Plane  # in 0..1
    cut: bool
    leap: bool  # things moved too far for the flow to follow, in what may be the same scene

    def carry(self, plane: Plane) -> Plane:
        return _fetched(plane, self.origins)

    def carry_all(self, planes: Planes) -> Planes:
        return {label: self.carry(plane) for label, plane in planes.items()}


def step_between(source: np.ndarray, target: np.ndarray, seconds: float = 0) -> Step:
    """Both are grey uint8 [h/2, w/2]: flow is smooth, so it is found at half the size at which it is used."""
    flow, carried = _flow(source, target)
    leap = seconds > LONGEST_STEP or _is_leap(source, carried, target)
    return _step(flow, carried, target, cut=_is_cut(carried, target), leap=leap)


def step_back(onward: Step, source: np.ndarray, target: np.ndarray) -> Step:
    """The way back along `onward`, which has already told whether there is a cut or a leap."""
    return _step(*_flow(source, target), target, cut=onward.cut, leap=onward.leap)


def _flow(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flow, and the source carried along it."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(0)  # stopping a level earlier costs 2 J where every fourth frame is outlined
    solver.setPatchStride(STRIDE)
    flow = solver.calc(target, source, None)  # type: ignore[call-overload]
    return flow, _fetched(source, flow + _pixel_places(*target.shape))


def _step(flow: np.ndarray, carried: np.ndarray, target: np.ndarray, *, cut: bool, leap: bool) -> Step:
    mismatch = cv2.blur(cv2.absdiff(carried, target), (3, 3)) * np.float32(1 / MISMATCH)
    speed = cv2.transform(np.square(flow), np.full((1, 2), STILL**-2))
    moving = 0 if leap else MEMORY_MOVING
    memory = (moving + (MEMORY_STILL - moving) / (1 + speed)) / (1 + mismatch * mismatch)
    shape = (2 * target.shape[0], 2 * target.shape[1])
    origins = scaled(2 * flow, shape)
    origins += _pixel_places(*shape)
    return Step(origins, scaled(memory, shape), cut, leap)


def _fetched(image: np.ndarray, origins: np.ndarray) -> np.ndarray:
    return cv2.remap(image, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _is_cut(carried: np.ndarray, target: np.ndarray) -> bool:
    """Compare the two by their detail, which a change of exposure leaves alone."""
    first, second = (np.subtract(image, cv2.blur(image, (9, 9)), dtype=np.float32) for image in (carried, target))
    grain = first.size  # a grey level of it keeps two blank frames alike
    return bool((first * second).sum() + grain < CUT * ((first * first + second * second).sum() / 2 + grain))


def _is_leap(source: np.ndarray, carried: np.ndarray, target: np.ndarray) -> bool:
    """Pictures from a camera trap have no times to tell this by, and their still background shows no cut."""
    exposed = cv2.convertScaleAbs(target, alpha=(cv2.mean(source)[0] + 1) / (cv2.mean(target)[0] + 1))
    changed, left = ((cv2.blur(cv2.absdiff(image, exposed), (5, 5)) > CHANGED).sum() for image in (source, carried))
    return bool(left > UNEXPLAINED * changed + target.size / 1000)


@lru_cache(maxsize=4)
def _pixel_places(height: int, width: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
