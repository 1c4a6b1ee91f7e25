"""PASCAL VOC's boxes. Its masks are read by `mask_folders`."""

from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

from fewvos.formats import shapes
from fewvos.formats.dataset import MAX_SCANNED_FILES, Dataset, Entry, Shape
from fewvos.formats.documents import Location, clean_name, head, read_xml


def read(location: Location) -> list[Dataset]:
    files = [file for file in location.files(".xml") if b"<annotation" in head(file)]
    return [Dataset([_entry(file, location) for file in files], scan_limit=MAX_SCANNED_FILES)] if files else []


def _entry(path: Path, location: Location) -> Entry:
    root = cache(lambda: read_xml(path))

    def size() -> tuple[int, int]:
        return int(root().findtext("size/width", "")), int(root().findtext("size/height", ""))

    return Entry(
        path.stem,
        path,
        picture=lambda: location.picture(path, root().findtext("filename") or path.stem, path.stem),
        shapes=lambda: [_shape(mark, size()) for mark in root().iterfind("object")],
        size=size,
        layered=False,
    )


def _shape(mark: Element, size: tuple[int, int]) -> Shape:
    left, top, right, bottom = (float(mark.findtext(f"bndbox/{key}", "")) for key in ("xmin", "ymin", "xmax", "ymax"))
    return shapes.box(clean_name(mark.findtext("name")), [left - 1, top - 1, right, bottom], size)  # counted from 1
