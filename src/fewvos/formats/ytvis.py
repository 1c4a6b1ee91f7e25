"""YouTube-VIS JSON: COCO's, with one annotation for each track."""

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
                datasets.append(coco.dataset_of(_as_coco(document), path, location))
    return datasets


def _as_coco(document: Any) -> dict[str, Any]:
    images = (
        {
            "id": (video["id"], place),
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
            "image_id": (track["video_id"], place),
            "category_id": track["category_id"],
            "segmentation": shape,
            "bbox": box,
            "track_id": number,
        }
        for number, track in enumerate(document["annotations"] or ())
        for place, (shape, box) in enumerate(zip(track["segmentations"], track["bboxes"], strict=True))
        if shape or box
    )
    return {"images": images, "annotations": annotations, "categories": document["categories"]}
