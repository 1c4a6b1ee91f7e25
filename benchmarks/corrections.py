"""By how much does one corrected frame cut the error (100 − J) of the 20 frames around it?"""

import argparse
from pathlib import Path

import numpy as np
from tracks import Episode, episodes, fewvos_fit

from fewvos import Example, ExampleSet
from fewvos.metrics import region_similarity

REACH = 10


def errors(episode: Episode, preset: str) -> list[float]:
    """Without and with the middle frame's true mask among the examples."""
    middle, given = len(episode.frames) // 2, episode.examples
    corrected = ExampleSet(given.classes, (*given.examples, Example(episode.frames[middle], episode.truth[middle])))
    around = [n for n in range(middle - REACH, middle + REACH + 1) if n != middle]
    runs = (list(fewvos_fit(preset=preset)(examples)(episode.frames)) for examples in (given, corrected))
    return [
        100 - 100 * np.mean([region_similarity(run[n] == 1, episode.truth[n] == 1) for n in around]) for run in runs
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--tracks", nargs="+", default=["videos", "stills", "one-shot"])
    options = parser.parse_args()
    for track in options.tracks:
        before, after = np.mean([errors(each, options.preset) for each in episodes(options.bench, [track])], 0)
        print(f"{track}: error {before:.1f} without, {after:.1f} with: {1 - after / before:.0%} less", flush=True)
