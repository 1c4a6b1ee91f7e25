"""YouTube-VIS JSON: COCO's, with one annotation for each track."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice
from typing import Any

from fewvos.export.writers import coco
from fewvos.export.writers.base import Clip, Labelled, Target, by_split

# Every track lists every frame of its video, so an uncut recording of hours would grow with the square of its length.
MAX_VIDEO_FRAMES = 10_000


@dataclass
class _Track:
    label: int = 0
    scores: list[float] = field(default_factory=list)
    places: dict[int, dict[str, Any]] = field(default_factory=dict)


def write(target: Target, clips: Sequence[Clip]) -> None:
    video_ids, track_ids = count(1), count(1)
    for split, part in by_split(clips).items():
        parts = [target.file_name] if target.file_name else [split, "instances.json"]
        with target.open(*parts) as file, tempfile.TemporaryFile("w+", dir=target.root) as videos:
            file.write(f'{coco.opening(target.classes)}, "annotations": [')
            video_comma = track_comma = ""
            for clip in part:
                for frames in _pieces(clip.frames):
                    video, tracks = _video(next(video_ids), clip, frames, target)
                    videos.write(f"{video_comma}\n{json.dumps(video)}")
                    video_comma = ","
                    for track in tracks:
                        file.write(f"{track_comma}\n{json.dumps(_annotation(next(track_ids), track, video))}")
                        track_comma = ","
            file.write('\n], "videos": [')
            videos.seek(0)
            file.writelines(videos)
            file.write("\n]}\n")


def _pieces(frames: Iterator[Labelled]) -> Iterator[Iterable[Labelled]]:
    for first in frames:
        yield chain([first], islice(frames, MAX_VIDEO_FRAMES - 1))


def _video(
    number: int, clip: Clip, frames: Iterable[Labelled], target: Target
) -> tuple[dict[str, Any], Iterable[_Track]]:
    tracks: dict[int, _Track] = defaultdict(_Track)
    names, indices = [], []
    folder = f"{target.pictures_beside}/{clip.slug}" if target.file_name else clip.slug
    for place, frame in enumerate(frames):
        names.append(f"{folder}/{frame.stem or f'{frame.index:05d}'}.jpg")
        indices.append(frame.index)
        frame.save_picture(target.root / ("" if target.file_name else f"{clip.split}/JPEGImages") / names[-1])
        for instance in frame.instances:
            track = tracks[instance.track]
            track.label = instance.label
            track.scores.append(instance.score)
            track.places[place] = coco.geometry(instance, clip, target)
    video = {"id": number, "name": clip.name, "width": clip.width, "height": clip.height, "length": len(names)}
    return video | {"file_names": names, "frames": indices}, tracks.values()


def _annotation(number: int, track: _Track, video: dict[str, Any]) -> dict[str, Any]:
    def series(key: str) -> list[Any]:
        values = [None] * video["length"]
        for place, geometry in track.places.items():
            values[place] = geometry[key] or None
        return values

    return {
        "id": number,
        "video_id": video["id"],
        "category_id": track.label,
        "width": video["width"],
        "height": video["height"],
        "length": video["length"],
        "iscrowd": 0,
        "score": sum(track.scores) / len(track.scores),
        "segmentations": series("segmentation"),
        "bboxes": series("bbox"),
        "areas": series("area"),
    }
