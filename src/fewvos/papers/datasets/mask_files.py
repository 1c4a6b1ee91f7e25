"""Clips whose masks are picture files."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewvos.formats.dataset import IGNORED
from fewvos.formats.mask_pictures import Value, read_mask
from fewvos.papers.datasets.clips import LabelledClip, frames_by_class
from fewvos.records import MAX_CLASSES, VOID, Labels


class MaskFileClip(LabelledClip):
    """`names` gives the class of each value in the masks, or IGNORED for void. Other values are background."""

    min_pixels = 1
    numbered = MAX_CLASSES  # grey values up to this are taken as they stand, and never for a soft edge

    def __init__(self, name: str, pictures: Sequence[Path], masks: Sequence[Path], names: Mapping[Value, str]) -> None:
        super().__init__(name, pictures)
        self.masks, self.names = masks, names

    @cached_property
    def class_frames(self) -> Mapping[str, Sequence[int]]:
        return frames_by_class(map(self.classes_in, range(len(self))))

    @property
    def files(self) -> Iterable[Path]:
        return [*self.pictures, *self.masks]

    def classes_in(self, frame: int) -> list[str]:
        codes, names = self._read(frame)
        counted = (name for code, name in names.items() if np.count_nonzero(codes == code) >= self.min_pixels)
        return [name for name in counted if name != IGNORED]

    def labels(self, frame: int, classes: Sequence[str]) -> Labels:
        codes, names = self._read(frame)
        numbers = {name: number for number, name in enumerate(classes, 1)} | {IGNORED: VOID}
        table = np.zeros(np.iinfo(codes.dtype).max + 1, np.uint8)
        table[list(names)] = [numbers.get(name, 0) for name in names.values()]
        return table[codes]

    def _read(self, frame: int) -> tuple[NDArray[np.unsignedinteger], dict[int, str]]:
        mask = read_mask(self.masks[frame], self.numbered)
        return mask.codes, {code: self.names[value] for code, value in mask.values.items() if value in self.names}
