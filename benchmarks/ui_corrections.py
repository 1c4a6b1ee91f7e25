"""Does correcting the three suggested frames gain more J on the other frames than correcting three random ones?

A correction is the frame's true mask. Each episode runs once plain, once with the suggested frames, and once for
each random draw.

    python benchmarks/ui_corrections.py ../shared/bench [--track stills] [--videos dog,libby] [--preset fast]
"""

import argparse
import json
import zlib
from pathlib import Path

import numpy as np

from fewvos import Segmenter
from fewvos.annotate.suggestions import suggest_frames
from fewvos.formats import read_examples
from fewvos.media.masks import read_labels
from fewvos.media.video import open_video
from fewvos.metrics import region_similarity
from fewvos.records import DEFAULT_THRESHOLD, VOID, Example, ExampleSet, Prediction
from fewvos.results.rows import pack

CORRECTIONS, DRAWS = 3, 5


class Episode:
    def __init__(self, bench: Path, episode: dict, preset: str) -> None:
        self.name, self.preset = episode["video"], preset
        self.examples = read_examples(bench / "examples" / episode["examples"])
        self.video = open_video(bench / "videos" / f"{self.name}.mp4")
        self.frames = list(self.video.frames())
        self.truth = [read_labels(path) for path in sorted((bench / "truth" / self.name).glob("*.png"))]

    def run(self, corrected: list[int]) -> tuple[np.ndarray, list[Prediction]]:
        """Each frame's J, and its prediction."""
        corrections = [
            Example(self.frames[index].image, self.truth[index], video=self.video.identity, frame=index)
            for index in sorted(corrected)
        ]
        examples = ExampleSet(self.examples.classes, (*self.examples.examples, *corrections))
        predictions = list(Segmenter.fit(examples, preset=self.preset).segment(self.video))
        scores = [
            region_similarity((prediction.labels == 1) & (truth != VOID), truth == 1)
            for prediction, truth in zip(predictions, self.truth, strict=True)
        ]
        return 100 * np.array(scores), predictions

    def random_draws(self) -> list[list[int]]:
        generator = np.random.default_rng(zlib.crc32(self.name.encode()))
        return [generator.choice(len(self.frames), CORRECTIONS, replace=False).tolist() for _ in range(DRAWS)]

    def gain(self, before: np.ndarray, corrected: list[int]) -> float:
        return float(np.delete(self.run(corrected)[0] - before, corrected).mean())


def suggested_frames(predictions: list[Prediction]) -> list[int]:
    rows = [pack(prediction).row for prediction in predictions]
    suggestions = suggest_frames(rows, lambda row: predictions[row.index].labels, DEFAULT_THRESHOLD, CORRECTIONS)
    return [suggestion.frame for suggestion in suggestions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--track", default="stills")
    parser.add_argument("--videos", help="a comma-separated subset")
    parser.add_argument("--preset", default="fast")
    given = parser.parse_args()

    print("| Video | J before | Suggested | Their gain | Random frames gain | Range |\n" + "|---" * 6 + "|")
    figures = []
    for entry in json.loads((given.bench / "episodes.json").read_text()):
        if entry["track"] != given.track or (given.videos and entry["video"] not in given.videos.split(",")):
            continue
        episode = Episode(given.bench, entry, given.preset)
        before, predictions = episode.run([])
        suggested = suggested_frames(predictions)
        gain, by_chance = (
            episode.gain(before, suggested),
            [episode.gain(before, draw) for draw in episode.random_draws()],
        )
        figures.append((before.mean(), gain, np.mean(by_chance)))
        print(
            f"| {episode.name} | {before.mean():.1f} | {suggested} | {gain:+.2f} | {np.mean(by_chance):+.2f} "
            f"| {min(by_chance):+.1f} to {max(by_chance):+.1f} |",
            flush=True,
        )
    print("| Mean | {:.1f} | | {:+.2f} | {:+.2f} | |".format(*np.mean(figures, axis=0)))


if __name__ == "__main__":
    main()
