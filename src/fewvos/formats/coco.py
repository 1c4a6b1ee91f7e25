"""COCO JSON, and LVIS's variant of it."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from fewvos.formats import rle, shapes
from fewvos.formats.dataset import CROWD, IGNORED, Dataset, Entry, Shape
from fewvos.formats.documents import Location, clean_name, folder_of, grouped, reading


def read(location: Location) -> list[Dataset]:
    datasets = []
    for path, document in location.documents():
        if isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys():
            with reading(path):
                datasets.append(dataset_of(document, path, location))
    return datasets


def dataset_of(document: Mapping[str, Any], path: Path, location: Location) -> Dataset:
    names, by_image = category_names(document), annotations_by_image(document)
    images = [(image, by_image.get(id_of(image["id"]), [])) for image in document["images"]]
    # Tools export the pictures that nobody has labelled yet too, so one without annotations proves nothing.
    entries = [_entry(image, annotations, names, path, location) for image, annotations in images if annotations]
    return Dataset(entries, list(names.values()), unlabelled=len(images) - len(entries))


def id_of(value: object) -> str:
    """Spreadsheets and scripts write one id as 1, 1.0 or "1"."""
    return str(value).strip().removesuffix(".0")


def category_names(document: Mapping[str, Any]) -> dict[str, str]:
    return {id_of(category["id"]): clean_name(category["name"]) for category in document["categories"]}


def annotations_by_image(document: Mapping[str, Any]) -> dict[str, list[Any]]:
    return grouped(document["annotations"], lambda annotation: id_of(annotation["image_id"]))


def _entry(image: Any, annotations: list[Any], names: Mapping[str, str], path: Path, location: Location) -> Entry:
    file_name = image.get("file_name") or image["coco_url"]
    size = int(image["width"]), int(image["height"])
    speaks_for = None
    if "neg_category_ids" in image:  # LVIS looked for only some classes in each picture
        checked = {*image["neg_category_ids"], *(annotation["category_id"] for annotation in annotations)}
        speaks_for = frozenset(names[id_of(key)] for key in checked - set(image.get("not_exhaustive_category_ids", ())))
    video, index = image.get("video", image.get("video_id")), image.get("frame", image.get("frame_id"))
    return Entry(
        PurePosixPath(file_name.replace("\\", "/")).stem,
        path,
        picture=partial(location.picture, path, file_name),
        shapes=lambda: [replace(_shape(each, names, size), instance=_instance(each)) for each in annotations],
        size=lambda: size,
        layered=False,
        group=folder_of(file_name) if video is None else str(video),
        index=index if isinstance(index, int) else None,
        speaks_for=speaks_for,
    )


def _shape(annotation: Any, names: Mapping[str, str], size: tuple[int, int]) -> Shape:
    if (name := names.get(id_of(annotation["category_id"]))) is None:
        raise ValueError(f"the category {annotation['category_id']} of an annotation is not listed")
    box = annotation.get("bbox")
    segmentation = annotation.get("segmentation")
    if segmentation and segmentation != [[]]:
        if isinstance(segmentation, dict):
            shape = Shape(name, partial(rle.decode_columns, segmentation))
        else:
            shape = shapes.united(name, rle.rings_of(segmentation), size)
        area = annotation.get("area") or (float(box[2]) * float(box[3]) if box else None)
        return shape if area is None else replace(shape, share=float(area) / (size[0] * size[1]))
    if not box:
        return Shape(name)
    left, top, width, height = map(float, box)
    return shapes.box(
        IGNORED if int(annotation.get("iscrowd") or 0) else name, [left, top, left + width, top + height], size
    )


def _instance(annotation: Any) -> Hashable:
    """Its track, if it has one. CVAT marks every mask as a crowd, and is told by the `attributes` that it adds."""
    attributes = annotation.get("attributes")
    track = attributes.get("track_id") if isinstance(attributes, dict) else None
    track = annotation.get("track_id", annotation.get("instance_id")) if track is None else track
    if track is not None and id_of(track) != "-1":
        return id_of(track)
    return CROWD if int(annotation.get("iscrowd") or 0) and attributes is None else None
