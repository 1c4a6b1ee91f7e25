"""YOLO: a text file for each picture, a row for each polygon or box, and the names in a YAML file."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewvos.errors import FewvosError
from fewvos.formats import shapes
from fewvos.formats.dataset import Dataset, Entry, Shape
from fewvos.formats.documents import Location, clean_name, folded, read_lines, read_text, reading
from fewvos.formats.writing import Clip, Instance, Target, by_split
from fewvos.media.paths import PICTURE_SUFFIXES

_NAME_LISTS = ("classes.txt", "obj.names")  # from LabelImg, Label Studio and Darknet, with no line for the background
_SURVEYED_FILES = 5000
_INSIDE = 0.25  # readers round a coordinate or cut off its fraction; a quarter into a pixel, both give that pixel
_FARTHEST = 2  # augmented sets stray a little outside 0..1; pixel coordinates stray much more


def read(location: Location) -> list[Dataset]:
    """The YAML's own paths are not followed: they are mostly those of another machine."""
    is_yaml = location.path.suffix.lower() in (".yaml", ".yml")
    if not (is_yaml or location.path.is_dir()):
        return []
    tree = Location(location.root) if is_yaml else location
    pictures = {_place(file, tree.root): file for file in tree.files(*PICTURE_SUFFIXES)}
    pairs = [(file, pictures[place]) for file in tree.files(".txt") if (place := _place(file, tree.root)) in pictures]
    # A text file beside a picture may as well be its caption.
    if not any(_is_rows(file) for file, _ in pairs[:_SURVEYED_FILES]):
        return []
    names = _names(location, tree)
    entries = [_entry(file, picture, names) for file, picture in pairs]
    return [Dataset(entries, list(names.values()), survey=_SURVEYED_FILES)]


def _place(file: Path, root: Path) -> tuple[str, ...]:
    """Equal for a picture and its rows."""
    folders = file.parts[len(root.parts) : -1]
    return (*(part for part in folders if part.lower() not in ("images", "labels")), folded(file.stem))


def _is_rows(file: Path) -> bool:
    return read_text(file).lstrip()[:1].isdigit() or file.parent.name == "labels"


def _names(location: Location, tree: Location) -> dict[int, str]:
    for path in location.files(".yaml", ".yml"):
        import yaml

        with reading(path):
            try:
                # Every value stays text: YAML would otherwise turn a class named "no" or "007" into something else.
                document = yaml.load(read_text(path), yaml.BaseLoader)
            except yaml.YAMLError as error:
                raise ValueError(error) from error
            if isinstance(document, dict) and "names" in document:
                if "kpt_shape" in document:
                    raise FewvosError(f"{path} is a set of key points. Export it as polygons or boxes.")
                names = document["names"]
                pairs = list(enumerate(names) if isinstance(names, list) else names.items())
                if not all(isinstance(name, str) for _, name in pairs):
                    raise ValueError("a name is not text")
                return {int(number): clean_name(name) for number, name in pairs}
    for path in tree.files(".txt", ".names"):
        if path.name.lower() in _NAME_LISTS:
            return dict(enumerate(read_lines(path)))
    return {}


def _entry(file: Path, picture: Path, names: Mapping[int, str]) -> Entry:
    return Entry(picture.stem, file, lambda: picture, partial(_shapes, file, names), layered=False)


def _shapes(file: Path, names: Mapping[int, str]) -> list[Shape]:
    found = []
    for line, text in enumerate(read_text(file).splitlines(), start=1):
        if text.strip():
            try:
                found.append(_shape(np.array(text.split(), np.float64), names))
            except ValueError as error:
                raise FewvosError(
                    f"{file}, line {line}: {str(error)[:100]}. A row is a class's number, then x y pairs from 0 to 1."
                ) from error
    return found


def _shape(row: np.ndarray, names: Mapping[int, str]) -> Shape:
    number, values = row[0], row[1:]
    if not number.is_integer() or number < 0 or (names and number not in names):
        raise ValueError(f"the class {number:g} has no name")
    name = names.get(int(number), f"class_{number:g}")
    values = values[: len(values) // 2 * 2] if len(values) == 5 or len(values) > 6 else values  # a score may follow
    if len(values) < 4 or len(values) % 2 or not (np.abs(values) <= _FARTHEST).all():
        raise ValueError("the coordinates are too few, or not shares of the picture's size")
    if len(values) == 4:
        return shapes.box(name, [values[:2] - values[2:] / 2, values[:2] + values[2:] / 2], (1, 1))
    return shapes.polygon(name, values, (1, 1), with_outline=True)


def write(target: Target, clips: Sequence[Clip]) -> None:
    import yaml

    splits = by_split(clips)
    # Without a `path`, trainers look beside this file. They insist on a validation set.
    settings = {"train": "images/train", "val": "images/val" if "val" in splits else "images/train"}
    with target.open("data.yaml") as file:
        yaml.safe_dump(settings | {"names": dict(enumerate(target.classes))}, file, sort_keys=False, allow_unicode=True)
    for clip in clips:
        for frame in clip.frames:
            frame.save_picture(target.root / "images" / clip.split / f"{frame.name}.jpg")
            rows = "".join(_row(instance, clip, target) for instance in frame.instances)
            target.path("labels", clip.split, f"{frame.name}.txt").write_text(rows)


def _row(instance: Instance, clip: Clip, target: Target) -> str:
    from fewvos.formats.outlines import through_pixels  # loads OpenCV, which reading does not need

    left, top, width, height = instance.box
    if target.shapes == "boxes":
        shares = (
            (left + width / 2) / clip.width,
            (top + height / 2) / clip.height,
            width / clip.width,
            height / clip.height,
        )
        return f"{instance.label - 1} {' '.join(f'{share:.6f}' for share in shares)}\n"
    words = _coordinates(clip.width, clip.height)[through_pixels(instance) + np.array([0, clip.width])]
    return f"{instance.label - 1}{words.tobytes().decode()}\n"


@lru_cache(maxsize=1)
def _coordinates(width: int, height: int) -> NDArray[np.bytes_]:
    """Each column's share as text, then each row's. All have one length, so that a row is a look-up."""
    return np.array([b" %.6f" % ((pixel + _INSIDE) / side) for side in (width, height) for pixel in range(side)])
