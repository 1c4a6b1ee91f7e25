"""What larger frames and more classes cost the engine, without decoding and writing."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from tracks import episodes

from fewvos import Example, ExampleSet, Segmenter
from fewvos.records import VOID, Picture

FRAMES, ROUNDS = 41, 5
SIZES = {"480p": (854, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}


def milliseconds(segmenter: Segmenter, frames: list[Picture]) -> float:
    began = time.perf_counter()
    count = sum(1 for _ in segmenter.segment(frames))
    return 1000 * (time.perf_counter() - began) / count


def compare(jobs: dict[str, tuple[Segmenter, list[Picture]]]) -> None:
    """Print median times. The jobs take turns, so that the swings of a shared CPU reach them alike."""
    _warming_up, *rounds = ([milliseconds(*job) for job in jobs.values()] for _ in range(1 + ROUNDS))
    medians = np.median(rounds, 0)
    for name, median in zip(jobs, medians, strict=True):
        print(f"{name}: {median:.1f} ms, {median / medians[0]:.2f} times the first", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--preset", default="balanced")
    options = parser.parse_args()

    single = next(iter(episodes(options.bench, ["stills"], FRAMES)))
    segmenter = Segmenter.fit(single.examples, preset=options.preset)
    compare({name: (segmenter, [cv2.resize(frame, size) for frame in single.frames]) for name, size in SIZES.items()})

    (street,) = episodes(options.bench, ["street"], FRAMES)
    car = street.examples.classes.index("car") + 1
    cars = [Example(e.image, np.where(e.labels == VOID, e.labels, e.labels == car)) for e in street.examples.examples]
    sets = {"One class": ExampleSet(("car",), tuple(cars)), "Eight classes": street.examples}
    compare({name: (Segmenter.fit(examples, preset=options.preset), street.frames) for name, examples in sets.items()})


if __name__ == "__main__":
    main()
