"""Fiji's and ImageJ's regions of interest: the ROI Manager's RoiSet.zip, single .roi files, or an overlay."""

import re
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from fewvos.formats import archives, shapes
from fewvos.formats.dataset import UNNAMED, Dataset, Entry, Shape
from fewvos.formats.documents import MAX_LIST_BYTES, Location, grouped, read_bytes, reading
from fewvos.formats.label_stacks import shape_entries
from fewvos.media.images import open_tiff, picture_size
from fewvos.media.source import readable

if TYPE_CHECKING:
    from roifile import ImagejRoi

_AFFIX = re.compile(r"^(?:roiset|rois?)[-_. ]+|[-_. ]+(?:roiset|rois?)$", re.IGNORECASE)


def read(location: Location) -> list[Dataset]:
    files = [file for file in location.files(".roi", ".zip") if file.suffix.lower() == ".roi" or is_roi_set(file)]
    by_picture = grouped(files, lambda file: _picture_of(file, location))
    entries = [entry for picture, its in by_picture.items() for entry in _entries(picture, its, location)]
    return [Dataset(entries)] if entries else []


def read_overlays(location: Location) -> list[Dataset]:
    """Regions that were saved inside their TIFF."""
    stacks = location.files(".tif", ".tiff")
    labelled = [file for file in stacks if any(readable(_overlay, [file]))]
    entries = [entry for file in labelled for entry in _entries(file, [file], location)]
    return [Dataset(entries, unlabelled=len(stacks) - len(labelled))] if entries else []


def is_roi_set(path: Path) -> bool:
    names = archives.member_names(path)
    return bool(names) and all(name.lower().endswith(".roi") for name in names)


def _picture_of(file: Path, location: Location) -> Path:
    """A set that was unpacked is named by its folder."""
    return location.picture_for(file, _AFFIX.sub("", file.stem), _AFFIX.sub("", file.parent.name))


def _entries(picture: Path, files: list[Path], location: Location) -> Iterator[Entry]:
    by_frame = grouped([region for file in files for region in _regions(file)], _frame_of)
    with reading(files[0]):
        size = picture_size(picture)
        drawn = {index: _shapes(regions, size) for index, regions in by_frame.items()}
    return shape_entries(picture, files[0], drawn, location)


def _regions(file: Path) -> list["ImagejRoi"]:
    from roifile import ImagejRoi

    match file.suffix.lower():
        case ".roi":
            records = [read_bytes(file, MAX_LIST_BYTES)]
        case ".zip":
            records = archives.contents(file)
        case _:
            records = _overlay(file)
    with reading(file):
        try:
            return list(map(ImagejRoi.frombytes, records))
        except struct.error as error:
            raise ValueError("a region is cut short") from error


def _overlay(file: Path) -> list[bytes]:
    with closing(open_tiff(file)) as tiff:
        records = (tiff.file.imagej_metadata or {}).get("Overlays", [])
    return [records] if isinstance(records, bytes) else list(records)


def _frame_of(region: "ImagejRoi") -> int:
    """ImageJ counts from 1, and gives 0 to a region that lies on every frame."""
    return max(max(region.t_position, region.z_position, region.position) - 1, 0)


def _shapes(regions: list["ImagejRoi"], size: tuple[int, int]) -> list[Shape]:
    from roifile import ROI_SUBTYPE

    return [_shape(region, size) for region in regions if region.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE)]


def _shape(region: "ImagejRoi", size: tuple[int, int]) -> Shape:
    from roifile import ROI_TYPE

    name = f"class_{region.group}" if region.group else UNNAMED
    corners = shapes.corners_of(region.left, region.top, region.right, region.bottom)
    if region.multi_coordinates is not None or region.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED):
        try:
            return shapes.with_holes(name, list(region.coordinates(multi=True)), size)
        except RuntimeError as error:  # a path with curves
            raise ValueError(error) from error
    if region.roitype == ROI_TYPE.OVAL:
        return shapes.ellipse(name, corners.mean(axis=0), (corners[2] - corners[0]) / 2, size)
    if region.roitype == ROI_TYPE.RECT:
        return shapes.box(name, corners, size)
    return Shape(name)  # points, lines and angles
