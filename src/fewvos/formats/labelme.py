"""LabelMe: one JSON file for each picture."""

import base64
import json
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from fewvos.formats import shapes
from fewvos.formats.dataset import Dataset, Entry, Mask, Shape
from fewvos.formats.documents import Location, clean_name, head, read_json
from fewvos.formats.writing import Clip, Instance, Target
from fewvos.media.images import opened, upright_size

_VERSION = "5.5.0"  # of LabelMe, whose files these are modelled on
_OPENING = re.compile(
    rb'[^\[]*(?:\[[\d\s,]*\][^\[]*)*"(?:shapes|imageData|imagePath)"\s*:'
)  # before any list but a colour
_SURVEYED_FILES = 1000  # a file often embeds its picture


def read(location: Location) -> list[Dataset]:
    files = [file for file in location.files(".json") if _OPENING.match(head(file))]
    spellings: dict[str, str] = {}

    def name_of(label: object) -> str:
        """Labels are typed by hand, so Dog and dog are one class. A and a may be letters to tell apart."""
        name = clean_name(label)
        return spellings.setdefault(name.casefold(), name) if len(name) > 1 else name

    return [Dataset([_entry(file, location, name_of) for file in files], survey=_SURVEYED_FILES)] if files else []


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

    return Entry(
        path.relative_to(location.root).with_suffix("").as_posix(),
        path,
        picture,
        shapes=lambda: [_shape(name_of(mark["label"]), mark, marks()[1], path) for mark in marks()[0]],
        size=lambda: marks()[1],
    )


def _shape(name: str, mark: Any, size: tuple[int, int], path: Path) -> Shape:
    points = np.array(mark["points"], np.float64).reshape(-1, 2)
    match mark.get("shape_type") or "polygon":
        case "polygon":
            return shapes.polygon(name, points, size, with_outline=True)
        case "rectangle" | "oriented_rectangle" | "rotation":
            return shapes.box(name, [points.min(axis=0), points.max(axis=0) + 1], size)  # both corners are inside
        case "circle":
            radius = np.linalg.norm(points[1] - points[0]) + 0.5
            return shapes.ellipse(name, points[0] + 0.5, (radius, radius), size)
        case "mask":
            share = float((np.ptp(points, axis=0) + 1).prod() / (size[0] * size[1]))
            return Shape(name, partial(_draw_crop, mark["mask"], points.min(axis=0), path), share=share)
    return Shape(name)


def _draw_crop(encoded: str, corner: Any, path: Path, height: int, width: int) -> Mask:
    with opened(base64.b64decode(encoded), f"A mask in {path}") as image:
        crop = np.asarray(image.convert("L")) > 0
    return shapes.placed(crop, int(corner[0]), int(corner[1]), height, width)


def write(target: Target, clips: Sequence[Clip]) -> None:
    is_split = any(clip.split == "val" for clip in clips)
    for clip in clips:
        folder = clip.split if is_split else ""
        for frame in clip.frames:
            frame.save_picture(target.root / folder / f"{frame.name}.jpg")
            document: dict[str, Any] = {
                "version": _VERSION,
                "flags": {},
                "shapes": [_mark(instance, target) for instance in frame.instances],
                "imagePath": f"{frame.name}.jpg",
                "imageData": None,
                "imageHeight": clip.height,
                "imageWidth": clip.width,
            }
            target.path(folder, f"{frame.name}.json").write_text(json.dumps(document))


def _mark(instance: Instance, target: Target) -> dict[str, Any]:
    from fewvos.formats.outlines import through_pixels  # loads OpenCV, which reading does not need

    left, top, width, height = instance.box
    is_box = target.shapes == "boxes"
    return {
        "label": target.classes[instance.label - 1],
        "points": [[left, top], [left + width - 1, top + height - 1]] if is_box else through_pixels(instance).tolist(),
        "group_id": instance.track,
        "description": "",
        "shape_type": "rectangle" if is_box else "polygon",
        "flags": {},
        "mask": None,
    }
