"""Within the examples' own domain: false alarms on crops that lack the class, and whether scores are calibrated."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.accuracy.episodes import episodes, parser
from benchmarks.engine.ablation import is_alarm
from fewvos import Prediction, Segmenter
from fewvos.records import Labels, Picture

CROPS = 6  # of each domain, from different pictures


def empty_crop(picture: Picture, truth: Labels) -> Iterator[Picture]:
    """A window of half the picture's sides that has no labelled pixel, the one with the most contrast, if any."""
    height, width = (side // 2 for side in truth.shape)
    corners = product(np.linspace(0, height, 7, dtype=int), np.linspace(0, width, 7, dtype=int))
    windows = [np.s_[top : top + height, left : left + width] for top, left in corners]
    yield from sorted((picture[each] for each in windows if not truth[each].any()), key=np.std)[-1:]


def judged(prediction: Prediction, truth: Labels) -> list[tuple[float, bool]]:
    """Each candidate's score, and whether most of it lies on its class."""
    return [(each.score, (truth[each.mask] == each.label).mean() > 0.5) for each in prediction.candidate_objects]


def print_calibration(objects: list[tuple[float, bool]]) -> None:
    scores, right = np.array(objects).T
    for low, high in ((0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.01)):
        if len(own := right[(scores >= low) & (scores < high)]):
            print(f"Scores from {low} to {min(high, 1)}: {own.mean():.0%} of {len(own)} objects are right")


if __name__ == "__main__":
    given = parser(__doc__).parse_args()
    alarms, objects = {}, []
    for episode in episodes(given):
        segmenter = Segmenter.fit(episode.examples, preset=given.preset)
        pairs = list(zip((frame.image for frame in episode.video.frames()), episode.truth, strict=True))
        if crops := [crop for pair in pairs for crop in empty_crop(*pair)][:CROPS]:
            alarms[episode.name] = np.mean([is_alarm(next(segmenter.segment([crop]))) for crop in crops])
        objects += [
            pair for each in segmenter.segment(episode.video) for pair in judged(each, episode.truth[each.index])
        ]
    print({name: f"{share:.0%}" for name, share in alarms.items()}, f"mean {np.mean(list(alarms.values())):.0%}")
    print_calibration(objects)
