"""From pictures paired with mask files, or with stacks of labels, to a data set."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.class_files import Names
from fewvos.formats.dataset import IGNORED, MAX_SCANNED_FILES, Crop, Dataset, Entry, MaskValues, Shape, shuffled
from fewvos.formats.documents import grouped
from fewvos.formats.label_stacks import FrameReader, Page, frames_for, is_stack, labelled_pages
from fewvos.formats.mask_pictures import MaskPicture, Value, read_mask
from fewvos.formats.mask_values import Interpretation, MaskHistogram, interpret, mask_histogram, plain
from fewvos.formats.notes import Note
from fewvos.media.images import count_pages, is_tiff
from fewvos.records import MAX_OBJECTS, VOID, ObjectMap, Picture

_MAX_CHANNELS = 4  # a TIFF of so few pages with a single mask is one picture's channels


@dataclass(frozen=True, eq=False)
class MaskPair:
    name: str
    image: Path | None  # None only where the pictures are not needed
    mask: Path
    objects: Path | None = None
    group: str | None = None
    note: Note | None = None
    holds: MaskValues | None = None  # what the layout says that its values are
    tracked: bool = True  # whether its object numbers may be tracks
    page: Page | None = None


def mask_dataset(
    files: Sequence[MaskPair], names: Names, mask_values: MaskValues | None, unlabelled: int = 0
) -> Dataset:
    pairs: list[MaskPair] = []
    for file in files:
        pages, empty = _pages(file, names.top)
        pairs += pages
        unlabelled += empty

    @lru_cache(maxsize=1)
    def decoded(pair: MaskPair) -> MaskPicture:
        return pair.page.mask() if pair.page else read_mask(pair.mask, names.top)

    @cache
    def histogram(pair: MaskPair) -> MaskHistogram:
        return mask_histogram(pair.mask, partial(decoded, pair))

    hints = {pair.holds for pair in pairs if not pair.note}
    interpretation = interpret(
        [histogram(pair) for pair in shuffled(pairs)[:MAX_SCANNED_FILES] if not pair.note],
        names,
        mask_values,
        layout_holds=hints.pop() if len(hints) == 1 else None,
        drawn_here=any(pair.note for pair in pairs),
    )
    frames = lru_cache(maxsize=1)(frames_for)
    entries = [entry for pair in pairs for entry in _entries(pair, interpretation, partial(histogram, pair), frames)]
    # YouTube-VOS numbers objects, not classes, so a class that it lists needs no place kept.
    return Dataset(entries, interpretation.classes, not names.by_video, MAX_SCANNED_FILES, unlabelled)


def _entries(
    pair: MaskPair,
    interpretation: Interpretation,
    histogram: Callable[[], MaskHistogram],
    frames: Callable[[Path, Path, int], FrameReader],
) -> Iterator[Entry]:
    note = pair.note or Note()

    def class_of(value: Value) -> str | None:
        return (
            _saved_class(value, interpretation.classes, pair.mask)
            if pair.note
            else interpretation.class_of(value, pair.mask, pair.group)
        )

    def draw(values: Sequence[Value], height: int, width: int) -> Crop:
        mask = histogram().read()
        table, wanted = np.zeros(max(mask.values) + 1, bool), set(values)
        table[[code for code, value in mask.values.items() if value in wanted]] = True
        return Crop(table[mask.codes])

    def shapes() -> list[Shape]:
        pixels = histogram().pixels
        return [
            Shape(name, partial(draw, values), share=max(map(pixels.__getitem__, values)) / histogram().area)
            for name, values in grouped(pixels, class_of).items()
            if name
        ]

    def objects() -> ObjectMap | None:
        if pair.page and pair.page.objects:
            return _object_numbers(pair.page.objects())
        if pair.objects:
            return _object_numbers(read_mask(pair.objects, MAX_OBJECTS))
        return _object_numbers(histogram().read()) if interpretation.numbers_objects and not pair.note else None

    def picture() -> Path | Picture:
        if pair.image is None:
            raise FewvosError(f"The mask {pair.mask} has no picture. Add it, or remove the mask.")
        return frames(pair.image, pair.mask, pair.page.of)(pair.page.index) if pair.page else pair.image

    def size() -> tuple[int, int]:
        height, width = histogram().read().codes.shape
        return width, height

    def spoken(labels: frozenset[int]) -> frozenset[str]:
        return frozenset(name for label, name in enumerate(interpretation.classes, start=1) if label in labels)

    entry = Entry(
        pair.name,
        pair.mask,
        picture,
        shapes,
        size,
        objects=objects,
        tracked=pair.tracked,
        group=note.group or note.video or pair.group,
        index=pair.page.index if pair.page else note.frame,
        speaks_for=None if note.speaks_for is None else spoken(note.speaks_for),
        video=note.video,
    )
    yield entry
    for label in sorted({each.label for each in note.lookalikes}):
        for name in spoken(frozenset({label})):
            yield replace(
                entry,
                name=f"{pair.name} (not {name})",
                shapes=partial(_lookalike_shapes, note, label),
                objects=lambda: None,
                speaks_for=frozenset({name}),
                is_lookalike=True,
            )


def _saved_class(value: Value, classes: Sequence[str], mask: Path) -> str | None:
    """A mask that fewvos saved holds plain class numbers."""
    if not isinstance(value, int) or len(classes) < value != VOID:
        raise FewvosError(f"{mask} holds the value {value}, which classes.txt does not name. Add its class there.")
    return IGNORED if value == VOID else classes[value - 1] if value else None


def _lookalike_shapes(note: Note, label: int) -> list[Shape]:
    return [
        Shape(IGNORED, lambda height, width: Crop(np.ones((height, width), bool))),
        Shape("background", lambda height, width: Crop(note.lookalike_mask(label, height, width))),
    ]


def _object_numbers(mask: MaskPicture) -> ObjectMap:
    """The mask's own numbers where they fit, so that they stay the same from frame to frame."""
    values = [plain(value) for value in mask.values.values()]
    numbers = [max(value, 0) for value in values if isinstance(value, int) and value <= MAX_OBJECTS]
    table = np.zeros(max(mask.values) + 1, np.uint16)
    ranks = [0 if value == 0 else rank for rank, value in enumerate(values, start=1)]
    table[list(mask.values)] = numbers if len(numbers) == len(values) else ranks
    return table[mask.codes]


def _pages(file: MaskPair, named: int) -> tuple[list[MaskPair], int]:
    """The pair itself, or one for each labelled plane of its stack; and the number of planes without labels."""
    if not is_stack(file.mask):
        if file.image and is_tiff(file.image) and (count := count_pages(file.image)) > _MAX_CHANNELS:
            raise FewvosError(
                f"{file.image} has {count:,} frames, but {file.mask} has one. "
                "Give a stack of as many labels, or only the frame that was labelled."
            )
        return [file], 0
    pages, count = labelled_pages(file.mask, file.objects, named)
    pairs = [replace(file, name=f"{file.name}/{page.index:05d}", group=file.name, page=page) for page in pages]
    return pairs, count - len(pages)
