"""A small picture for each event: its best frame, cut to the objects and outlined."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from fewvos.errors import FewvosError
from fewvos.export.clips import Clip
from fewvos.export.report.events import Event
from fewvos.media.drawing import draw_objects, scaled_down
from fewvos.media.video import Video
from fewvos.records import Box

_WIDEST, _NARROWEST = 360, 160  # pixels
_WIDEST_UP_TO = 1000  # events; with more, the thumbnails shrink so that the page grows slowly
_ASPECT = 4 / 3
_CONTEXT = 1.8  # how many times the objects' extent is shown
_QUALITY = 50


def thumbnails(events: Sequence[Event], class_count: int) -> Iterator[tuple[int, bytes]]:
    """Each event's place and WebP file. One whose picture cannot be read has none, and its clip is told why."""
    width = round(max(_WIDEST * min(_WIDEST_UP_TO / max(len(events), 1), 1) ** 0.5, _NARROWEST))
    by_clip: dict[Clip, list[int]] = defaultdict(list)
    for place, event in enumerate(events):
        by_clip[event.best.clip].append(place)
    for clip, places in by_clip.items():
        video = None
        for place in sorted(places, key=lambda place: events[place].best.row.index):
            try:
                video = video or clip.results.open_source()
                yield place, _thumbnail(events[place], video, width, class_count)
            except FewvosError as error:
                clip.thumbnail_error = str(error)
                if video is None:
                    break


def _thumbnail(event: Event, video: Video, width: int, class_count: int) -> bytes:
    observation = event.best
    picture = video.frame_at(observation.row.index).image
    objects = [each for each in observation.clip.objects(observation.row) if each.class_name == event.class_name]
    window = _window([each.box for each in objects], observation.clip.height, observation.clip.width, min_width=width)
    scale = min(width / window.shape[1], width / _ASPECT / window.shape[0], 1)
    small, moved = scaled_down(picture, objects, scale, window)
    draw_objects(small, moved, class_count, tint=False)
    file = io.BytesIO()
    Image.fromarray(small).save(file, "WEBP", quality=_QUALITY, method=2)
    return file.getvalue()


def _window(boxes: Sequence[Box], height: int, width: int, min_width: int) -> Box:
    """The part of the picture that shows all the boxes, with some of their surroundings."""
    if not boxes:
        return Box(0, 0, width, height)
    (left, top), (right, bottom) = np.min(boxes, axis=0)[:2].tolist(), np.max(boxes, axis=0)[2:].tolist()
    wanted = max(_CONTEXT * (right - left), _CONTEXT * (bottom - top) * _ASPECT, min_width)
    across, down = min(round(wanted), width), min(round(wanted / _ASPECT), height)
    x = min(max((left + right - across) // 2, 0), width - across)
    y = min(max((top + bottom - down) // 2, 0), height - down)
    return Box(x, y, x + across, y + down)
