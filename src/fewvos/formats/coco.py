"""COCO JSON, and LVIS's variant of it."""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from fewvos.formats import rle, shapes
from fewvos.formats.dataset import IGNORED, Dataset, Entry, Shape
from fewvos.formats.documents import Location, clean_name, reading
from fewvos.formats.writing import Clip, Instance, Target, by_split


def read(location: Location) -> list[Dataset]:
    datasets = []
    for path, document in location.documents():
        if isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys():
            with reading(path):
                datasets.append(dataset_of(document, path, location))
    return datasets


def dataset_of(document: Mapping[str, Any], path: Path, location: Location) -> Dataset:
    names = {str(category["id"]): clean_name(category["name"]) for category in document["categories"]}
    by_image = defaultdict(list)
    for annotation in document["annotations"]:
        by_image[str(annotation["image_id"])].append(annotation)
    # Tools export the pictures that nobody has labelled yet too, so one without annotations proves nothing.
    images = [image for image in document["images"] if str(image["id"]) in by_image]
    return Dataset(
        [_entry(image, by_image[str(image["id"])], names, path, location) for image in images], list(names.values())
    )


def _entry(image: Any, annotations: list[Any], names: Mapping[str, str], path: Path, location: Location) -> Entry:
    file_name = image.get("file_name") or image["coco_url"]
    size = int(image["width"]), int(image["height"])
    speaks_for = None
    if "neg_category_ids" in image:  # LVIS looked for only some classes in each picture
        checked = {*image["neg_category_ids"], *(annotation["category_id"] for annotation in annotations)}
        speaks_for = frozenset(names[str(key)] for key in checked - set(image.get("not_exhaustive_category_ids", ())))
    return Entry(
        PurePosixPath(file_name.replace("\\", "/")).stem,
        path,
        picture=partial(location.picture, path, file_name),
        shapes=lambda: [_shape(annotation, names, size) for annotation in annotations],
        size=lambda: size,
        layered=False,
        speaks_for=speaks_for,
    )


def _shape(annotation: Any, names: Mapping[str, str], size: tuple[int, int]) -> Shape:
    if (name := names.get(str(annotation["category_id"]))) is None:
        raise ValueError(f"the category {annotation['category_id']} of an annotation is not listed")
    box = annotation.get("bbox")
    segmentation = annotation.get("segmentation")
    if segmentation and segmentation != [[]]:
        area = annotation.get("area") or (float(box[2]) * float(box[3]) if box else 0)
        return Shape(name, partial(rle.decode, segmentation), share=float(area) / (size[0] * size[1]))
    if not box:
        return Shape(name)
    left, top, width, height = map(float, box)
    return shapes.box(
        IGNORED if int(annotation.get("iscrowd") or 0) else name, [left, top, left + width, top + height], size
    )


def write(target: Target, clips: Sequence[Clip]) -> None:
    image_ids, annotation_ids = count(1), count(1)
    for split, part in by_split(clips).items():
        parts = [target.file_name] if target.file_name else ["annotations", f"instances_{split}.json"]
        # The annotations wait in a file of their own until the list of images is complete.
        with target.open(*parts) as file, tempfile.TemporaryFile("w+", dir=target.root) as waiting:
            file.write(f'{opening(target.classes)}, "images": [')
            image_comma = annotation_comma = ""
            for clip in part:
                for frame in clip.frames:
                    file_name = (
                        f"{target.pictures_beside}/{frame.name}.jpg" if target.file_name else f"{frame.name}.jpg"
                    )
                    frame.save_picture(target.root / ("" if target.file_name else f"images/{split}") / file_name)
                    image = {"id": next(image_ids), "file_name": file_name, "width": clip.width, "height": clip.height}
                    image |= {"video": clip.name, "frame": frame.index, "seconds": frame.seconds}
                    file.write(f"{image_comma}\n{json.dumps(image)}")
                    image_comma = ","
                    for instance in frame.instances:
                        annotation = {
                            "id": next(annotation_ids),
                            "image_id": image["id"],
                            "category_id": instance.label,
                        }
                        annotation |= geometry(instance, clip, target) | {"iscrowd": 0, "score": instance.score}
                        annotation["attributes"] = {"track_id": instance.track}
                        waiting.write(f"{annotation_comma}\n{json.dumps(annotation)}")
                        annotation_comma = ","
            file.write('\n], "annotations": [')
            waiting.seek(0)
            shutil.copyfileobj(waiting, file)
            file.write("\n]}\n")


def opening(classes: Sequence[str]) -> str:
    """A document's first members, without the closing brace."""
    categories = [{"id": label, "name": name, "supercategory": ""} for label, name in enumerate(classes, start=1)]
    info = {"description": "Model-labelled by fewvos"}
    return json.dumps({"info": info, "licenses": [], "categories": categories}).removesuffix("}")


def geometry(instance: Instance, clip: Clip, target: Target) -> dict[str, Any]:
    left, top, width, height = instance.box
    segmentation: Any = []
    if target.shapes == "masks":
        segmentation = rle.encode(instance.crop, left=left, top=top, size=(clip.height, clip.width))
    elif target.shapes == "polygons":
        from fewvos.formats.outlines import around_pixels  # loads OpenCV, which reading does not need

        segmentation = [around_pixels(instance).ravel().tolist()]
    area = width * height if target.shapes == "boxes" else instance.area
    return {"segmentation": segmentation, "bbox": list(instance.box), "area": area}
