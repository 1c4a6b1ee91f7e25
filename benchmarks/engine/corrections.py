"""By how much one corrected frame cuts the error (100 − J) of the 20 frames around it, and what the refit costs."""

import time
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.episodes import Episode, episodes, parser
from benchmarks.yardstick import pass_seconds
from fewvos import Example, Segmenter

REACH = 10


def measure(episode: Episode, preset: str) -> tuple[float, float, float]:
    """The errors before and after, and the seconds of the refit for a second correction."""
    middle = len(episode.truth) // 2

    def fit(*frames: int) -> Segmenter:
        added = [
            Example(next(episode.video.frames(n)).image, episode.truth[n], video=episode.video.identity, frame=n)
            for n in frames
        ]
        return Segmenter.fit(replace(episode.examples, examples=(*episode.examples.examples, *added)), preset=preset)

    around = {"start": max(middle - REACH, 0), "stop": middle + REACH + 1}
    before, after = (100 - episode.j(fit(*each).segment(episode.video, **around), [middle]) for each in ((), [middle]))
    began = time.perf_counter()
    fit(middle, 0)
    return before, after, time.perf_counter() - began


if __name__ == "__main__":
    given = parser(__doc__).parse_args()
    before, after, seconds = np.mean([measure(episode, given.preset) for episode in episodes(given)], 0)
    print(f"Error {before:.1f} before, {after:.1f} after: {1 - after / before:.0%} less")
    print(f"A refit after one more correction: {seconds / pass_seconds():.0f} passes")
