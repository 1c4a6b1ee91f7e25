"""LabelMe: one JSON file for each picture."""

import json
from collections.abc import Sequence
from typing import Any

from fewvos.export.clips import Clip
from fewvos.export.target import Target
from fewvos.export.writers import polygons
from fewvos.records import TrackedObject

_VERSION = "5.5.0"  # of LabelMe, whose files these are modelled on


def write(target: Target, clips: Sequence[Clip]) -> None:
    is_split = any(clip.split == "val" for clip in clips)
    for clip in clips:
        folder = clip.split if is_split else ""
        for frame in clip.frames(pictures=target.pictures):
            frame.save_picture(target.root / folder / f"{frame.name}.jpg")
            document: dict[str, Any] = {
                "version": _VERSION,
                "flags": {},
                "shapes": [shape for each in frame.objects for shape in _shapes(each, target)],
                "imagePath": f"{frame.name}.jpg",
                "imageData": None,
                "imageHeight": clip.height,
                "imageWidth": clip.width,
            }
            target.path(folder, f"{frame.name}.json").write_text(json.dumps(document))


def _shapes(instance: TrackedObject, target: Target) -> list[dict[str, Any]]:
    """One for each of the object's parts; the group makes them one object."""
    if target.shapes == "boxes":
        left, top, right, bottom = instance.box
        kind, outlines = "rectangle", [[[left, top], [right - 1, bottom - 1]]]
    else:
        kind, outlines = "polygon", [ring.tolist() for ring in polygons.through_pixels(instance)]
    label = target.classes[instance.label - 1]
    rest = {"group_id": instance.track, "description": "", "shape_type": kind, "flags": {}, "mask": None}
    return [{"label": label, "points": points} | rest for points in outlines]
