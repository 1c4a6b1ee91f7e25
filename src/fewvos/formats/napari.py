"""napari's Shapes layer as CSV: a row for each vertex, with one column for each axis, the picture's two last."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import shapes
from fewvos.formats.dataset import UNNAMED, Dataset, Entry, Shape
from fewvos.formats.documents import Location, grouped, head, read_table, reading
from fewvos.formats.label_stacks import shape_entries
from fewvos.media.images import picture_size

_AFFIX = re.compile(r"^shapes[-_. ]+|[-_. ]+shapes$", re.IGNORECASE)


def read(location: Location) -> list[Dataset]:
    files = [file for file in location.files(".csv") if b"shape-type" in head(file).lower()]
    by_picture = grouped(files, lambda file: location.picture_for(file, _AFFIX.sub("", file.stem)))
    entries: list[Entry] = []
    for picture, (file, *others) in by_picture.items():
        if others:
            raise FewvosError(
                f"{file} and {others[0].name} both outline {picture.name}, and may be of different classes. "
                "Merge the layers, or convert them to one Labels layer with a value for each class."
            )
        with reading(file):
            entries += shape_entries(picture, file, _shapes_by_frame(file, picture_size(picture)), location)
    return [Dataset(entries)] if entries else []


def _shapes_by_frame(file: Path, size: tuple[int, int]) -> dict[int, list[Shape]]:
    found = defaultdict(list)
    for rows in grouped(read_table(file, "shape-type"), lambda row: float(row["index"])).values():
        vertices = np.array([[float(row[key]) for key in row if key.startswith("axis-")] for row in rows])
        frame = round(vertices[0, 0]) if vertices.shape[1] > 2 else 0
        points = vertices[:, [-1, -2]] + 0.5  # napari counts from the centre of the first pixel
        found[frame].append(_shape(rows[0]["shape-type"].lower(), points, size))
    return found


def _shape(kind: str, points: shapes.Points, size: tuple[int, int]) -> Shape:
    match kind:
        case "polygon":
            return shapes.polygon(UNNAMED, points, size)
        case "rectangle":
            return shapes.box(UNNAMED, points, size)
        case "ellipse":  # by the four corners of its box, which may be turned
            across, down = points[1] - points[0], points[3] - points[0]
            radii = np.linalg.norm([across, down], axis=1) / 2
            degrees = np.degrees(np.arctan2(across[1], across[0]))
            return shapes.ellipse(UNNAMED, points.mean(axis=0), radii, size, degrees)
        case "line" | "path":
            return Shape(UNNAMED)
    raise ValueError(f"{kind!r} is no shape of napari's")
