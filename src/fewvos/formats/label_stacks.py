"""Stacks of labels, as napari and Fiji save them: a plane for each frame of a stack or a video."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.mask_pictures import MaskPicture, from_stored_values
from fewvos.formats.shapes import MAX_OBJECTS
from fewvos.media.contrast import RawImage, as_picture
from fewvos.media.masks import label_planes
from fewvos.media.video import open_video
from fewvos.records import Picture

Frames: TypeAlias = Callable[[int], Picture]


@dataclass(frozen=True, eq=False)
class Page:
    """A plane with labels."""

    index: int
    of: int  # the number of planes in its stack
    mask: Callable[[], MaskPicture]
    objects: Callable[[], MaskPicture] | None


def is_stack(path: Path) -> bool:
    return len(list(islice(label_planes(path), 2))) > 1


def labelled_pages(masks: Path, objects: Path | None, named: int) -> tuple[list[Page], int]:
    """The planes that are not empty, and the number of all. People label a few frames, and leave the rest blank."""
    found, count = [], 0
    numbers = label_planes(objects) if objects else repeat(None)
    for count, plane in enumerate(label_planes(masks), start=1):
        numbered = next(numbers, None)
        if objects and numbered is None:
            raise FewvosError(f"{objects} has fewer planes than {masks}. Make them as many.")
        if plane.any():
            its_objects = None if numbered is None else _compressed(from_stored_values(numbered, masks, MAX_OBJECTS))
            found.append((count - 1, _compressed(from_stored_values(plane, masks, named)), its_objects))
    return [Page(index, count, mask, its_objects) for index, mask, its_objects in found], count


def frames_for(image: Path, masks: Path, count: int) -> Frames:
    """The picture for each of the `count` planes of `masks`, as `segment` sees it."""
    video = open_video(image)
    if (frames := video.count_frames()) == count:
        return lambda index: video.frame_at(index).image
    if sum(1 for _ in label_planes(image)) == count:  # ImageJ's header often calls a plain stack's planes channels
        return lambda index: as_picture(RawImage(next(islice(label_planes(image), index, None))[..., None]))
    raise FewvosError(f"{masks} has {count:,} planes, but {image} has {frames:,} frames. Make them as many.")


def _compressed(mask: MaskPicture) -> Callable[[], MaskPicture]:
    """It is kept in memory, since finding a plane again means walking through the file."""
    packed, values = zlib.compress(mask.codes.tobytes(), 1), mask.values
    dtype, shape = mask.codes.dtype.str, mask.codes.shape
    return lambda: MaskPicture(np.frombuffer(zlib.decompress(packed), dtype).reshape(shape), values)
