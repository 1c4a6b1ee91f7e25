"""Label Studio's JSON, JSON-MIN, CSV and brush exports. Coordinates are percentages of the picture's size."""

import base64
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import shapes
from fewvos.formats.dataset import UNNAMED, Crop, Dataset, Entry, Shape
from fewvos.formats.documents import (
    MAX_ANNOTATION_BYTES,
    Location,
    clean_name,
    grouped,
    head,
    read_table,
    reading,
    without_upload_prefix,
)
from fewvos.formats.mask_pictures import BLACK, read_mask
from fewvos.media.images import opened
from fewvos.media.paths import is_picture

Region = dict[str, Any]

_CHANNELS = 4  # a brush stroke is stored as RGBA
_BRUSH_NAME = re.compile(r"task-(?P<task>\d+)-annotation-(?P<annotation>\d+)-by-[^-]*-[^-]*-(?P<label>.+)-\d+")
_GEOMETRY = ("points", "vertices", "rle", "imageDataURL", "x", "y", "width", "height", "radiusX", "radiusY")


def read(location: Location) -> list[Dataset]:
    tasks: dict[tuple[Path, str], Entry | None] = {}
    for path, document in chain(location.documents(), _tables(location)):
        with reading(path):
            for place, task in enumerate(document if isinstance(document, list) else [document]):
                if isinstance(task, dict) and ("annotation_id" in task or isinstance(task.get("data"), dict)):
                    regions = _minimal_regions(task) if "annotation_id" in task else _regions(task)
                    # The minimal export has a row for each annotation of a task. The last one counts.
                    key = path, json.dumps([task.get("id", place), list(_picture_names(task))])
                    tasks[key] = tasks.get(key) if regions is None else _entry(task, regions, path, location)
    entries = [entry for entry in tasks.values() if entry]
    return [Dataset(entries, unlabelled=len(tasks) - len(entries))] if entries else []


def read_brushes(location: Location) -> list[Dataset]:
    """A PNG or NumPy file for each stroke. Its name holds its task's number, but not the name of the picture."""
    strokes = {file: found for file in location.files(".png", ".npy") if (found := _BRUSH_NAME.fullmatch(file.stem))}
    pictures = [file for file in location.pictures if file not in strokes] if strokes else []
    by_task = grouped(strokes, lambda file: f"task-{strokes[file]['task']}")
    entries = []
    for task, files in by_task.items():
        its = [file for file in pictures if file.stem == task or len(by_task) == len(pictures) == 1]
        if len(its) != 1:
            raise FewvosError(
                f"{files[0]} does not say which picture it belongs to. Export the project as JSON, which holds the "
                f"strokes too, or put its picture beside it as {task}.jpg."
            )
        by_annotation = grouped(files, lambda file: int(strokes[file]["annotation"]))
        last = by_annotation[max(by_annotation)]
        drawn = [Shape(clean_name(strokes[file]["label"]), partial(_draw_stroke, file)) for file in last]
        entries.append(Entry(its[0].stem, last[0], partial(Path, its[0]), drawn.copy))
    return [Dataset(entries, unlabelled=len(pictures) - len(entries))] if entries else []


def _tables(location: Location) -> Iterator[tuple[Path, Any]]:
    """The CSV export is the minimal one, with the regions as JSON in its cells."""
    for path in location.files(".csv"):
        if b"annotation_id" in head(path).lower():
            rows = read_table(path, "annotation_id", MAX_ANNOTATION_BYTES)
            with reading(path):
                tasks = [
                    {key: json.loads(cell) if cell[:2] == "[{" else cell for key, cell in row.items()} for row in rows
                ]
            yield path, tasks


def _regions(task: dict[str, Any]) -> list[Region] | None:
    """Of the annotation that counts: the one marked as the truth, or else the last. None if it is not labelled."""
    annotations = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
    if not annotations:
        return None
    regions: dict[object, Region] = {}
    results = max(reversed(annotations), key=lambda each: bool(each.get("ground_truth")))["result"]
    for place, result in enumerate(results):  # a shape and its label may be two results with one id
        if result.get("type") != "relation":
            regions.setdefault(result.get("id", place), {}).update(result, **result.get("value", {}))
    return list(regions.values())


def _minimal_regions(task: dict[str, Any]) -> list[Region] | None:
    """This export has no ids, so a shape and its label are joined by their geometry."""
    if not task["annotation_id"] or task.get("was_cancelled"):
        return None
    regions: dict[str, Region] = {}
    for field in task.values():
        for region in field if isinstance(field, list) else ():
            if isinstance(region, dict):
                regions.setdefault(json.dumps([region.get(key) for key in _GEOMETRY]), {}).update(region)
    return list(regions.values())


def _entry(task: dict[str, Any], regions: list[Region], path: Path, location: Location) -> Entry:
    names = list(dict.fromkeys(_picture_names(task))) or [f"task {task.get('id')}"]
    sizes = [
        (int(each["original_width"]), int(each["original_height"])) for each in regions if "original_width" in each
    ]
    return Entry(
        without_upload_prefix(PurePosixPath(names[-1]).stem),
        path,
        picture=partial(location.picture, path, *names),
        shapes=lambda: [_shape(region, path) for region in regions],
        size=lambda: sizes[0] if sizes else None,
    )


def _picture_names(task: dict[str, Any]) -> Iterator[str]:
    """An address is never fetched: only its last parts are compared with the files at hand."""
    for value in (*task.get("data", task).values(), task.get("file_upload")):
        if isinstance(value, str):
            name = unquote(value.partition("?d=")[2] or value.partition("?")[0])
            if is_picture(Path(name)):
                yield name


def _shape(region: Region, path: Path) -> Shape:
    labels = [label for key, value in region.items() if key.endswith("labels") for label in value]
    name = clean_name((labels or region.get("choices") or [region.get("from_name") or UNNAMED])[0])
    if not region.keys() & _GEOMETRY:
        if "sequence" not in region and not (labels and "original_width" in region):
            return Shape(name)  # an answer about the whole picture
        kind = region.get("type") or ", ".join(region)
        raise FewvosError(
            f"{path} has a region of a kind that is not read ({kind}). "
            "Label pictures with polygons, brushes, bitmasks, ellipses or rectangles."
        )
    size = float(region["original_width"]), float(region["original_height"])
    scale = np.array(size) / 100
    if "points" in region:
        return shapes.polygon(name, np.array(region["points"], np.float64).reshape(-1, 2) * scale, size)
    if "vertices" in region and region.get("closed"):
        return shapes.polygon(name, np.array([(each["x"], each["y"]) for each in region["vertices"]]) * scale, size)
    if "rle" in region:
        return Shape(name, partial(_draw_brush, region["rle"]))
    if "imageDataURL" in region:
        return Shape(name, partial(_draw_bitmask, region["imageDataURL"], path))
    if "radiusX" in region:
        centre, radii = scale * (region["x"], region["y"]), scale * (region["radiusX"], region["radiusY"])
        return shapes.ellipse(name, centre, radii, size, region.get("rotation", 0))
    if "height" in region:
        x, y = region["x"], region["y"]
        corners = shapes.corners_of(x, y, x + region["width"], y + region["height"]) * scale
        return shapes.box(name, shapes.turned(corners, corners[0], region.get("rotation", 0)), size)
    return Shape(name)  # an open path, or a key point, whose width is that of its dot


def _draw_bitmask(address: str, path: Path, height: int, width: int) -> Crop:
    """A PNG that is opaque where it was painted."""
    with opened(base64.b64decode(address.partition(",")[2]), f"A bitmask in {path}") as image:
        if image.size != (width, height):
            raise FewvosError(f"A bitmask in {path} is not the size of its picture, {width}x{height}. Export it again.")
        opacity = np.asarray(image.convert("RGBA"))[..., 3]
    return Crop(opacity > opacity.max() // 2)


def _draw_stroke(path: Path, height: int, width: int) -> Crop:
    mask = read_mask(path)
    if mask.codes.shape != (height, width):
        raise FewvosError(
            f"{path} is not the size of its picture, {width}x{height}. Use the picture that was labelled."
        )
    return Crop(np.isin(mask.codes, [code for code, value in mask.values.items() if value not in (0, BLACK)]))


def _draw_brush(data: list[int], height: int, width: int) -> Crop:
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
    return Crop(opacity > opacity.max() // 2)
