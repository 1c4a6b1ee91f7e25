"""Recognising the format of a path, and opening it with that format's reader."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import get_args

from fewvos.errors import FewvosError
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
    "mask_folders.read_beside",
    "fiji.read",
    "mask_folders.read_alone",
)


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
    with ExitStack() as stack:
        beside: list[Path] = []
        if path.suffix.lower() == ".zip" and path.is_file():
            from fewvos.formats import archives, fiji

            if not fiji.is_roi_set(path):
                beside = listing(path.parent)[0]
                path = stack.enter_context(archives.unpacked(path))
        yield _recognise(
            Location(
                path,
                mask_values=mask_values,
                needs_pictures=needs_pictures,
                default_classes=default_classes,
                beside=beside,
            )
        )


def _recognise(location: Location) -> list[Dataset]:
    for reader in _READERS:
        module, function = reader.split(".")
        if datasets := getattr(import_module(f"fewvos.formats.{module}"), function)(location):
            return datasets
    if pickled := [file for file in location.files(".npy") if file.stem.endswith("_seg")]:
        raise FewvosError(
            f"{pickled[0]} is a pickle, which can run code and is never loaded. "
            "In Cellpose, choose File > Save masks as PNG/tif."
        )
    if not location.pictures and location.files(".txt"):
        raise NoAnnotationsError(f"{location.path} holds no pictures. Export the annotations with their images.")
    raise NoAnnotationsError(
        f"{location.path} holds no masks or annotations. Give a folder with images/x.jpg and masks/x.png, or an export "
        "from LabelMe, CVAT, Label Studio, Cellpose, Fiji or QuPath, or in COCO's, VOC's or YOLO's format."
    )
