"""Pictures with mask files: images/ with masks/, VOC's and DAVIS's folders, or masks beside their pictures."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.dataset import IGNORED, Dataset, Entry, Mask, Shape, shuffled
from fewvos.formats.documents import IMAGE_FOLDERS, Location, folded
from fewvos.formats.legend import NAME_FILES, Legend, Names, read_names
from fewvos.formats.mask_pictures import MaskPicture, Value, read_mask
from fewvos.formats.notes import Note, read_notes
from fewvos.media.images import opened, upright_size
from fewvos.media.masks import read_objects
from fewvos.media.paths import files_under, is_picture, listing, walk
from fewvos.records import VOID

_MASK_FOLDERS = ("masks", "segmentationclass", "mask", "annotations", "labels", "gt")
_MASK_WORD = "(?:mask|seg|label|gt)"
_MASK_AFFIX = re.compile(rf"^{_MASK_WORD}[-_.]|[-_. ]{_MASK_WORD}$|\.(?:jpe?g|png|tiff?|bmp|webp)$", re.IGNORECASE)
_SURVEYED_MASKS = 400  # each takes a few milliseconds to decode


@dataclass(frozen=True)
class _Pair:
    name: str
    image: Path
    mask: Path
    note: Note | None = None
    objects: Path | None = None


def read(location: Location) -> list[Dataset]:
    """Sets that keep their images and masks in two folders."""
    if not location.path.is_dir():
        return []
    by_names: dict[Path | None, list[_Pair]] = defaultdict(list)
    done: set[Path] = set()
    for folder, _ in walk(location.root, skip=lambda child: child.parent in done):
        if pairs := list(_pairs_in_folders(folder, location.root)):
            by_names[_names_file(folder, location.root)] += pairs
            done.add(folder)
    return [_dataset(pairs, names) for names, pairs in by_names.items()]


def read_beside(location: Location) -> list[Dataset]:
    """x.jpg with x.png, or x.png with x_mask.png, in one folder."""
    if not location.path.is_dir():
        return []
    files = [file for file in listing(location.root)[0] if is_picture(file)]
    stems = {folded(file.stem) for file in files}
    photographs = {folded(file.stem) for file in files if file.suffix.lower() != ".png"}
    marked = [file for file in files if (stem := _bare(file.stem)) != folded(file.stem) and stem in stems]
    masks = marked or [file for file in files if file.suffix.lower() == ".png" and folded(file.stem) in photographs]
    if not masks:
        return []
    images = sorted(set(files) - set(masks), key={file: place for place, file in enumerate(files)}.__getitem__)
    pairs = [_Pair(image.stem, image, mask) for image, mask in _matched(images, location.root, masks, location.root)]
    return [_dataset(pairs, _names_file(location.root, location.root))]


def _pairs_in_folders(folder: Path, root: Path) -> Iterator[_Pair]:
    children = {child.name.lower(): child for child in listing(folder)[1]}
    images = next((children[name] for name in IMAGE_FOLDERS if name in children), None)
    if images is None:
        return
    for masks in (children[name] for name in _MASK_FOLDERS if name in children):
        files = [file for file in files_under(masks) if is_picture(file)]
        if files or masks.name == "masks":
            notes = read_notes(folder)
            pictures = [file for file in files_under(images) if is_picture(file)]
            # VOC and YouTube-VOS annotate only some of their pictures.
            for image, mask in _matched(pictures, images, files, masks, sparse=images.name.lower() == "jpegimages"):
                name = image.relative_to(images).with_suffix("")
                objects = folder / "objects" / f"{name}.png"
                yield _Pair(
                    (folder.relative_to(root) / name).as_posix(),
                    image,
                    mask,
                    notes.get(name.as_posix()),
                    objects if objects.is_file() else None,
                )
            return


def _matched(
    images: list[Path], image_root: Path, masks: list[Path], mask_root: Path, *, sparse: bool = False
) -> Iterator[tuple[Path, Path]]:
    by_key: dict[tuple[tuple[str, ...], str], Path] = {}
    for image in images:
        key = image.parts[len(image_root.parts) : -1], folded(image.stem)
        if by_key.setdefault(key, image) != image:
            raise FewvosError(f"{by_key[key]} and {image.name} would share one mask. Rename or remove one of them.")
    found: dict[Path, Path] = {}
    for mask in masks:
        folders = mask.parts[len(mask_root.parts) : -1]
        owner = by_key.get((folders, folded(mask.stem))) or by_key.get((folders, _bare(mask.stem)))
        if owner is None:
            raise FewvosError(
                f"The mask {mask} has no picture of the same name in {image_root}. Add it, or remove the mask."
            )
        if found.setdefault(owner, mask) != mask:
            raise FewvosError(f"{owner} has two masks, {found[owner]} and {mask.name}. Remove one of them.")
    for image in images:
        if image in found:
            yield image, found[image]
        elif not sparse:
            raise FewvosError(
                f"{image} has no mask. Add {image.stem}.png to {mask_root} "
                "(all black if the picture shows no class), or remove the picture."
            )


def is_mask_of(mask: Path, stem: str) -> bool:
    return _bare(mask.stem) == folded(stem)


def _bare(stem: str) -> str:
    return folded(_MASK_AFFIX.sub("", stem))


def _names_file(folder: Path, root: Path) -> Path | None:
    """The nearest one, from this folder up to the one that was given."""
    files = {file.name.lower(): file for file in listing(folder)[0]}
    nearest = next((files[name] for name in NAME_FILES if name in files), None)
    return nearest or (None if folder == root else _names_file(folder.parent, root))


def _dataset(pairs: list[_Pair], names_file: Path | None) -> Dataset:
    names = read_names(names_file) if names_file else Names()

    @cache
    def shares(path: Path) -> dict[Value, float]:
        mask = decoded(path)
        sample = mask.codes[::4, ::4]
        counts = np.bincount(sample.ravel(), minlength=256) / sample.size
        return {value: float(counts[code]) for code, value in mask.values.items()}

    latest: dict[Path, MaskPicture] = {}

    def decoded(path: Path) -> MaskPicture:
        if path not in latest:
            latest.clear()
            latest[path] = read_mask(path, max(len(names.lines) - 1, 0))
        return latest[path]

    def draw(path: Path, value: Value, height: int, width: int) -> Mask:
        mask = decoded(path)
        return mask.codes == next(code for code in mask.values if mask.values[code] == value)

    surveyed = [pair.mask for pair in shuffled(pairs)[:_SURVEYED_MASKS] if not pair.note]
    drawn_here = any(pair.note for pair in pairs)
    legend = Legend({path: shares(path) for path in surveyed}, names, drawn_here=drawn_here)
    numbers = Legend({}, names)

    def name_of(pair: _Pair, value: Value) -> str | None:
        if pair.note and value == VOID:
            return IGNORED
        return (numbers if pair.note else legend).name(value, pair.mask)

    def shapes(pair: _Pair) -> list[Shape]:
        named = [(name_of(pair, value), value, share) for value, share in shares(pair.mask).items()]
        return [Shape(name, partial(draw, pair.mask, value), share=share) for name, value, share in named if name]

    def entry(pair: _Pair) -> Entry:
        note = pair.note or Note()
        spoken = (name for number, name in enumerate(legend.classes, start=1) if number in (note.speaks_for or ()))
        return Entry(
            pair.name,
            pair.mask,
            picture=lambda: pair.image,
            shapes=partial(shapes, pair),
            size=partial(_size, pair.mask),
            speaks_for=None if note.speaks_for is None else frozenset(spoken),
            video=note.video,
            frame=note.frame,
            objects=lambda: read_objects(pair.objects) if pair.objects else None,
        )

    return Dataset([entry(pair) for pair in pairs], legend.classes, numbered=True, survey=_SURVEYED_MASKS)


def _size(path: Path) -> tuple[int, int]:
    with opened(path) as image:
        return upright_size(image)
