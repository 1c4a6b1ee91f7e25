"""YouTube-VIS JSON: COCO's, with one annotation for each track."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from fewvos.export.clips import Clip, by_split
from fewvos.export.target import Target
from fewvos.export.writers import coco

# Every track lists every frame of its video, with a null where it is absent. So that a file grows with its objects,
# not with frames times tracks, a recording is cut into several videos where either limit is reached.
MAX_VIDEO_FRAMES = 10_000
_MAX_SLOTS_PER_OBJECT = 60  # so many nulls take about four times the room of a small mask
_FREE_SLOTS = 20_000  # a short video is never cut


@dataclass
class _Track:
    label: int = 0
    total_score: float = 0
    places: dict[int, coco.Geometry] = field(default_factory=dict)


@dataclass
class _Video:
    file_names: list[str] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    tracks: dict[int, _Track] = field(default_factory=lambda: defaultdict(_Track))
    objects: int = 0

    @property
    def is_full(self) -> bool:
        length = len(self.indices)
        slots = length * len(self.tracks)
        return length >= MAX_VIDEO_FRAMES or slots > _FREE_SLOTS + _MAX_SLOTS_PER_OBJECT * self.objects


def write(target: Target, clips: Sequence[Clip]) -> None:
    video_ids, track_ids = count(1), count(1)
    for split, part in by_split(clips).items():
        parts = [target.file_name] if target.file_name else [split, "instances.json"]
        with target.open(*parts) as file, tempfile.TemporaryFile("w+", dir=target.root) as videos:
            file.write(f'{coco.opening(target.classes)}, "annotations": [')
            video_comma = track_comma = ""
            for clip in part:
                for video in _videos(clip, target):
                    video_id, length = next(video_ids), len(video.indices)
                    size = {"width": clip.width, "height": clip.height, "length": length}
                    names = {"name": clip.results.name, "file_names": video.file_names, "frames": video.indices}
                    videos.write(f"{video_comma}\n{json.dumps({'id': video_id} | size | names)}")
                    video_comma = ","
                    for number, track in video.tracks.items():
                        fields = {"id": next(track_ids), "video_id": video_id, "category_id": track.label} | size
                        score = round(track.total_score / len(track.places), 4)
                        head = json.dumps(fields | {"iscrowd": 0, "score": score, "attributes": {"track_id": number}})
                        file.write(f"{track_comma}\n{head.removesuffix('}')}, {_series(track, length)}}}")
                        track_comma = ","
            file.write('\n], "videos": [')
            videos.seek(0)
            file.writelines(videos)
            file.write("\n]}\n")


def _videos(clip: Clip, target: Target) -> Iterator[_Video]:
    folder = f"{target.pictures_beside}/{clip.slug}" if target.file_name else clip.slug
    pictures = target.root / ("" if target.file_name else f"{clip.split}/JPEGImages")
    video = _Video()
    for frame in clip.frames(pictures=target.pictures):
        for each, geometry in zip(frame.objects, coco.geometries(frame.objects, clip, target), strict=True):
            track = video.tracks[each.track]
            track.label = each.label
            track.total_score += each.score
            track.places[len(video.indices)] = geometry
        video.objects += len(frame.objects)
        video.indices.append(frame.row.index)
        video.file_names.append(f"{folder}/{frame.stem}.jpg")
        frame.save_picture(pictures / video.file_names[-1])
        if video.is_full:
            yield video
            video = _Video()
    if video.indices:
        yield video


def _series(track: _Track, length: int) -> str:
    def listed(values: Iterable[object]) -> str:
        slots = ["null"] * length
        for place, value in zip(track.places, values, strict=True):
            slots[place] = "null" if value == "[]" else str(value)
        return f"[{','.join(slots)}]"

    segmentations, boxes, areas = map(listed, zip(*track.places.values(), strict=True))
    return f'"segmentations": {segmentations}, "bboxes": {boxes}, "areas": {areas}'
