"""What the engine costs in passes, through the library: fits, photographs, the specialist, sizes and many objects."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.yardstick import pass_seconds
from fewvos import Example, ExampleSet, Segmenter
from fewvos.media.images import read_picture
from fewvos.media.video import open_video
from fewvos.records import Picture

SIZES = {"480p": (854, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}


def discs(count: int, shift: int) -> Example:
    """Bright discs that drift over a grainy ground."""
    objects = np.zeros((480, 480), np.uint16)
    for number in range(count):
        cv2.circle(objects, (40 + 70 * (number % 6) + shift, 60 + 80 * (number // 6)), 18, number + 1, -1)
    grain = cv2.blur(np.random.default_rng(0).integers(0, 120, objects.shape, np.uint8), (3, 3))
    return Example(np.dstack([grain + np.uint8(objects > 0) * 120] * 3), np.uint8(objects > 0), objects=objects)


def main(bench: Path, field: Path, preset: str) -> None:
    unit = pass_seconds()

    def timed(name: str, job: Callable[[], Segmenter], count: int = 1) -> Segmenter:
        began = time.perf_counter()
        result = job()
        print(f"{name}: {(time.perf_counter() - began) / unit / count:.2f} passes", flush=True)
        return result

    def fit(name: str, examples: Path | ExampleSet) -> Segmenter:
        return timed(f"fit, {name}", lambda: Segmenter.fit(examples, preset=preset))

    def segment(name: str, segmenter: Segmenter, frames: Sequence[Picture]) -> None:
        timed(f"a frame, {name}", lambda: list(segmenter.segment(frames)), len(frames))

    def decoded(path: Path) -> list[Picture]:
        return [frame.image for frame in open_video(path).frames()]

    Segmenter.fit(bench / "examples/dog-one", preset=preset)  # loads the networks
    people = fit("5 everyday photographs", bench / "examples/person-stills")
    for name, size in SIZES.items():
        segment(name, people, [cv2.resize(frame, size) for frame in decoded(bench / "videos/rollerblade.mp4")])
    photographs = [read_picture(path) for path in sorted((bench / "coco/images").iterdir())[:32]]
    segment("separate photographs", people, photographs)
    robot = fit("5 examples", field / "examples/robot-5")
    segment("the specialist", robot, decoded(next(field.glob("videos/robot-tracked*"))))
    fit("25 examples", field / "examples/robot-25")
    counter = fit("1 example", ExampleSet(("disc",), (discs(12, 0),)))
    for count in (1, 30):
        segment(f"{count} objects", counter, [discs(count, shift).image for shift in range(32)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("field", type=Path)
    parser.add_argument("--preset", default="balanced")
    main(**vars(parser.parse_args()))
