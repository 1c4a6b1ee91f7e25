"""LabelMe: one JSON file for each picture."""

import json
from collections.abc import Sequence
from typing import Any

from fewvos.export.writers.base import Clip, Instance, Target

_VERSION = "5.5.0"  # of LabelMe, whose files these are modelled on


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
    from fewvos.export.writers.polygons import through_pixels  # loads OpenCV, which reading does not need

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
