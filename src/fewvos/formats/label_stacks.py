"""Annotations on the frames of a stack or a video, as napari and Fiji save them: planes of labels, or shapes."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.dataset import Entry, Shape
from fewvos.formats.documents import Location, folder_of
from fewvos.formats.mask_pictures import MaskPicture, from_stored_values
from fewvos.media.contrast import RawImage, as_picture
from fewvos.media.images import count_pages
from fewvos.media.masks import label_planes
from fewvos.media.video import open_video
from fewvos.records import MAX_OBJECTS, Picture

FrameReader: TypeAlias = Callable[[int], Picture]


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


def frames_for(image: Path, masks: Path, count: int) -> FrameReader:
    """The picture for each of the `count` planes of `masks`, as `segment` sees it."""
    video = open_video(image)
    if (frames := video.count_frames()) == count:
        return lambda index: video.frame_at(index).image
    if sum(1 for _ in label_planes(image)) == count:  # ImageJ's header often calls a plain stack's planes channels
        return lambda index: as_picture(RawImage(next(islice(label_planes(image), index, None))[..., None]))
    raise FewvosError(f"{masks} has {count:,} planes, but {image} has {frames:,} frames. Make them as many.")


def shape_entries(
    picture: Path, origin: Path, shapes: Mapping[int, Sequence[Shape]], location: Location
) -> Iterator[Entry]:
    """An entry for each frame that has shapes. A single picture takes them all."""
    name = location.name_of(picture) if picture.is_relative_to(location.root) else picture.stem
    if count_pages(picture) == 1:
        drawn = list(chain.from_iterable(shapes.values()))
        yield Entry(name, origin, lambda: picture, drawn.copy, layered=False, group=folder_of(name))
        return
    for index in sorted(shapes):
        frame = partial(location.frame, picture, index)
        yield Entry(
            f"{name}/{index:05d}", origin, frame, list(shapes[index]).copy, layered=False, group=name, index=index
        )


def _compressed(mask: MaskPicture) -> Callable[[], MaskPicture]:
    """It is kept in memory, since finding a plane again means walking through the file."""
    packed, values = zlib.compress(mask.codes.tobytes(), 1), mask.values
    dtype, shape = mask.codes.dtype.str, mask.codes.shape
    return lambda: MaskPicture(np.frombuffer(zlib.decompress(packed), dtype).reshape(shape), values)
