"""From pictures paired with mask files, or with stacks of labels, to a data set."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.class_files import Names
from fewvos.formats.dataset import IGNORED, SURVEYED_FILES, Crop, Dataset, Entry, MaskValues, Shape, shuffled
from fewvos.formats.documents import grouped
from fewvos.formats.mask_meaning import Census, Meaning, plain, take_census
from fewvos.formats.mask_pictures import MaskPicture, Value, from_stored_values, read_mask
from fewvos.formats.notes import Note
from fewvos.formats.shapes import MAX_OBJECTS
from fewvos.media.contrast import RawImage, as_picture
from fewvos.media.images import count_pages, is_tiff
from fewvos.media.masks import label_planes
from fewvos.media.video import open_video
from fewvos.records import VOID, ObjectMap, Picture

_MOST_CHANNELS = 4  # a TIFF of so few pages with a single mask is one picture's channels


@dataclass(frozen=True, eq=False)
class Pair:
    name: str
    image: Path | None  # None only where the pictures are not needed
    mask: Path
    objects: Path | None = None
    group: str | None = None
    note: Note | None = None
    holds: MaskValues | None = None  # what the layout says that its values are
    tracked: bool = True  # whether its object numbers may be tracks
    page: "_Page | None" = None


@dataclass(frozen=True, eq=False)
class _Page:
    """A labelled plane of a stack. It is kept compressed, since finding it again means walking through the file."""

    index: int
    packed: bytes
    shape: tuple[int, ...]
    dtype: np.dtype
    values: dict[int, Value]
    picture: Callable[[], Picture]

    def mask(self) -> MaskPicture:
        return MaskPicture(np.frombuffer(zlib.decompress(self.packed), self.dtype).reshape(self.shape), self.values)


def mask_dataset(files: Sequence[Pair], names: Names, mask_values: MaskValues | None, unlabelled: int = 0) -> Dataset:
    pairs: list[Pair] = []
    for file in files:
        pages, empty = _pages(file, names.top)
        pairs += pages
        unlabelled += empty

    @lru_cache(maxsize=1)
    def decoded(pair: Pair) -> MaskPicture:
        return pair.page.mask() if pair.page else read_mask(pair.mask, names.top)

    @cache
    def census(pair: Pair) -> Census:
        return take_census(pair.mask, partial(decoded, pair))

    hints = {pair.holds for pair in pairs if not pair.note}
    meaning = Meaning(
        [census(pair) for pair in shuffled(pairs)[:SURVEYED_FILES] if not pair.note],
        names,
        mask_values,
        layout_holds=hints.pop() if len(hints) == 1 else None,
        drawn_here=any(pair.note for pair in pairs),
    )
    entries = [entry for pair in pairs for entry in _entries(pair, meaning, partial(census, pair))]
    # YouTube-VOS numbers objects, not classes, so a class that it lists needs no place kept.
    return Dataset(entries, meaning.classes, not names.by_video, SURVEYED_FILES, unlabelled)


def _entries(pair: Pair, meaning: Meaning, census: Callable[[], Census]) -> Iterator[Entry]:
    note = pair.note or Note()

    def class_of(value: Value) -> str | None:
        return (
            _saved_class(value, meaning.classes, pair.mask) if pair.note else meaning.name(value, pair.mask, pair.group)
        )

    def draw(values: Sequence[Value], height: int, width: int) -> Crop:
        mask = census().read()
        table, wanted = np.zeros(max(mask.values) + 1, bool), set(values)
        table[[code for code, value in mask.values.items() if value in wanted]] = True
        return Crop(table[mask.codes])

    def shapes() -> list[Shape]:
        pixels = census().pixels
        return [
            Shape(name, partial(draw, values), share=max(map(pixels.__getitem__, values)) / census().area)
            for name, values in grouped(pixels, class_of).items()
            if name
        ]

    def objects() -> ObjectMap | None:
        if pair.objects:
            return _object_numbers(read_mask(pair.objects, MAX_OBJECTS))
        return _object_numbers(census().read()) if meaning.numbers_objects and not pair.note else None

    def picture() -> Path | Picture:
        if pair.image is None:
            raise FewvosError(f"The mask {pair.mask} has no picture. Add it, or remove the mask.")
        return pair.page.picture() if pair.page else pair.image

    def size() -> tuple[int, int]:
        height, width = census().read().codes.shape
        return width, height

    def spoken(labels: frozenset[int]) -> frozenset[str]:
        return frozenset(name for label, name in enumerate(meaning.classes, start=1) if label in labels)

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


def _pages(file: Pair, named: int) -> tuple[list[Pair], int]:
    """The pair itself, or one for each labelled plane of its stack; and the number of planes without labels."""
    if len(list(islice(label_planes(file.mask), 2))) < 2:
        if file.image and is_tiff(file.image) and (frames := count_pages(file.image)) > _MOST_CHANNELS:
            raise FewvosError(
                f"{file.image} has {frames:,} frames, but {file.mask} has one. "
                "Give a stack of as many labels, or only the frame that was labelled."
            )
        return [file], 0
    pages, count = [], 0
    for count, plane in enumerate(label_planes(file.mask), start=1):
        if plane.any():
            mask = from_stored_values(plane, file.mask, named)
            packed, index = zlib.compress(mask.codes.tobytes(), 1), count - 1
            pages.append((index, packed, mask.codes.shape, mask.codes.dtype, mask.values))
    frame = _frames(file, count)
    pairs = [
        replace(
            file,
            name=f"{file.name}/{page[0]:05d}",
            group=file.name,
            objects=None,
            page=_Page(*page, partial(frame, page[0])),
        )
        for page in pages
    ]
    return pairs, count - len(pairs)


def _frames(file: Pair, count: int) -> Callable[[int], Picture]:
    """A function that gives the picture for each of a stack's `count` planes."""
    image = file.image

    @cache
    def opened() -> Callable[[int], Picture]:
        assert image is not None  # an entry without a picture says so before it asks for one
        video = open_video(image)
        if (frames := video.count_frames()) == count:
            return lambda index: video.frame_at(index).image
        if sum(1 for _ in label_planes(image)) == count:  # Fiji often calls the planes of a plain stack channels
            return lambda index: as_picture(RawImage(next(islice(label_planes(image), index, None))[..., None]))
        raise FewvosError(f"{file.mask} has {count:,} planes, but {image} has {frames:,} frames. Make them as many.")

    return lambda index: opened()(index)
