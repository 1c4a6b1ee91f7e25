"""Random views of the examples, made before the backbones so that the decoder meets real changes of the features."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fewvos.records import VOID, Labels, Picture

UNKNOWN_OBJECT = -1  # in `View.objects`: a pixel of a class whose objects are not told apart


@dataclass(frozen=True)
class View:
    image: Picture
    labels: Labels
    objects: NDArray[np.int32]  # [H, W]: 0 off the classes
    speaks_for: frozenset[int] | None


def augmented(view: View, donors: Sequence[View], shape: tuple[int, int], random: Generator) -> View:
    """A changed window of that shape. Half are changed mildly, so that pose and place stay evidence."""
    strength = 1 + int(random.random() < 0.5)
    window = _warped(view, shape, strength, random)
    if random.random() < (0.6 if view.objects.max() > 5 else 0.4):
        room = 0.15 * window.labels.size
        for _ in range(random.integers(2, 8)):
            if room > 0:
                room -= _paste(window, donors[int(random.integers(len(donors)))], random)
    image: np.ndarray = window.image * np.float32(1 / 255)
    if random.random() < 0.4 and view.objects.max() > 5 and _is_grey(image):
        image = _faded_objects(image, window, random)
    image = cv2.convertScaleAbs(_recoloured(image, strength, random).clip(0, 1), alpha=255)
    return View(np.asarray(image), window.labels, window.objects, view.speaks_for)


def _warped(view: View, shape: tuple[int, int], strength: int, random: Generator) -> View:
    """Flip, turn, scale and stretch, around a labelled pixel or, one time in five, around any."""
    size, window = np.array(view.labels.shape[::-1]), np.array(shape[::-1])
    scale = np.exp(random.uniform(-0.22, 0.28) * strength)
    wanted = np.argwhere(view.objects[::2, ::2] if view.objects.any() else view.labels[::2, ::2] != VOID)
    focus = 2 * random.choice(wanted)[::-1] if len(wanted) and random.random() < 0.8 else random.uniform(0, size)
    slack = np.maximum(size - window / scale, 0) / 2
    centre = np.clip(focus + random.uniform(-0.3, 0.3, 2) * window / scale, size / 2 - slack, size / 2 + slack)
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(-1, 1) * (180 if strength > 1 else 20), scale)[:, :2]
    linear = turn * np.exp(random.uniform(-0.08, 0.08, 2) * strength) * (random.choice((-1, 1)), 1)
    matrix = np.column_stack([linear, window / 2 + random.uniform(-8, 8, 2) - linear @ centre])
    image = cv2.warpAffine(view.image, matrix, shape[::-1], borderMode=cv2.BORDER_REFLECT)
    labels, objects = (
        cv2.warpAffine(part, matrix, shape[::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
        for part in (view.labels, view.objects.astype(np.float32))
    )
    return View(np.asarray(image), np.asarray(labels), objects.astype(np.int32), view.speaks_for)


def _paste(view: View, donor: View, random: Generator) -> int:
    """Copy one of the donor's objects into the view, often against another, to teach where touching objects part.

    Returns the number of pixels that it covers.
    """
    if not len(pixels := np.argwhere(donor.objects[::2, ::2] > 0)):
        return 0
    y, x = 2 * random.choice(pixels)
    # All that is joined to the object comes along, so that a nucleus stays within its cell.
    _, parts, stats, centres = cv2.connectedComponentsWithStats((donor.objects != 0).view(np.uint8))
    part, size = parts[y, x], view.labels.shape[::-1]
    if (area := stats[part, cv2.CC_STAT_AREA]) > 0.15 * donor.labels.size:
        return 0
    target = random.uniform(0.1, 0.9, 2) * size
    if len(others := np.argwhere(view.objects[::4, ::4] > 0)) and random.random() < 0.5:
        angle = random.uniform(0, 2 * np.pi)
        target = 4 * random.choice(others)[::-1] + 0.8 * area**0.5 * np.array([np.cos(angle), np.sin(angle)])
    matrix = cv2.getRotationMatrix2D(tuple(centres[part]), random.uniform(0, 360), np.exp(random.uniform(-0.4, 0.5)))
    matrix[:, 2] += target - centres[part]
    inside = cv2.warpAffine((parts == part).view(np.uint8), matrix, size, flags=cv2.INTER_NEAREST)
    opacity = cv2.GaussianBlur(cv2.dilate(inside, np.ones((3, 3))).astype(np.float32), (0, 0), 1.2)
    image = cv2.warpAffine(donor.image, matrix, size, borderMode=cv2.BORDER_REFLECT)
    view.image[:] = cv2.blendLinear(image, view.image, opacity, 1 - opacity)
    labels, objects = (
        cv2.warpAffine(each, matrix, size, flags=cv2.INTER_NEAREST)[inside > 0]
        for each in (donor.labels, donor.objects.astype(np.float32))
    )
    view.labels[inside > 0] = labels
    view.objects[inside > 0] = np.where(objects > 0, objects + max(view.objects.max(), 0), objects)
    return len(labels)


def _faded_objects(image: np.ndarray, view: View, random: Generator) -> np.ndarray:
    """Fade each object towards its surroundings by an amount of its own: fluorescent cells differ in brightness."""
    outside = (view.objects == 0).astype(np.float32)
    small = cv2.resize(
        np.dstack([image * outside[..., None], outside]), None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA
    )
    small = cv2.GaussianBlur(small, (0, 0), 3) + 1e-3 * small.mean((0, 1))
    surroundings = cv2.resize(small[..., :3] / small[..., 3:].clip(1e-9), outside.shape[::-1])
    amounts = random.uniform(0, 0.8, 64).astype(np.float32)[view.objects % 64] * (1 - outside)
    amounts = cv2.blur(cv2.dilate(amounts, np.ones((3, 3))), (3, 3))
    grain = float(np.median(np.abs(np.diff(image[::8, :, 1]))))  # kept, or smoothness would give the object away
    noise = random.standard_normal(outside.shape, np.float32) * grain * np.sqrt(1 - (1 - amounts) ** 2)
    return cv2.blendLinear(surroundings, image, amounts, 1 - amounts) + noise[..., None]


def _is_grey(image: np.ndarray) -> bool:
    return np.ptp(image[::8, ::8], axis=2).mean() < 0.01


def _recoloured(image: np.ndarray, strength: int, random: Generator) -> np.ndarray:
    """Change gamma, saturation, contrast, exposure and colour balance, and sometimes blur or add noise."""

    def factor(low: float, high: float, size: int | None = None) -> np.ndarray:
        return np.exp(random.uniform(low * strength, high * strength, size))

    sample = image[::8, ::8].reshape(-1, 3)
    gamma, saturation, contrast = factor(-0.25, 0.25), factor(-0.25, 0.2), factor(-0.4, 0.15)
    gains = factor(-0.15, 0.15) * (np.ones(3) if _is_grey(image) else factor(-0.06, 0.06, 3))
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    median = np.median(sample.clip(0), 0) ** gamma
    matrix = gains[:, None] * np.column_stack([mixing, (1 - contrast) * median])
    brightest = np.quantile(cv2.transform(sample[None].clip(0) ** gamma, matrix), 0.95)
    matrix /= max(brightest, 1)  # a bright field must not wash out
    image = cv2.transform(cv2.pow(image.clip(1e-4), float(gamma)), matrix)
    if strength > 1 and random.random() < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 1.5))
    if strength > 1 and random.random() < 0.5:
        image = image + random.uniform(0, 0.05) * random.standard_normal((*image.shape[:2], 1), np.float32)
    return image
