"""How often one click inside a car or a person outlines the whole of it, which is a J over 0.75.

It clicks on the main object of seven videos, and on cars and people in COCO photographs, which are often crowded.

    python -m benchmarks ui clicks ../shared/bench [--clicks 4] [--photographs 20]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from pycocotools.coco import COCO

from fewvos.annotate.outlining import Outliner
from fewvos.media.images import read_picture
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.metrics import region_similarity
from fewvos.records import Mask, Picture

VIDEOS = "car-shadow", "drift-chicane", "drift-straight", "hike", "parkour", "rollerblade", "tennis"
FRAMES = 12, 30
MIN_AREA = 48**2  # pixels, of an object in a photograph
WHOLE = 0.75
MIN_DEPTH = 0.35  # of the object's greatest distance from its edge: people do not click on a rim


def in_videos(bench: Path) -> Iterator[tuple[Picture, Mask]]:
    for name in VIDEOS:
        video = open_video(bench / "videos" / f"{name}.mp4")
        for index in FRAMES:
            yield video.frame_at(index).image, read_labels(bench / "truth" / name / f"{index:05d}.png") == 1


def in_photographs(bench: Path, count: int, generator: np.random.Generator) -> Iterator[tuple[Picture, Mask]]:
    coco = COCO(bench / "coco" / "instances.json")
    for name in ("car", "person"):
        ids = coco.getAnnIds(catIds=coco.getCatIds([name]), areaRng=[MIN_AREA, np.inf], iscrowd=False)
        for annotation in coco.loadAnns(generator.permutation(ids)[: count // 2].tolist()):
            file = bench / "coco" / "images" / coco.imgs[annotation["image_id"]]["file_name"]
            yield read_picture(file), coco.annToMask(annotation) > 0


def measure(title: str, objects: Iterator[tuple[Picture, Mask]], clicks: int) -> None:
    outliner, generator, first, best = Outliner(), np.random.default_rng(1), [], []
    for key, (picture, truth) in enumerate(objects):
        depth = cv2.distanceTransform(np.pad(truth, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        for y, x in generator.choice(np.argwhere(depth >= MIN_DEPTH * depth.max()), clicks).tolist():
            point = [(x + 0.5, y + 0.5, True)]
            _, candidates = outliner.outline(key, picture.copy, point)
            masks = (outliner.outline(key, picture.copy, point, choices=[choice])[0] for choice in range(candidates))
            scores = [region_similarity(mask, truth) for mask in masks]
            first.append(scores[0])
            best.append(max(scores))
    whole, with_w = (sum(score > WHOLE for score in scores) for scores in (first, best))
    print(f"{title}: whole in {whole} of {len(first)} clicks (mean J {100 * np.mean(first):.0f}); {with_w} with W.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--clicks", type=int, default=4, help="on each object")
    parser.add_argument("--photographs", type=int, default=20)
    given = parser.parse_args()
    measure("Videos", in_videos(given.bench), given.clicks)
    measure("Photographs", in_photographs(given.bench, given.photographs, np.random.default_rng(0)), given.clicks)


if __name__ == "__main__":
    main()
