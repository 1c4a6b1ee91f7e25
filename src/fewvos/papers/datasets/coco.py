"""Data sets whose masks are written in one JSON file: COCO for photographs, and YouTube-VIS for videos."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import rle
from fewvos.formats.coco import annotations_by_image, category_names, id_of
from fewvos.formats.documents import Location, grouped, reading
from fewvos.formats.ytvis import as_coco
from fewvos.papers.datasets.clips import (
    ClipDataset,
    LabelledClip,
    first_existing,
    frames_by_class,
    require_files,
    size_note,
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
    def class_frames(self) -> Mapping[str, Sequence[int]]:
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
            for annotation in sorted(self.annotations[frame], key=lambda each: -each.area):  # small ones on top
                if annotation.name in classes:
                    labels[rle.decode(annotation.segmentation, *self.shape)] = classes.index(annotation.name) + 1
        return labels


def read_coco(path: Path, document: Any, min_pixels: int) -> ClipDataset:
    location, clips = Location(path), []
    with reading(path):
        names, by_image = category_names(document), annotations_by_image(document)
        for image in document["images"]:
            clip = CocoClip(image["file_name"], [location.picture(path, image["file_name"])], _shape(image), path)
            clip.min_pixels = min_pixels
            for annotation in by_image.get(id_of(image["id"]), ()):
                if segmentation := annotation.get("segmentation"):
                    area = float(annotation.get("area") or 0) or rle.decode(segmentation, *clip.shape).sum()
                    clip.annotations[0].append(Annotation(names[id_of(annotation["category_id"])], segmentation, area))
            clips.append(clip)
    return ClipDataset("coco", tuple(dict.fromkeys(names.values())), _distinct(clips, path))


def read_youtube_vis(path: Path, document: Any) -> ClipDataset:
    """Only the training set has public masks, so the papers use it alone. Fold n tests the ids n, n + 4, ..."""
    frames = first_existing("the videos' frames", path.parent / "JPEGImages", path.parent / "train" / "JPEGImages")
    with reading(path):
        flat = as_coco(document)
        names, clips = category_names(flat), {}
        for video, images in grouped(flat["images"], lambda image: image["id"][0]).items():
            files = [PurePosixPath(image["file_name"].replace("\\", "/")) for image in images]
            if any(file.is_absolute() or ".." in file.parts for file in files):
                raise ValueError(f"video {video} names a frame outside {frames}")
            clips[video] = CocoClip(f"{video} {files[0].parent}", [frames / f for f in files], _shape(images[0]), path)
        for annotation in flat["annotations"]:
            if segmentation := annotation["segmentation"]:
                (video, frame), name = annotation["image_id"], names[id_of(annotation["category_id"])]
                clips[video].annotations[frame].append(Annotation(name, _compact(segmentation)))
        folds = tuple(tuple(names[key] for key in names if (int(key) - 1) % FOLDS == fold) for fold in range(FOLDS))
        ordered = _distinct([clips[video] for video in sorted(clips, key=int)], path)
    require_files((file for clip in ordered for file in clip.pictures), "YouTube-VIS's training frames")
    notes = size_note("videos", len(clips), YOUTUBE_VIS_VIDEOS)
    return ClipDataset("youtube-vis", tuple(names.values()), ordered, folds, notes)


def _shape(entry: Mapping[str, Any]) -> tuple[int, int]:
    return int(entry["height"]), int(entry["width"])


def _compact(segmentation: Any) -> Any:
    """YouTube-VIS lists its runs as plain numbers, which as Python objects take gigabytes in every worker."""
    if isinstance(segmentation, dict) and isinstance(segmentation["counts"], list):
        return segmentation | {"counts": np.array(segmentation["counts"], np.int32)}
    return segmentation


def _distinct(clips: Sequence[CocoClip], path: Path) -> Sequence[CocoClip]:
    if repeated := [name for name, count in Counter(clip.name for clip in clips).items() if count > 1]:
        raise FewvosError(f"{path} lists {repeated[0]} twice, so it could be its own example. List it once.")
    return clips
