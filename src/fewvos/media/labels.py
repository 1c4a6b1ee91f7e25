"""Which labels a label map holds, and carrying them from one list of classes to another."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from fewvos.records import VOID, Labels


def values_in(labels: Labels) -> list[int]:
    """In rising order, the background and the void included. A histogram is much faster than sorting."""
    return np.flatnonzero(Image.fromarray(labels).histogram()).tolist()


def renumbering(before: Sequence[str], after: Sequence[str], missing: int = 0) -> Labels:
    """A table [256] from the labels of one list of classes to those of the same names in another."""
    table = np.zeros(256, np.uint8)
    table[1 : len(before) + 1] = [after.index(name) + 1 if name in after else missing for name in before]
    table[VOID] = VOID
    return table


def spoken_after(table: Labels, labels: Iterable[int]) -> frozenset[int]:
    return frozenset(table[list(labels)].tolist()) - {0, VOID}
