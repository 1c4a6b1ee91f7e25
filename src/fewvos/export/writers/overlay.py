"""A video with its objects drawn on, and a key to their classes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from fewvos.export.clips import Clip
from fewvos.export.target import Target
from fewvos.media.drawing import draw_key, draw_objects, draw_track_numbers, scaled_down
from fewvos.media.mp4 import playable_scale, write_mp4
from fewvos.records import Frame

_SLOWEST_RATE, _FASTEST_RATE = 1, 240  # frames a second; a source outside these is a time-lapse or a high-speed film
_PLAYBACK_RATE = 10


def write(target: Target, clips: Sequence[Clip]) -> None:
    for clip in clips:
        frames = _frames(clip, target)
        if first := next(frames, None):
            path = target.path(target.file_name or f"{clip.slug}.mp4")
            aspect = clip.results.open_source().metadata.pixel_aspect
            write_mp4(path, chain([first], frames), pixel_aspect=aspect, tagged=True)


def _frames(clip: Clip, target: Target) -> Iterator[Frame]:
    scale, rate = playable_scale(clip.width, clip.height), float(clip.results.manifest.rate)
    in_real_time = _SLOWEST_RATE <= rate <= _FASTEST_RATE
    step = clip.selection.step / rate if in_real_time else 1 / _PLAYBACK_RATE
    for place, frame in enumerate(clip.frames(pictures=True)):
        assert frame.image is not None
        image, objects = scaled_down(frame.image, frame.objects, scale)
        draw_objects(image, objects, len(target.classes))
        draw_track_numbers(image, objects)
        counts = sorted(Counter(each.label for each in objects).items())
        draw_key(image, {label: f"{target.classes[label - 1]}: {count}" for label, count in counts})
        # Frames that were chosen by their scores follow one another, with no still picture for the time between them.
        seconds = frame.row.seconds if in_real_time and not clip.selection.by_score else place * step
        yield Frame(frame.row.index, seconds, image)
