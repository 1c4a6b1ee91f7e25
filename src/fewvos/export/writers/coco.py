"""COCO JSON, and LVIS's variant of it."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from itertools import count
from typing import Any

from fewvos.export.writers import rle
from fewvos.export.writers.base import Clip, Instance, Target, by_split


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
        from fewvos.export.writers.polygons import around_pixels  # loads OpenCV, which reading does not need

        segmentation = [around_pixels(instance).ravel().tolist()]
    area = width * height if target.shapes == "boxes" else instance.area
    return {"segmentation": segmentation, "bbox": list(instance.box), "area": area}
