"""YouTube-VIS JSON: COCO's, with one annotation for each track."""

from itertools import zip_longest
from pathlib import PurePosixPath
from typing import Any

from fewvos.formats import coco
from fewvos.formats.dataset import Dataset
from fewvos.formats.documents import Location, reading


def read(location: Location) -> list[Dataset]:
    datasets = []
    for path, document in location.documents():
        if isinstance(document, dict) and {"videos", "annotations", "categories"} <= document.keys():
            with reading(path):
                datasets.append(coco.dataset_of(as_coco(document), path, location))
    return datasets


def as_coco(document: Any) -> dict[str, Any]:
    """An image's id is its video's id and its place in that video."""
    images = (
        {
            "id": (coco.id_of(video["id"]), place),
            "file_name": name,
            "width": video["width"],
            "height": video["height"],
            "video": video.get("name") or PurePosixPath(name).parent.name or video["id"],
            "frame": video["frames"][place] if isinstance(video.get("frames"), list) else None,
        }
        for video in document["videos"]
        for place, name in enumerate(video["file_names"])
    )
    annotations = (
        {
            "image_id": (coco.id_of(track["video_id"]), place),
            "category_id": track["category_id"],
            "segmentation": shape,
            "bbox": box,
            "track_id": number,
        }
        for number, track in enumerate(document["annotations"] or ())
        for place, (shape, box) in enumerate(zip_longest(track["segmentations"], track.get("bboxes") or ()))
        if shape or box
    )
    return {"images": images, "annotations": annotations, "categories": document["categories"]}
