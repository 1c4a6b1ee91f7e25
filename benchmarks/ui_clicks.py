"""How often one click inside a car or a person outlines the whole of it, which is a J over 0.75.

python benchmarks/ui_clicks.py ../shared/bench [--frames 12,30] [--clicks 4]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from fewvos.annotate.outlining import Outliner
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.metrics import region_similarity

VIDEOS = "car-shadow", "drift-chicane", "drift-straight", "hike", "parkour", "rollerblade", "tennis"
WHOLE = 0.75
DEPTH = 0.35  # of the object's greatest distance from its edge: people do not click on a rim


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--frames", default="12,30")
    parser.add_argument("--clicks", type=int, default=4, help="in each frame")
    given = parser.parse_args()
    outliner, generator, scores = Outliner(), np.random.default_rng(1), []
    for name in VIDEOS:
        video = open_video(given.bench / "videos" / f"{name}.mp4")
        for index in map(int, given.frames.split(",")):
            picture = video.frame_at(index).image
            truth = read_labels(given.bench / "truth" / name / f"{index:05d}.png") == 1
            depth = cv2.distanceTransform(np.pad(truth, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
            for y, x in generator.choice(np.argwhere(depth >= DEPTH * depth.max()), given.clicks).tolist():
                mask, _ = outliner.outline((name, index), picture.copy, [(x + 0.5, y + 0.5, True)])
                scores.append(region_similarity(mask, truth))
    whole = sum(score > WHOLE for score in scores)
    print(f"The whole object in {whole} of {len(scores)} clicks; mean J {100 * np.mean(scores):.0f}.")


if __name__ == "__main__":
    main()
