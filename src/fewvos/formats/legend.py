"""Which class each value of a set of class masks stands for."""

from collections.abc import Collection, Mapping
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.class_files import Names
from fewvos.formats.dataset import IGNORED, UNNAMED, is_background
from fewvos.formats.mask_pictures import BLACK, SMALL_NUMBERS, WHITE, Colour, Value
from fewvos.media.masks import PALETTE
from fewvos.records import VOID

_VOC_NUMBERS = {(red, green, blue): number for number, (red, green, blue) in enumerate(PALETTE.tolist())}


class Legend:
    """Decided from all the masks together, since one that shows a single class cannot say which it is."""

    def __init__(self, masks: Mapping[Path, Collection[Value]], names: Names, *, drawn_here: bool = False) -> None:
        """`drawn_here`: fewvos saved further masks in the folder, which hold plain class numbers."""
        self._names = names
        self._named = named = max(len(names.lines) - 1, 0)
        colours = {value for values in masks.values() for value in values if isinstance(value, tuple)}
        self._as_grey = not names.colours and all(len(set(colour)) == 1 for colour in colours)
        plain = [{self._plain(value) for value in values} for values in masks.values()]
        self._numbers: dict[Value, int] = {} if self._as_grey else self._number_colours(colours, masks)
        self._numbers |= _number_levels(
            [{value for value in values if isinstance(value, int)} for values in plain], named
        )
        seen = set().union(*plain)
        used = {self._numbers[value] for value in seen if value in self._numbers} - {0, VOID}
        if named > 1 and not drawn_here and seen - {0} == {255}:
            raise FewvosError(
                f"{names.path} names {named} classes, but the masks hold only 0 and 255. "
                "Paint each class with its line number (1, 2...), or name one class."
            )
        top = max(used, default=0)
        if not names.lines:
            values = {number: value for value, number in self._numbers.items() if value in seen}
            self.classes = [UNNAMED] if top <= 1 else [_name_of(values.get(n, n)) for n in range(1, top + 1)]
        elif top == len(names.lines) and not is_background(names.lines[0]):
            self.classes = list(names.lines)  # the background's line was left out
        else:
            self.classes = list(names.lines[1:]) or [UNNAMED]

    def name(self, value: Value, mask: Path) -> str | None:
        """None for the background."""
        plain = self._plain(value)
        number = self._numbers.get(plain, plain if isinstance(plain, int) and self._named else None)
        if number in (0, VOID):
            return IGNORED if number else None
        if number is None or number > len(self.classes):
            raise FewvosError(
                f"{mask} holds the value {value}, which {self._names.path or 'classes.txt'} does not name. "
                "List the background on its first line, then each class in the order of their values."
            )
        return self.classes[number - 1]

    def _plain(self, value: Value) -> Value:
        return value[0] if isinstance(value, tuple) and self._as_grey and len(set(value)) == 1 else value

    def _number_colours(self, colours: set[Colour], masks: Mapping[Path, Collection[Value]]) -> dict[Value, int]:
        numbers: dict[Value, int] = {BLACK if BLACK in colours else WHITE: 0}
        painted = sorted(colours - set(numbers))
        if self._names.colours:
            known: Mapping[Colour, int] = {BLACK: 0, **self._names.colours}
            return {colour: known[colour] for colour in known}
        voc = [_VOC_NUMBERS.get(colour, -1) for colour in painted]
        classes = [number for number in voc if number != VOID]
        if all(0 < number <= (self._named or SMALL_NUMBERS) for number in classes) and (
            self._named or len(classes) > 1
        ):
            return numbers | dict(zip(painted, voc, strict=True))
        if self._named == 1:
            return numbers | {colour: VOID if n == VOID else 1 for colour, n in zip(painted, voc, strict=True)}
        if len(classes) > 1 and self._names.lines:
            mask = next(path for path, values in masks.items() if painted[-1] in values)
            raise FewvosError(
                f"{mask} is in colour, and {self._names.path} does not say which colour is which class. "
                "Put a labelmap.txt in its place, with lines such as dog:255,0,0."
            )
        counter = iter(range(1, len(painted) + 1))
        return numbers | {colour: VOID if n == VOID else next(counter) for colour, n in zip(painted, voc, strict=True)}


def _number_levels(masks: list[set[int]], named: int) -> dict[Value, int]:
    values = sorted(set().union(*masks) - {0})
    others = [value for value in values if value != 255]
    if set(values) <= {1, 255}:  # 255 is void only where it shares a mask with the class
        return {0: 0, 1: 1, 255: VOID if any({1, 255} <= mask for mask in masks) else 1}
    if others[-1] <= (named + 1 if named else SMALL_NUMBERS) and (named > 1 or len(others) > 1):
        return {value: value for value in [0, *values]}
    # Shades that were chosen to be seen count upwards. Among them, 255 is a class like the others.
    shades = values if others[0] > SMALL_NUMBERS and len(others) != named and len(values) <= SMALL_NUMBERS else others
    if named and len(shades) != named:
        return {value: value for value in [0, *values]}  # so that the value without a name is reported
    return {0: 0, 255: VOID, **{value: number for number, value in enumerate(shades, start=1)}}


def _name_of(value: Value) -> str:
    return f"class_{value}" if isinstance(value, int) else f"colour_{bytes(value).hex()}"
