"""Data sets whose masks are written in one JSON file: COCO for photographs, and YouTube-VIS for videos."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import rle
from fewvos.formats.documents import Location, clean_name, reading
from fewvos.papers.datasets.clips import (
    Collection,
    LabelledClip,
    differs,
    first_existing,
    frames_by_class,
    require_files,
)
from fewvos.records import Labels

YOUTUBE_VIS_FILES = ("train/train.json", "train.json", "train/instances.json")
YOUTUBE_VIS_VIDEOS, FOLDS = 2238, 4


@dataclass(frozen=True)
class Annotation:
    name: str
    segmentation: Any  # polygons or either RLE
    area: float = 0


class CocoClip(LabelledClip):
    def __init__(self, name: str, pictures: Sequence[Path], shape: tuple[int, int], origin: Path) -> None:
        super().__init__(name, pictures)
        self.shape, self.origin = shape, origin
        self.annotations: list[list[Annotation]] = [[] for _ in pictures]
        self.min_pixels = 0

    @cached_property
    def shown(self) -> Mapping[str, Sequence[int]]:
        areas: list[Counter[str]] = [Counter() for _ in self.annotations]
        for area, annotations in zip(areas, self.annotations, strict=True):
            for annotation in annotations:
                area[annotation.name] += round(annotation.area)
        return frames_by_class([name for name in area if area[name] >= self.min_pixels] for area in areas)

    @property
    def files(self) -> Iterable[Path]:
        return [self.origin, *self.pictures]

    def labels(self, frame: int, classes: Sequence[str]) -> Labels:
        labels = np.zeros(self.shape, np.uint8)
        with reading(self.origin):
            for annotation in sorted(
                self.annotations[frame], key=lambda annotation: -annotation.area
            ):  # small ones on top
                if annotation.name in classes:
                    labels[rle.decode(annotation.segmentation, *self.shape)] = classes.index(annotation.name) + 1
        return labels


def read_coco(path: Path, document: Any, min_pixels: int) -> Collection:
    location = Location(path)
    with reading(path):
        names, clips = _categories(document), {}
        for image in document["images"]:
            picture = location.picture(path, image["file_name"])
            clips[_key(image["id"])] = clip = CocoClip(image["file_name"], [picture], _shape(image), path)
            clip.min_pixels = min_pixels
        for annotation in document["annotations"]:
            if segmentation := annotation.get("segmentation"):
                clip = clips[_key(annotation["image_id"])]
                area = float(annotation.get("area") or 0) or rle.decode(segmentation, *clip.shape).sum()
                clip.annotations[0].append(Annotation(names[_key(annotation["category_id"])], segmentation, area))
    return Collection("coco", tuple(dict.fromkeys(names.values())), _distinct(clips.values(), path))


def read_youtube_vis(path: Path, document: Any) -> Collection:
    """Only the training set has public masks, so the papers use it alone. Fold n tests the ids n, n + 4, ..."""
    frames = first_existing("the videos' frames", path.parent / "JPEGImages", path.parent / "train" / "JPEGImages")
    with reading(path):
        names, clips = _categories(document), {}
        for video in sorted(document["videos"], key=lambda video: int(video["id"])):
            files = [PurePosixPath(name.replace("\\", "/")) for name in video["file_names"]]
            if any(file.is_absolute() or ".." in file.parts for file in files):
                raise ValueError(f"video {video['id']} names a frame outside {frames}")
            name = f"{video['id']} {files[0].parent}"
            clips[_key(video["id"])] = CocoClip(name, [frames / file for file in files], _shape(video), path)
        for track in document["annotations"]:
            name = names[_key(track["category_id"])]
            for annotations, found in zip(
                clips[_key(track["video_id"])].annotations, track["segmentations"], strict=True
            ):
                if found:
                    annotations.append(Annotation(name, _compact(found)))
        folds = tuple(tuple(names[key] for key in names if (int(key) - 1) % FOLDS == fold) for fold in range(FOLDS))
    require_files((file for clip in clips.values() for file in clip.pictures), "YouTube-VIS's training frames")
    notes = differs("videos", len(clips), YOUTUBE_VIS_VIDEOS)
    return Collection("youtube-vis", tuple(names.values()), _distinct(clips.values(), path), folds, notes)


def _categories(document: Any) -> dict[str, str]:
    return {_key(category["id"]): clean_name(category["name"]) for category in document["categories"]}


def _key(identifier: object) -> str:
    """Tools write the same id as 1, 1.0 or "1"."""
    return str(identifier).removesuffix(".0")


def _shape(entry: Mapping[str, Any]) -> tuple[int, int]:
    return int(entry["height"]), int(entry["width"])


def _compact(segmentation: Any) -> Any:
    """YouTube-VIS lists its runs as plain numbers, which as Python objects take gigabytes in every worker."""
    if isinstance(segmentation, dict) and isinstance(segmentation["counts"], list):
        return segmentation | {"counts": np.array(segmentation["counts"], np.int32)}
    return segmentation


def _distinct(clips: Iterable[CocoClip], path: Path) -> list[LabelledClip]:
    found: dict[str, list[LabelledClip]] = defaultdict(list)
    for clip in clips:
        found[clip.name].append(clip)
    if repeated := [name for name in found if len(found[name]) > 1]:
        raise FewvosError(f"{path} lists {repeated[0]} twice, so it could be its own example. List it once.")
    return [same[0] for same in found.values()]
