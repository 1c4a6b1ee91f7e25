"""What the values of a set of masks mean: which is the background, and whether the others are classes or objects.

Where two readings are plausible, it stops and names the `--mask-values` that settles it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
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
_WHOLE_BORDER = 0.98  # so much of it is suspicious in a single mask, too
_SURELY_OBJECTS = 20  # so many values of one piece each, in one mask, are no classes
_DENSE = 0.8  # objects are numbered 1, 2, 3..., with few gaps


@dataclass(frozen=True, eq=False)
class MaskHistogram:
    """What one mask holds."""

    path: Path
    pixels: Mapping[Value, int]
    border: Mapping[Value, float]  # each value's share of the outermost pixels
    read: Callable[[], MaskPicture]

    @property
    def area(self) -> int:
        return sum(self.pixels.values())


def mask_histogram(path: Path, read: Callable[[], MaskPicture]) -> MaskHistogram:
    mask = read()
    size = max(mask.values) + 1
    pixels, border = np.bincount(mask.codes.ravel(), minlength=size), np.bincount(on_border(mask.codes), minlength=size)
    return MaskHistogram(
        path,
        {value: int(pixels[code]) for code, value in mask.values.items()},
        {plain(value): float(border[code] / border.sum()) for code, value in mask.values.items() if border[code]},
        read,
    )


@dataclass(frozen=True)
class Interpretation:
    classes: Sequence[str]
    # Given a value, its mask and its video: the class; IGNORED for void, and None for the background.
    class_of: Callable[[Value, Path, str | None], str | None]
    numbers_objects: bool = False


def interpret(
    masks: Sequence[MaskHistogram],
    names: Names,
    mask_values: MaskValues | None = None,
    *,
    layout_holds: MaskValues | None = None,
    drawn_here: bool = False,
) -> Interpretation:
    """Decide from all the masks together, and never by a few stray pixels.

    `layout_holds` is what the files' names suggest. `drawn_here`: fewvos saved further masks in the folder.
    """
    strays = _strays(masks) | {value for mask in masks for value in mask.pixels if _is_negative(value)}
    present = {plain(value) for mask in masks for value in mask.pixels if value not in strays}
    if names.by_value or names.by_video:
        return _as_stated(names, present, strays)
    swaps = _background_swaps(masks, present, names, mask_values)
    painted = {plain(swaps.get(value, value)) for value in present} - {0}
    if _are_objects(masks, painted - {VOID}, names, mask_values or layout_holds, is_given=mask_values is not None):
        interpretation = _as_objects(names, painted)
    else:
        held: dict[Path, set[Value]] = defaultdict(set)  # the pages of a stack share a path
        for mask in masks:
            held[mask.path].update(swaps.get(value, value) for value in mask.pixels if value not in strays)
        legend = Legend(held, names, drawn_here=drawn_here)
        interpretation = _as_classes(legend, names, {swaps.get(value, value) for value in strays})
        if painted and not (mask_values == "classes" or drawn_here):
            _check_first_line(names, interpretation.classes)

    def class_of(value: Value, mask: Path, video: str | None) -> str | None:
        return IGNORED if _is_negative(value) else interpretation.class_of(swaps.get(value, value), mask, video)

    return replace(interpretation, class_of=class_of)


def plain(value: Value) -> Value:
    """A grey colour as its level."""
    return value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value


def _is_negative(value: Value) -> bool:
    """Signed label arrays mark void with -1."""
    return isinstance(value, int) and value < 0


def _as_stated(names: Names, present: set[Value], strays: set[Value]) -> Interpretation:
    """By a table that gives each value its class."""
    if present == {0, VOID} and names.by_value and VOID not in names.by_value:
        raise FewvosError(
            f"{names.path} gives each class a value, but the masks hold only 0 and 255. "
            "Paint each class with its value, or name one class."
        )

    def class_of(value: Value, mask: Path, video: str | None) -> str | None:
        table = names.by_value or names.by_video.get((video or "").rpartition("/")[2], {})
        number = plain(value)
        if isinstance(number, int) and number in table:
            return None if is_background(table[number]) else table[number]
        if number in (0, VOID) or value in strays:
            return None if number == 0 else IGNORED
        raise FewvosError(f"{mask} holds the value {value}, which {names.path} does not name. Add it there.")

    tables = names.by_video.values() or [names.by_value]
    return Interpretation(
        class_names(name for table in tables for name in table.values()), class_of, bool(names.by_video)
    )


def _as_objects(names: Names, painted: set[Value]) -> Interpretation:
    (name,) = class_names(names.lines) or [UNNAMED]
    # 255 is void, unless the numbers reach it or it is the only one.
    has_void = painted != {VOID} and not any(isinstance(each, int) and each >= VOID - 1 for each in painted - {VOID})

    def class_of(value: Value, mask: Path, video: str | None) -> str | None:
        return None if plain(value) == 0 else IGNORED if plain(value) == VOID and has_void else name

    return Interpretation([name], class_of, numbers_objects=True)


def _as_classes(legend: Legend, names: Names, strays: set[Value]) -> Interpretation:
    def class_of(value: Value, mask: Path, video: str | None) -> str | None:
        number = plain(value)
        is_named = isinstance(number, int) and number <= names.top
        return IGNORED if value in strays and not is_named else legend.name(value, mask)

    return Interpretation(legend.classes, class_of)


def _check_first_line(names: Names, classes: Sequence[str]) -> None:
    if names.lines and not is_background(first := names.lines[0]) and first not in classes:
        raise FewvosError(
            f"{names.path} begins with {first!r}, which may be the background or the class of the value 1. If it is a "
            "class, put a line 'background' above it; if it is the background, give --mask-values classes."
        )


def _background_swaps(
    masks: Sequence[MaskHistogram], present: set[Value], names: Names, mask_values: MaskValues | None
) -> dict[Value, Value]:
    """Exchanges that make the background black, for masks that were drawn on white or on a colour."""
    if mask_values == "inverted":
        return _exchange(1 if present <= {0, 1} else 255)
    holds_numbers = any(isinstance(value, int) and 0 < value <= SMALL_NUMBERS for value in present)
    if len(present) < 2 or holds_numbers or names.colours or mask_values == "classes":
        return {}
    ground = _ground(masks)
    if 0 not in present:
        return _exchange(ground) if ground and len(class_names(names.lines)) <= 1 else {}
    framed = [mask for mask in masks if mask.border.get(255, 0) >= _WHOLE_BORDER and _has_black(mask)]
    if mask_values is None and (ground == 255 or framed):
        raise FewvosError(
            f"{(framed or masks)[0].path} is white nearly all around its edge, so its black may be the objects or the "
            "background. Give --mask-values inverted if all objects are black, or classes if all are white."
        )
    return {}


def _has_black(mask: MaskHistogram) -> bool:
    return sum(count for value, count in mask.pixels.items() if plain(value) == 0) > few_pixels(mask.area)


def _are_objects(
    masks: Sequence[MaskHistogram], numbers: set[Value], names: Names, hint: MaskValues | None, *, is_given: bool
) -> bool:
    """`hint` is the user's word if `is_given`, and otherwise the layout's."""
    named = len(class_names(names.lines))
    if hint == "objects" and is_given and named > 1:
        raise FewvosError(
            f"{names.path} names {named} classes, but object numbers do not say which is which. "
            "Put the class masks in masks/ and the object numbers in objects/, or name one class."
        )
    if hint == "objects" and named <= 1:
        return is_given or (bool(numbers) and not names.colours)
    if hint == "classes" or named > 1 or names.colours or len(numbers) < 2:
        return False
    fullest = max(masks, key=lambda mask: len(mask.pixels))
    count = len({plain(value) for value in fullest.pixels} & numbers)
    levels = sorted(value for value in numbers if isinstance(value, int))
    if named:
        if len(levels) > 2 or len(levels) < len(numbers):
            return len(levels) == len(numbers)  # several colours for one class may be its parts, or a brush's shades
    else:
        is_numbered = bool(levels) and (len(levels) >= _DENSE * levels[-1] or levels[-1] > VOID)
        if count < 3 or not (is_numbered or count >= _SURELY_OBJECTS) or not is_one_piece_each(fullest.read()):
            return False
        if count >= _SURELY_OBJECTS:
            return True
    mask = next(mask.path for mask in masks if levels[-1] in map(plain, mask.pixels))
    raise FewvosError(
        f"{mask} holds the value {levels[-1]}, and nothing says whether its values are classes or the instances of one "
        "class. Give --mask-values objects for instances; for classes, "
        + (f"name each one in {names.path}." if named else "--mask-values classes, or a classes.txt.")
    )


def _strays(masks: Sequence[MaskHistogram]) -> set[Value]:
    """The values that cover only a few pixels of any mask, and far fewer than the main painted value."""
    totals: Counter[Value] = Counter()
    for mask in masks:
        totals.update(mask.pixels)
    sizeable = {value for mask in masks for value, count in mask.pixels.items() if count > few_pixels(mask.area)}
    # The commonest value may be the background, so the second one is the measure.
    measure = sorted(totals.values())[-2] if len(totals) > 2 else 0
    strays = {value for value, total in totals.items() if value not in sizeable and total < STRAY_SHARE * measure}
    return strays if sum(totals[value] for value in strays) < 4 * STRAY_SHARE * measure else set()  # or small objects


def _ground(masks: Sequence[MaskHistogram]) -> Value | None:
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
