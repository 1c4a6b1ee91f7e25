"""What the values of a set of masks mean: which is the background, and whether the others are classes or objects.

Where two readings are plausible, it stops and names the `--mask-values` that settles it.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.class_files import Names
from fewvos.formats.dataset import IGNORED, UNNAMED, MaskValues, class_names, is_background
from fewvos.formats.legend import Legend
from fewvos.formats.mask_pictures import (
    BLACK,
    SMALL_NUMBERS,
    STRAY_SHARE,
    MaskPicture,
    Value,
    few_pixels,
    is_one_piece_each,
    on_border,
)
from fewvos.records import VOID

_BACKGROUND_BORDER = 0.75  # a value that covers so much of the masks' borders looks like their background
_SURELY_OBJECTS = 20  # so many values of one piece each, in one mask, are no classes
_DENSE = 0.8  # objects are numbered 1, 2, 3..., with few gaps


@dataclass(frozen=True, eq=False)
class Census:
    """What one mask holds."""

    path: Path
    pixels: Mapping[Value, int]
    border: Mapping[Value, float]  # each value's share of the outermost pixels
    read: Callable[[], MaskPicture]

    @property
    def area(self) -> int:
        return sum(self.pixels.values())


def take_census(path: Path, read: Callable[[], MaskPicture]) -> Census:
    mask = read()
    size = max(mask.values) + 1
    pixels, border = np.bincount(mask.codes.ravel(), minlength=size), np.bincount(on_border(mask.codes), minlength=size)
    return Census(
        path,
        {value: int(pixels[code]) for code, value in mask.values.items()},
        {plain(value): float(border[code] / border.sum()) for code, value in mask.values.items() if border[code]},
        read,
    )


class Meaning:
    """Decided from all the masks together, and never by a few stray pixels."""

    def __init__(
        self,
        masks: Sequence[Census],
        names: Names,
        mask_values: MaskValues | None = None,
        *,
        layout_holds: MaskValues | None = None,
        drawn_here: bool = False,
    ) -> None:
        """`layout_holds` is what the files' names suggest. `drawn_here`: fewvos saved further masks in the folder."""
        self._names = names
        self._strays = _strays(masks)
        self._swaps: dict[Value, Value] = {}
        self._legend: Legend | None = None
        if names.by_value or names.by_video:
            values = {plain(value) for mask in masks for value in mask.pixels if value not in self._strays}
            if values == {0, VOID} and names.by_value and VOID not in names.by_value:
                raise FewvosError(
                    f"{names.path} gives each class a value, but the masks hold only 0 and 255. "
                    "Paint each class with its value, or name one class."
                )
            self.numbers_objects = bool(names.by_video)
            tables = names.by_video.values() or [names.by_value]
            self.classes = class_names(name for table in tables for name in table.values())
            return
        self._swaps = self._background_swaps(masks, mask_values)
        held = [{self._swap(value) for value in mask.pixels if value not in self._strays} for mask in masks]
        self._painted = {plain(value) for values in held for value in values} - {0}
        self._void_is_object = any(isinstance(value, int) and value >= VOID - 1 for value in self._painted - {VOID})
        self.numbers_objects = self._are_objects(masks, mask_values, layout_holds)
        if self.numbers_objects:
            self.classes = self._listed or [UNNAMED]
            return
        # Pages of one stack share a path, which serves only for messages.
        by_path: dict[Path, set[Value]] = {}
        for mask, values in zip(masks, held, strict=True):
            by_path.setdefault(mask.path, set()).update(values)
        self._legend = Legend(by_path, names, drawn_here=drawn_here)
        self.classes = self._legend.classes
        first = names.lines[0] if names.lines and self._painted else "background"
        if not (is_background(first) or first in self.classes or mask_values == "classes" or drawn_here):
            raise FewvosError(
                f"{names.path} begins with {first!r}, which may be the background or the class of the value 1. If it "
                "is a class, put a line 'background' above it; if it is the background, give --mask-values classes."
            )

    def name(self, value: Value, mask: Path, video: str | None = None) -> str | None:
        """A value's class; IGNORED for void, and None for the background."""
        number = plain(self._swap(value))
        if isinstance(number, int) and number < 0:
            return IGNORED
        if self._names.by_value or self._names.by_video:
            return self._stated_name(value, mask, video)
        if self._legend is None:
            is_void = number == VOID and not self._void_is_object and self._painted != {VOID}
            return IGNORED if is_void or (value in self._strays and isinstance(number, tuple)) else self._object(number)
        if value in self._strays and number != 0 and not (isinstance(number, int) and number <= self._names.top):
            return IGNORED
        return self._legend.name(self._swap(value), mask)

    def _object(self, number: Value) -> str | None:
        return None if number == 0 else self.classes[0]

    def _stated_name(self, value: Value, mask: Path, video: str | None) -> str | None:
        table = self._names.by_value or self._names.by_video.get((video or "").rpartition("/")[2], {})
        number = plain(value)
        if isinstance(number, int) and number in table:
            return None if is_background(table[number]) else table[number]
        if number in (0, VOID) or value in self._strays:
            return None if number == 0 else IGNORED
        raise FewvosError(f"{mask} holds the value {value}, which {self._names.path} does not name. Add it there.")

    @property
    def _listed(self) -> list[str]:
        return class_names(self._names.lines)

    def _swap(self, value: Value) -> Value:
        return self._swaps.get(value, value)

    def _background_swaps(self, masks: Sequence[Census], mask_values: MaskValues | None) -> dict[Value, Value]:
        """Exchanges that make the background black, for masks that were drawn on white or on a colour."""
        present = {plain(value) for mask in masks for value in mask.pixels if value not in self._strays}
        if mask_values == "inverted":
            return _exchange(1 if present <= {0, 1} else 255)
        holds_numbers = any(isinstance(value, int) and 0 < value <= SMALL_NUMBERS for value in present)
        ground = _ground(masks)
        if not ground or len(present) < 2 or holds_numbers or self._names.colours or mask_values == "classes":
            return {}
        if 0 not in present:
            return _exchange(ground) if len(self._listed) <= 1 else {}
        if ground == 255 and mask_values is None:
            raise FewvosError(
                f"{masks[0].path} is white nearly all around its edge, so its black may be the objects or the "
                "background. Give --mask-values inverted if the objects are black, or classes if they are white."
            )
        return {}

    def _are_objects(
        self, masks: Sequence[Census], mask_values: MaskValues | None, layout_holds: MaskValues | None
    ) -> bool:
        named, numbers = len(self._listed), self._painted - {VOID}
        if mask_values == "objects" and named > 1:
            raise FewvosError(
                f"{self._names.path} names {named} classes, but object numbers do not say which is which. "
                "Put the class masks in masks/ and the object numbers in objects/, or name one class."
            )
        if mask_values in ("classes", "objects") or layout_holds == "classes" or named > 1 or self._names.colours:
            return mask_values == "objects"
        if layout_holds == "objects" or len(numbers) < 2:
            return layout_holds == "objects" and bool(numbers)
        fullest = max(masks, key=lambda mask: len(mask.pixels))
        count = len({plain(value) for value in fullest.pixels} & numbers)
        levels = sorted(value for value in numbers if isinstance(value, int))
        if named and (len(levels) > 2 or len(levels) < len(numbers)):
            return len(levels) == len(numbers)  # several colours for one class may be its parts, or a brush's shades
        is_numbered = bool(levels) and (len(levels) >= _DENSE * levels[-1] or levels[-1] > VOID)
        if not named and (count < 3 or not (is_numbered or count > SMALL_NUMBERS)):
            return False
        if not named and not is_one_piece_each(fullest.read()):
            return False
        if count >= _SURELY_OBJECTS:
            return True
        top = levels[-1]
        mask = next(mask.path for mask in masks if top in map(plain, mask.pixels))
        raise FewvosError(
            f"{mask} holds the value {top}, and nothing says whether its values are classes or the instances of one "
            "class. Give --mask-values objects for instances; for classes, "
            + (f"name each one in {self._names.path}." if named else "--mask-values classes, or a classes.txt.")
        )


def plain(value: Value) -> Value:
    """A grey colour as its level."""
    return value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value


def _strays(masks: Sequence[Census]) -> set[Value]:
    """The values that cover only a few pixels of any mask, and far fewer than the main painted value."""
    totals: Counter[Value] = Counter()
    for mask in masks:
        totals.update(mask.pixels)
    sizeable = {value for mask in masks for value, count in mask.pixels.items() if count > few_pixels(mask.area)}
    # The commonest value may be the background, so the second one is the measure.
    measure = sorted(totals.values())[-2] if len(totals) > 2 else 0
    strays = {value for value, total in totals.items() if value not in sizeable and total < STRAY_SHARE * measure}
    return strays if sum(totals[value] for value in strays) < 4 * STRAY_SHARE * measure else set()  # or small objects


def _ground(masks: Sequence[Census]) -> Value | None:
    """The value that covers most of every mask's border, if there is one."""
    for value in masks[0].border if masks else ():
        shares = [mask.border.get(value, 0) for mask in masks]
        if all(shares) and sum(shares) >= _BACKGROUND_BORDER * len(masks):
            return value
    return None


def _exchange(value: Value) -> dict[Value, Value]:
    """With black, both as a grey level and as a colour."""
    if isinstance(value, tuple):
        return {value: BLACK, BLACK: value}
    colour = (value, value, value)
    return {value: 0, 0: value, colour: BLACK, BLACK: colour}
