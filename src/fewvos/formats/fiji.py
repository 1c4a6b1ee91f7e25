"""Fiji's and ImageJ's regions of interest: the ROI Manager's RoiSet.zip, or single .roi files."""

import re
import struct
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from fewvos.formats import archives, shapes
from fewvos.formats.dataset import UNNAMED, Dataset, Entry, Shape
from fewvos.formats.documents import MAX_LIST_BYTES, Location, folder_of, grouped, read_bytes, reading
from fewvos.media.images import count_pages, picture_size
from fewvos.media.video import Video, open_video
from fewvos.records import Picture

if TYPE_CHECKING:
    from roifile import ImagejRoi

_AFFIX = re.compile(r"^(?:roiset|rois?)[-_. ]+|[-_. ]+(?:roiset|rois?)$", re.IGNORECASE)


def read(location: Location) -> list[Dataset]:
    files = [file for file in location.files(".roi", ".zip") if file.suffix.lower() == ".roi" or is_roi_set(file)]
    by_picture = grouped(files, lambda file: _picture_of(file, location))
    stack = lru_cache(maxsize=1)(open_video)
    entries = [entry for picture, its in by_picture.items() for entry in _entries(picture, its, location, stack)]
    return [Dataset(entries)] if entries else []


def is_roi_set(path: Path) -> bool:
    names = archives.member_names(path)
    return bool(names) and all(name.lower().endswith(".roi") for name in names)


def _picture_of(file: Path, location: Location) -> Path:
    """A set that was unpacked is named by its folder."""
    return location.picture_for(file, _AFFIX.sub("", file.stem), _AFFIX.sub("", file.parent.name))


def _entries(picture: Path, files: list[Path], location: Location, stack: Callable[[Path], Video]) -> Iterator[Entry]:
    """One for each frame of a stack that has regions."""
    is_stack, size = count_pages(picture) > 1, picture_size(picture)
    name = location.name_of(picture) if picture.is_relative_to(location.root) else picture.stem
    regions = [region for file in files for region in _regions(file)]
    for index, drawn in sorted(grouped(regions, lambda region: _frame_of(region) if is_stack else 0).items()):
        yield Entry(
            f"{name}/{index:05d}" if is_stack else name,
            files[0],
            partial(_frame, stack, picture, index) if is_stack else lambda: picture,
            partial(_shapes, drawn, size),
            layered=False,
            group=name if is_stack else folder_of(name),
            index=index if is_stack else None,
        )


def _frame(stack: Callable[[Path], Video], path: Path, index: int) -> Picture:
    return stack(path).frame_at(index).image


def _regions(file: Path) -> list["ImagejRoi"]:
    from roifile import ImagejRoi

    is_single = file.suffix.lower() == ".roi"
    with reading(file):
        try:
            return list(
                map(ImagejRoi.frombytes, [read_bytes(file, MAX_LIST_BYTES)] if is_single else archives.contents(file))
            )
        except struct.error as error:
            raise ValueError("a region is cut short") from error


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
