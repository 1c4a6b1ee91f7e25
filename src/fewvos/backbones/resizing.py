"""Bringing pictures to the sizes that the networks take."""

import math

from fewvos.media.resizing import resized as resized


def grid_for(height: int, width: int, cells: int = 576) -> tuple[int, int]:
    """The rows and columns of about that many near-square cells that cover a picture."""
    rows = min(max(round(math.sqrt(cells * height / width)), 1), cells)
    return rows, max(round(cells / rows), 1)
