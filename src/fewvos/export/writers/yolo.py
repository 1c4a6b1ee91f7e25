"""YOLO: a text file for each picture, a row for each polygon or box, and the names in a YAML file."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import yaml
from numpy.typing import NDArray

from fewvos.export.clips import Clip, by_split
from fewvos.export.target import Target
from fewvos.export.writers import polygons
from fewvos.records import Instance

_INSIDE = 0.25  # readers round a coordinate or cut off its fraction; a quarter into a pixel, both give that pixel


def write(target: Target, clips: Sequence[Clip]) -> None:
    splits = by_split(clips)
    # Without a `path`, trainers look beside this file. They insist on a validation set.
    settings = {"train": "images/train", "val": "images/val" if "val" in splits else "images/train"}
    with target.open("data.yaml") as file:
        yaml.safe_dump(settings | {"names": dict(enumerate(target.classes))}, file, sort_keys=False, allow_unicode=True)
    for clip in clips:
        for frame in clip.frames(pictures=target.pictures):
            frame.save_picture(target.root / "images" / clip.split / f"{frame.name}.jpg")
            rows = "".join(_row(instance, clip, target) for instance in frame.objects)
            target.path("labels", clip.split, f"{frame.name}.txt").write_text(rows)


def _row(instance: Instance, clip: Clip, target: Target) -> str:
    if target.shapes == "boxes":
        (left, top, _, _), (height, width) = instance.box, instance.box.shape
        shares = (
            (left + width / 2) / clip.width,
            (top + height / 2) / clip.height,
            width / clip.width,
            height / clip.height,
        )
        return f"{instance.label - 1} {' '.join(f'{share:.6f}' for share in shares)}\n"
    outline = polygons.join(polygons.through_pixels(instance))  # a row is an object
    words = _coordinates(clip.width, clip.height)[outline + np.array([0, clip.width])]
    return f"{instance.label - 1}{words.tobytes().decode()}\n"


@lru_cache(maxsize=1)
def _coordinates(width: int, height: int) -> NDArray[np.bytes_]:
    """Each column's share as text, then each row's. All have one length, so that a row is a look-up."""
    return np.array([b" %.6f" % ((pixel + _INSIDE) / side) for side in (width, height) for pixel in range(side)])
