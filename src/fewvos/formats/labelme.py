"""LabelMe: one JSON file for each picture."""

import base64
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import shapes
from fewvos.formats.dataset import MAX_SCANNED_FILES, Crop, Dataset, Entry, Shape
from fewvos.formats.documents import Location, clean_name, folder_of, head, read_json
from fewvos.media.images import opened, upright_size

_OPENING = re.compile(
    rb'[^\[]*(?:\[[\d\s,]*\][^\[]*)*"(?:shapes|imageData|imagePath)"\s*:'
)  # before any list but a colour


def read(location: Location) -> list[Dataset]:
    files = [file for file in location.files(".json") if _OPENING.match(head(file))]
    spellings: dict[str, str] = {}

    def name_of(label: object) -> str:
        """Labels are typed by hand, so Dog and dog are one class. A and a may be letters to tell apart."""
        name = clean_name(label)
        return spellings.setdefault(name.casefold(), name) if len(name) > 1 else name

    return [Dataset([_entry(file, location, name_of) for file in files], scan_limit=MAX_SCANNED_FILES)] if files else []


def _entry(path: Path, location: Location, name_of: Callable[[object], str]) -> Entry:
    def picture() -> Path | bytes:
        document = read_json(path)
        if document.get("imageData"):
            return base64.b64decode(document["imageData"])
        return location.picture(path, document.get("imagePath") or path.stem, path.stem)

    @cache
    def marks() -> tuple[list[Any], tuple[int, int]]:
        """Only this is kept, not the embedded picture."""
        document = read_json(path)
        if document.get("imageWidth") and document.get("imageHeight"):
            return document["shapes"], (int(document["imageWidth"]), int(document["imageHeight"]))
        with opened(picture(), f"The picture of {path}") as image:
            return document["shapes"], upright_size(image)

    def shape_of(mark: Any) -> Shape:
        return replace(_shape(name_of(mark["label"]), mark, marks()[1], path), instance=mark.get("group_id"))

    name = location.name_of(path)
    return Entry(
        name, path, picture, lambda: list(map(shape_of, marks()[0])), size=lambda: marks()[1], group=folder_of(name)
    )


def _shape(name: str, mark: Any, size: tuple[int, int], path: Path) -> Shape:
    points = np.array(mark["points"], np.float64).reshape(-1, 2)
    match kind := (mark.get("shape_type") or "polygon").strip().lower():
        case "polygon" | "quadrilateral":
            return shapes.polygon(name, points, size, with_outline=True)
        case "rectangle" | "oriented_rectangle" | "rotation":
            return shapes.box(name, [points.min(axis=0), points.max(axis=0) + 1], size)  # both corners are inside
        case "circle":
            radius = np.linalg.norm(points[1] - points[0]) + 0.5
            return shapes.ellipse(name, points[0] + 0.5, (radius, radius), size)
        case "mask":
            share = float((np.ptp(points, axis=0) + 1).prod() / (size[0] * size[1]))
            return Shape(name, partial(_draw_crop, mark["mask"], points.min(axis=0), path), share=share)
        case "point" | "points" | "line" | "linestrip" | "cuboid":
            return Shape(name)
    raise FewvosError(f"{path} has a shape of the unknown type {kind!r}. Draw it as a polygon, or remove it.")


def _draw_crop(encoded: str, corner: Any, path: Path, height: int, width: int) -> Crop:
    with opened(base64.b64decode(encoded), f"A mask in {path}") as image:
        crop = np.asarray(image.convert("L")) > 0
    return Crop(crop, int(corner[0]), int(corner[1]))
