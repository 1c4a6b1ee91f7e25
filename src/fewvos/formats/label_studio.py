"""Label Studio's JSON export, full or minimal. Coordinates are percentages of the picture's size."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from fewvos.formats import shapes
from fewvos.formats.dataset import Dataset, Entry, Mask, Shape
from fewvos.formats.documents import Location, clean_name, reading
from fewvos.media.paths import is_picture

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts it before the name of an uploaded file
_CHANNELS = 4  # a brush stroke is stored as RGBA


def read(location: Location) -> list[Dataset]:
    entries = []
    for path, document in location.documents():
        tasks = document if isinstance(document, list) else [document]
        with reading(path):
            for task in tasks:
                if isinstance(task, dict) and (regions := _regions(task)) is not None:
                    entries.append(_entry(task, regions, path, location))
    return [Dataset(entries)] if entries else []


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Of the annotation that counts: the one marked as the truth, or else the last. None if it is not labelled."""
    if "annotation_id" in task:  # the minimal export
        fields = (value for value in task.values() if isinstance(value, list))
        return [region for value in fields for region in value if isinstance(region, dict)]
    if "data" not in task:
        return None
    annotations = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
    if not annotations:
        return None
    regions: dict[object, dict[str, Any]] = {}
    results = max(reversed(annotations), key=lambda each: bool(each.get("ground_truth")))["result"]
    for place, result in enumerate(results):  # a shape and its label may be two results with one id
        regions.setdefault(result.get("id", place), {}).update(result, **result.get("value", {}))
    return list(regions.values())


def _entry(task: dict[str, Any], regions: list[dict[str, Any]], path: Path, location: Location) -> Entry:
    names = list(dict.fromkeys(_picture_names(task))) or [f"task {task.get('id')}"]
    sizes = [
        (int(each["original_width"]), int(each["original_height"])) for each in regions if "original_width" in each
    ]
    return Entry(
        PurePosixPath(names[-1]).stem,
        path,
        picture=partial(location.picture, path, *names),
        shapes=lambda: [shape for region in regions for shape in _shapes(region)],
        size=lambda: sizes[0] if sizes else None,
    )


def _picture_names(task: dict[str, Any]) -> Iterator[str]:
    """An address is never fetched: only its last parts are compared with the files at hand."""
    for value in (*task.get("data", task).values(), task.get("file_upload")):
        if isinstance(value, str):
            name = unquote(value.partition("?d=")[2] or value.partition("?")[0])
            if is_picture(Path(name)):
                yield name
                yield _UPLOAD_PREFIX.sub("", PurePosixPath(name).name)


def _shapes(region: dict[str, Any]) -> Iterator[Shape]:
    labels = [label for key, value in region.items() if key.endswith("labels") or key == "choices" for label in value]
    outlines = region.keys() & {"points", "rle", "radiusX", "width"}
    name = clean_name(labels[0] if labels else region.get("from_name") or "object")
    if not outlines:
        yield Shape(name)
        return
    size = float(region["original_width"]), float(region["original_height"])
    scale = np.array(size) / 100
    if "points" in region:
        yield shapes.polygon(name, np.array(region["points"], np.float64).reshape(-1, 2) * scale, size)
    elif "rle" in region:
        yield Shape(name, partial(_draw_brush, region["rle"]))
    elif "radiusX" in region:
        centre, radii = scale * (region["x"], region["y"]), scale * (region["radiusX"], region["radiusY"])
        yield shapes.ellipse(name, centre, radii, size, region.get("rotation", 0))
    elif "height" in region:
        x, y = region["x"], region["y"]
        corners = shapes.corners_of(x, y, x + region["width"], y + region["height"]) * scale
        yield shapes.box(name, shapes.turned(corners, corners[0], region.get("rotation", 0)), size)
    else:
        yield Shape(name)  # a key point, whose width is that of its dot


def _draw_brush(data: list[int], height: int, width: int) -> Mask:
    """A stream of bits: the count of values, their width, four widths for lengths, then runs and literal stretches."""
    bits = "".join(f"{byte:08b}" for byte in bytes(iter(data)))
    at = 0

    def take(count: int) -> int:
        nonlocal at
        at += count
        return int(bits[at - count : at], 2)

    total, word = take(32), take(5) + 1
    length_widths = [take(4) + 1 for _ in range(4)]
    if total != height * width * _CHANNELS:
        raise ValueError(f"a brush stroke is not for a picture of {width}x{height}")
    values, filled = np.zeros(total, np.uint8), 0
    while filled < total:
        is_run, length = take(1), take(length_widths[take(2)]) + 1
        values[filled : filled + length] = take(word) if is_run else [take(word) for _ in range(length)]
        filled += length
    opacity = values[_CHANNELS - 1 :: _CHANNELS].reshape(height, width)
    return opacity > opacity.max() // 2
