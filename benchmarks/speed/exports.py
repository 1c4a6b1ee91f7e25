"""Frames for each CPU second of each export at 480p, on real masks.

python -m benchmarks speed exports ../shared/bench
"""

import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from fewvos.export import FORMATS, export
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.records import VOID, Estimate, Frame
from fewvos.results.manifest import Manifest
from fewvos.results.presence import thresholded
from fewvos.results.rows import pack
from fewvos.results.writer import ResultsWriter

CASES = {"One class": ["libby", "parkour", "tennis", "scooter-gray"], "Eight classes": ["street"]}
SIZE = (854, 480)


def store_truth(bench: Path, name: str, folder: Path) -> None:
    """The ground truth, as if a run had found it."""
    video = open_video(bench / "videos" / f"{name}.mp4")
    masks = [read_labels(path) for path in sorted((bench / "truth" / name).glob("*.png"))]
    masks = [np.where(mask == VOID, 0, mask) for mask in masks]
    classes = tuple(f"class {label}" for label in range(1, max(mask.max() for mask in masks) + 1))
    manifest = Manifest(video.path.absolute(), video.identity, *SIZE, Fraction(video.rate), classes, "truth", 0.5)
    with ResultsWriter(folder / name, manifest) as writer:
        for index, mask in enumerate(masks):
            labels = cv2.resize(mask, SIZE, interpolation=cv2.INTER_NEAREST)
            frame = Frame(index, float(index / video.rate), labels)
            writer.add(pack(thresholded(frame, Estimate(labels, (0.9,) * len(classes)), classes, 0.5)))
        writer.finish()


def frames_a_second(results: Path, name: str, pictures: bool) -> str:
    rates = []
    for _ in range(2):  # the first also pays for the imports
        with tempfile.TemporaryDirectory() as out:
            began = time.process_time()
            frames = export(results, format=name, out=out, pictures=pictures).frames
            rates.append(frames / (time.process_time() - began))
    return f"{rates[-1]:,.0f}"


def main(bench: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for case, names in CASES.items():
            for name in names:
                store_truth(bench, name, Path(scratch, case))
        one, eight = (Path(scratch, case) for case in CASES)
        print("| Format | One class | Eight classes | One class, with pictures |")
        for name, kind in FORMATS.items():
            bare = ["" if name == "overlay" else frames_a_second(each, name, False) for each in (one, eight)]
            has_pictures = kind.shapes or name in ("overlay", "report")
            print(f"| {name} | {' | '.join(bare)} | {frames_a_second(one, name, True) if has_pictures else ''} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
