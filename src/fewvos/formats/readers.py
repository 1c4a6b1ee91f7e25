"""Recognising the format of a path, and opening it with that format's reader."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NoReturn, get_args

from fewvos.errors import FewvosError
from fewvos.formats import archives, fiji
from fewvos.formats.dataset import Dataset, MaskValues
from fewvos.formats.documents import Location, reading
from fewvos.media.paths import listing

# Each takes a Location and returns the data sets that it finds there. The first to find any decides the format.
_READERS = (
    "mask_folders.read",
    "labelme.read",
    "yolo.read",
    "cvat.read",
    "voc.read",
    "coco.read",
    "ytvis.read",
    "qupath.read",
    "label_studio.read",
    "label_studio.read_brushes",
    "mask_folders.read_beside",
    "fiji.read",
    "napari.read",
    "mask_folders.read_alone",
    "fiji.read_overlays",
)
_PICKLE = "{} is a pickle, which can run code and is never loaded. In Cellpose, choose File > Save masks as PNG/tif."


class NoAnnotationsError(FewvosError):
    """The path holds nothing in any format of examples."""


@contextmanager
def open_datasets(
    path: Path,
    *,
    mask_values: MaskValues | None = None,
    needs_pictures: bool = True,
    default_classes: Sequence[str] = (),
) -> Iterator[list[Dataset]]:
    """The entries can be read until the block ends, when an archive's unpacked files are removed."""
    if mask_values not in (None, *get_args(MaskValues)):
        raise FewvosError(f"Mask values cannot be {mask_values!r}. Choose from: {', '.join(get_args(MaskValues))}.")
    with reading(path):
        if not path.exists():
            raise FewvosError(f"{path} does not exist. Check the path of the examples.")
    locate = partial(Location, mask_values=mask_values, needs_pictures=needs_pictures, default_classes=default_classes)
    with ExitStack() as stack:

        def unpacked(archive: Path) -> Location:
            return locate(stack.enter_context(archives.unpacked(archive)), beside=listing(archive.parent)[0])

        is_archive = path.suffix.lower() == ".zip" and path.is_file() and not fiji.is_roi_set(path)
        location = unpacked(path) if is_archive else locate(path)
        datasets = _recognise(location)
        if not datasets and path.is_dir() and len(zips := location.files(".zip")) == 1:
            datasets = _recognise(unpacked(zips[0]))
        yield datasets or _refuse(location)


def _recognise(location: Location) -> list[Dataset]:
    for reader in _READERS:
        if datasets := resolve_name(f"{__package__}.{reader}")(location):
            for error in location.malformed.values():
                logging.getLogger("fewvos").warning("Passed over: %s", error)
            if len(pickles := _cellpose_pickles(location)) > sum(len(each.entries) for each in datasets):
                logging.getLogger("fewvos").warning("Passed over: %s", _PICKLE.format(pickles[0]))
            return datasets
    return []


def _cellpose_pickles(location: Location) -> list[Path]:
    return [file for file in location.files(".npy") if file.stem.endswith("_seg")]


def _refuse(location: Location) -> NoReturn:
    """Say why a location holds no examples."""
    if location.malformed:
        raise next(iter(location.malformed.values()))
    if pickles := _cellpose_pickles(location):
        raise FewvosError(_PICKLE.format(pickles[0]))
    if not location.pictures and location.files(".txt"):
        raise NoAnnotationsError(f"{location.path} holds no pictures. Export the annotations with their images.")
    raise NoAnnotationsError(
        f"{location.path} holds no masks or annotations. Give a folder with images/x.jpg and masks/x.png, or an export "
        "from LabelMe, CVAT, Label Studio, Cellpose, napari, Fiji or QuPath, or as COCO, VOC or YOLO."
    )
