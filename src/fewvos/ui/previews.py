"""The JPEGs that the page shows: pictures at the screen's size, thumbnails with masks, and the timeline's filmstrip."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats.spans import to_pixels
from fewvos.media.drawing import class_colour, overlay
from fewvos.media.images import read_picture
from fewvos.media.resizing import resized, resized_mask, scaled_shape
from fewvos.media.video import open_video
from fewvos.records import MAX_CLASSES, VOID, Picture
from fewvos.ui.catalog import VideoEntry
from fewvos.ui.drawing import DrawnObject

THUMBNAIL_SIDE = 192
_JPEG_QUALITY = 88


def colour_of(class_id: int) -> tuple[int, int, int]:
    """Colours follow ids rather than labels, so a class keeps its colour when another is removed."""
    return class_colour(_palette_index(class_id))


def _palette_index(class_id: int) -> int:
    return (class_id - 1) % MAX_CLASSES + 1


def downscale(picture: Picture, max_side: int) -> Picture:
    if (scale := max_side / max(picture.shape[:2])) >= 1:
        return picture
    return resized(picture, *scaled_shape(picture.shape, scale))


def encode_jpeg(picture: Picture, max_side: int = THUMBNAIL_SIDE) -> bytes:
    bgr = cv2.cvtColor(downscale(picture, max_side), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def encode_overlay(
    picture: Picture, objects: Iterable[DrawnObject], mask_size: tuple[int, int], max_side: int = THUMBNAIL_SIDE
) -> bytes:
    """A JPEG with members in their classes' colours, and look-alikes and void pixels in grey."""
    small, labels = downscale(picture, max_side), np.zeros(mask_size, np.uint8)
    for each in sorted(objects, key=lambda each: each.kind == "member"):
        labels.ravel()[to_pixels(each.spans)] = _palette_index(each.class_id) if each.kind == "member" else VOID
    return encode_jpeg(overlay(small, resized_mask(labels, *small.shape[:2])), max_side)


@lru_cache(maxsize=64)
def file_thumbnail(file: Path, version: str) -> Picture:
    """Cached, since an example's thumbnail is requested after every stroke. `version` is only part of the key."""
    return downscale(read_picture(file), THUMBNAIL_SIDE)


@lru_cache(maxsize=256)
def frame_thumbnail(video: VideoEntry, index: int) -> Picture:
    """Opens its own decoder, so that the one used for playback keeps its position."""
    return downscale(open_video(video.source.path).frame_at(index).image, THUMBNAIL_SIDE)


@lru_cache(maxsize=64)
def filmstrip(video: VideoEntry, stills: int) -> bytes:
    """A JPEG of thumbnails side by side, one from the middle of each part of the video. Damaged parts stay black."""
    source = open_video(video.source.path)
    black = np.zeros_like(frame_thumbnail(video, 0))
    strip, seek_points, part_length = [black] * stills, source.seek_points(), video.frames / stills
    with suppress(FewvosError):
        for still in range(stills):
            middle = int((still + 0.5) * part_length)
            nearest = min(seek_points, key=lambda index: abs(index - middle), default=middle)
            image = source.frame_at(nearest if abs(nearest - middle) < part_length / 4 else middle).image
            strip[still] = resized(image, *black.shape[:2])
    return encode_jpeg(np.hstack(strip), stills * THUMBNAIL_SIDE)
