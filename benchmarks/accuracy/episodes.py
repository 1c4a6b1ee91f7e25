"""The episodes of a shared benchmark, with their truth."""

import argparse
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from fewvos import Prediction
from fewvos.formats import read_examples
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.scoring.figures import METRICS, mean_over_classes
from fewvos.scoring.scorer import class_masks, score_frame, total


class Episode:
    def __init__(self, root: Path, entry: dict) -> None:
        self.name = entry["video"]
        self.examples = read_examples(root / "examples" / entry["examples"])
        folder = root / "videos" / self.name
        self.video = open_video(folder if folder.is_dir() else folder.with_suffix(".mp4"))
        self.truth = [read_labels(path) for path in sorted((root / "truth" / self.name).glob("*.png"))]

    def j(self, predictions: Iterable[Prediction], without: Collection[int] = ()) -> float:
        """In percent, as the benchmark's own scorer gives it."""
        classes = self.examples.classes
        frames = (
            {
                name: score_frame(*class_masks(each.labels, self.truth[each.index], label), alone=len(classes) == 1)
                for label, name in enumerate(classes, 1)
            }
            for each in predictions
            if each.index not in without
        )
        return 100 * mean_over_classes(METRICS["J"], [total(frames)])


def parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("--track", default="field")
    parser.add_argument("--videos", help="a comma-separated subset")
    parser.add_argument("--preset", default="balanced")
    return parser


def episodes(given: argparse.Namespace) -> Iterator[Episode]:
    for entry in json.loads((given.root / "episodes.json").read_text()):
        if entry["track"] == given.track and (not given.videos or entry["video"] in given.videos.split(",")):
            yield Episode(given.root, entry)
