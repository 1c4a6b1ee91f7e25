"""QuPath's GeoJSON: one file for each picture, in its pixels."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fewvos.formats import shapes
from fewvos.formats.dataset import UNNAMED, Dataset, Entry, Shape
from fewvos.formats.documents import Location, clean_name, folder_of
from fewvos.media.images import picture_size


def read(location: Location) -> list[Dataset]:
    entries = []
    for path, document in (*location.documents(".geojson"), *location.documents()):
        features = document.get("features", [document]) if isinstance(document, dict) else document
        is_listed = isinstance(features, list) and (bool(features) or path.suffix.lower() == ".geojson")
        if is_listed and all(isinstance(each, dict) and each.get("type") == "Feature" for each in features):
            name, picture = location.name_of(path), partial(location.picture_for, path, path.stem)
            drawn = partial(_shapes, features, location, path)
            entries.append(Entry(name, path, picture, drawn, layered=False, group=folder_of(name)))
    return [Dataset(entries)] if entries else []


def _shapes(features: list[Any], location: Location, path: Path) -> list[Shape]:
    size = picture_size(location.picture_for(path, path.stem))
    outlines = [(_class_of(feature), _rings(feature["geometry"])) for feature in features]
    points = [np.concatenate(rings) for _, rings in outlines if rings]
    boxes = np.array([[*each.min(axis=0), *-each.max(axis=0)] for each in points]).reshape(-1, 4)

    def encloses_another(rings: list[shapes.Points]) -> bool:
        around = np.concatenate(rings)
        return int((boxes >= [*around.min(axis=0), *-around.max(axis=0)]).all(axis=1).sum()) > 1

    # Region* and Ignore* are not objects, nor is an annotation without a class that was drawn to hold others.
    return [
        shapes.with_holes(name or UNNAMED, rings, size)
        for feature, (name, rings) in zip(features, outlines, strict=True)
        if not name.endswith("*") and not (not name and rings and _is_annotation(feature) and encloses_another(rings))
    ]


def _class_of(feature: Any) -> str:
    """Empty if it has none."""
    given = (feature.get("properties") or {}).get("classification") or ""
    name = (given.get("name") or ": ".join(given.get("names", ()))) if isinstance(given, dict) else given
    return clean_name(name) if name else ""


def _is_annotation(feature: Any) -> bool:
    return (feature.get("properties") or {}).get("objectType", "annotation") == "annotation"


def _rings(geometry: Any) -> list[shapes.Points]:
    match kind := geometry["type"]:
        case "Polygon":
            return [np.array(ring, np.float64)[:, :2] for ring in geometry["coordinates"]]
        case "MultiPolygon":
            return [np.array(ring, np.float64)[:, :2] for part in geometry["coordinates"] for ring in part]
        case "GeometryCollection":
            return [ring for part in geometry["geometries"] for ring in _rings(part)]
        case "Point" | "MultiPoint" | "LineString" | "MultiLineString":
            return []
    raise ValueError(f"{kind!r} is no geometry of GeoJSON's")
