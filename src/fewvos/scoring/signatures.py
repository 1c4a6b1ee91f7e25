"""Tiny grey thumbnails, by which a picture is known again after it has been resized or re-encoded."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.records import Picture

NEAR_DUPLICATE = 0.95  # the correlation of two thumbnails from which they count as one scene

_SIDE = 16
_TOLERANCE = 6  # grey levels: halving a picture and saving it as a poor JPEG moves a cell by up to 5


def signature(picture: Picture) -> str:
    """The thumbnail as 344 characters, for a JSON file."""
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return base64.b64encode(grey.tobytes()).decode()


def correlations(signatures: Sequence[str]) -> NDArray[np.float32]:
    """[N, N], which brightness and contrast do not change. Two blank pictures have 1."""
    vectors = np.pad(_thumbnails(signatures), ((0, 0), (0, 1)), constant_values=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


def find_copies(originals: Sequence[str], signatures: Sequence[str]) -> list[list[int]]:
    """For each original, the places in `signatures` of the picture that it was made from: none, one, or exact repeats.

    Only the best match counts, since all the frames of a fixed camera may lie within the tolerance.
    """
    candidates, places = _thumbnails(signatures), []
    for original in _thumbnails(originals):
        differences = np.abs(candidates - original)
        distances = differences.sum(1)
        is_best = distances == distances.min(initial=np.inf)
        places.append(np.flatnonzero(is_best & (differences.max(1) <= _TOLERANCE)).tolist())
    return places


def _thumbnails(signatures: Sequence[str]) -> NDArray[np.float32]:
    """[N, 256] grey values, each row less its mean, which differs between decoders of one video."""
    pixels = np.frombuffer(b"".join(map(base64.b64decode, signatures)), np.uint8).reshape(-1, _SIDE**2)
    return pixels - pixels.mean(1, np.float32, keepdims=True)
