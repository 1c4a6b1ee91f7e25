"""COCO JSON."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

from fewvos.export.clips import Clip, by_split
from fewvos.export.target import Target
from fewvos.export.writers import polygons
from fewvos.records import Instance


class Geometry(NamedTuple):
    """One object's, with the lists as JSON text."""

    segmentation: str
    bbox: str
    area: int


def write(target: Target, clips: Sequence[Clip]) -> None:
    image_ids, annotation_ids = count(1), count(1)
    for split, part in by_split(clips).items():
        parts = [target.file_name] if target.file_name else ["annotations", f"instances_{split}.json"]
        prefix, pictures = (f"{target.pictures_beside}/", "") if target.file_name else ("", f"images/{split}")
        # The annotations wait in a file of their own until the list of images is complete.
        with target.open(*parts) as file, tempfile.TemporaryFile("w+", dir=target.root) as waiting:
            file.write(f'{opening(target.classes)}, "images": [')
            image_comma = annotation_comma = ""
            for clip in part:
                for frame in clip.frames(pictures=target.pictures):
                    image: dict[str, Any] = {
                        "id": next(image_ids),
                        "file_name": f"{prefix}{frame.name}.jpg",
                        "width": clip.width,
                        "height": clip.height,
                        "video": clip.results.name,
                        "frame": frame.row.index,
                        "seconds": clip.units.seconds(frame.row),
                    }
                    frame.save_picture(target.root / pictures / image["file_name"])
                    file.write(f"{image_comma}\n{json.dumps(image)}")
                    image_comma = ","
                    for each, shape in zip(frame.objects, geometries(frame.objects, clip, target), strict=True):
                        waiting.write(
                            f'{annotation_comma}\n{{"id": {next(annotation_ids)}, "image_id": {image["id"]}, '
                            f'"category_id": {each.label}, "segmentation": {shape.segmentation}, '
                            f'"bbox": {shape.bbox}, "area": {shape.area}, "iscrowd": 0, '
                            f'"score": {each.score:.4f}, "attributes": {{"track_id": {each.track}}}}}'
                        )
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


def geometries(objects: Sequence[Instance], clip: Clip, target: Target) -> list[Geometry]:
    if target.shapes == "boxes":
        return [Geometry("[]", _bbox(each), each.box.area) for each in objects]
    if target.shapes == "polygons":
        shapes = [str([ring.ravel().tolist() for ring in polygons.around_pixels(each)]) for each in objects]
    else:
        size = [clip.height, clip.width]
        shapes = [
            f'{{"size": {size}, "counts": {json.dumps(counts)}}}' for counts in _compressed_counts(objects, *size)
        ]
    return [Geometry(shape, _bbox(each), each.area) for each, shape in zip(objects, shapes, strict=True)]


def _bbox(instance: Instance) -> str:
    left, top, right, bottom = instance.box
    return f"[{left}, {top}, {right - left}, {bottom - top}]"


def _compressed_counts(objects: Sequence[Instance], height: int, width: int) -> list[str]:
    """COCO's compressed counts for each object of a picture."""
    runs = [{"counts": _column_runs(each, height, width), "size": [height, width]} for each in objects]
    return [packed["counts"].decode() for packed in coco_mask.frPyObjects(runs, height, width)] if runs else []


def _column_runs(instance: Instance, height: int, width: int) -> list[int]:
    """Down the columns of the whole picture, zeros first, without drawing it."""
    box, (down, across) = instance.box, instance.box.shape
    padded = np.zeros(across * (down + 1) + 1, bool)  # a zero before each column, and one after the last
    padded[1:].reshape(across, down + 1)[:, :down] = instance.box_mask.T
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    edges += edges // (down + 1) * (height - down - 1)
    if down == height:  # a run may go on from the foot of one column to the head of the next
        edges, times = np.unique(edges, return_counts=True)
        edges = edges[times == 1]
    origin = box.left * height + box.top
    rest = height * width - origin - int(edges[-1])
    runs = [origin + int(edges[0]), *(edges[1:] - edges[:-1]).tolist()]
    return [*runs, rest] if rest else runs
