"""Tiny grey thumbnails, by which a picture is known again after it has been resized or re-encoded."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from fewvos.records import Picture

_SIDE = 16


def signature(picture: Picture) -> str:
    """The thumbnail as 344 characters, for a JSON file."""
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return base64.b64encode(grey.tobytes()).decode()


def thumbnails(signatures: Sequence[str]) -> NDArray[np.float32]:
    """[N, 256] grey values, each row less its mean, which differs between decoders of one video."""
    pixels = np.frombuffer(b"".join(map(base64.b64decode, signatures)), np.uint8).reshape(-1, _SIDE**2)
    return pixels - pixels.mean(1, np.float32, keepdims=True)
