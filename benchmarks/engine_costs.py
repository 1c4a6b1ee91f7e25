"""What larger frames and more classes cost the engine, without decoding and writing."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from tracks import episodes

from fewvos import Example, ExampleSet, Segmenter
from fewvos.records import VOID, Picture

FRAMES = 41
SIZES = {"480p": (854, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}


def milliseconds(segmenter: Segmenter, frames: list[Picture]) -> float:
    """A frame, in the quicker of two runs."""
    runs = []
    for _ in range(2):
        began = time.perf_counter()
        count = sum(1 for _ in segmenter.segment(frames))
        runs.append(1000 * (time.perf_counter() - began) / count)
    return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--preset", default="balanced")
    options = parser.parse_args()

    single = next(iter(episodes(options.bench, ["stills"], FRAMES)))
    segmenter = Segmenter.fit(single.examples, preset=options.preset)
    for name, size in SIZES.items():
        print(f"{name}: {milliseconds(segmenter, [cv2.resize(frame, size) for frame in single.frames]):.1f} ms")

    (street,) = episodes(options.bench, ["street"], FRAMES)
    car = street.examples.classes.index("car") + 1
    cars = [Example(e.image, np.where(e.labels == VOID, e.labels, e.labels == car)) for e in street.examples.examples]
    for examples in (ExampleSet(("car",), tuple(cars)), street.examples):
        cost = milliseconds(Segmenter.fit(examples, preset=options.preset), street.frames)
        print(f"{len(examples.classes)} classes: {cost:.1f} ms")


if __name__ == "__main__":
    main()
