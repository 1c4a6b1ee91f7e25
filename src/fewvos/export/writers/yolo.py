"""YOLO: a text file for each picture, a row for each polygon or box, and the names in a YAML file."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fewvos.export.writers.base import Clip, Instance, Target, by_split

_INSIDE = 0.25  # readers round a coordinate or cut off its fraction; a quarter into a pixel, both give that pixel


def write(target: Target, clips: Sequence[Clip]) -> None:
    import yaml

    splits = by_split(clips)
    # Without a `path`, trainers look beside this file. They insist on a validation set.
    settings = {"train": "images/train", "val": "images/val" if "val" in splits else "images/train"}
    with target.open("data.yaml") as file:
        yaml.safe_dump(settings | {"names": dict(enumerate(target.classes))}, file, sort_keys=False, allow_unicode=True)
    for clip in clips:
        for frame in clip.frames:
            frame.save_picture(target.root / "images" / clip.split / f"{frame.name}.jpg")
            rows = "".join(_row(instance, clip, target) for instance in frame.instances)
            target.path("labels", clip.split, f"{frame.name}.txt").write_text(rows)


def _row(instance: Instance, clip: Clip, target: Target) -> str:
    from fewvos.export.writers.polygons import through_pixels  # loads OpenCV, which reading does not need

    left, top, width, height = instance.box
    if target.shapes == "boxes":
        shares = (
            (left + width / 2) / clip.width,
            (top + height / 2) / clip.height,
            width / clip.width,
            height / clip.height,
        )
        return f"{instance.label - 1} {' '.join(f'{share:.6f}' for share in shares)}\n"
    words = _coordinates(clip.width, clip.height)[through_pixels(instance) + np.array([0, clip.width])]
    return f"{instance.label - 1}{words.tobytes().decode()}\n"


@lru_cache(maxsize=1)
def _coordinates(width: int, height: int) -> NDArray[np.bytes_]:
    """Each column's share as text, then each row's. All have one length, so that a row is a look-up."""
    return np.array([b" %.6f" % ((pixel + _INSIDE) / side) for side in (width, height) for pixel in range(side)])
