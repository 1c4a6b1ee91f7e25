"""fewvos beside SAM 2.1-tiny in one run, on episodes of one class: J, and seconds a frame after the fit."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.accuracy.episodes import episodes, parser
from benchmarks.engine.sam2_video import Segment, sam2_fit
from fewvos import ExampleSet, Segmenter
from fewvos.metrics import region_similarity
from fewvos.records import VOID


def fewvos_fit(preset: str) -> Callable[[ExampleSet], Segment]:
    def fit(examples: ExampleSet) -> Segment:
        segmenter = Segmenter.fit(examples, preset=preset)
        return lambda frames: (prediction.labels for prediction in segmenter.segment(frames))

    return fit


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--side", type=int, default=512, help="of SAM 2's input")
    given = options.parse_args()
    contenders = {given.preset: fewvos_fit(given.preset), "SAM 2": sam2_fit(given.side)}
    for episode in (each for each in episodes(given) if len(each.examples.classes) == 1):
        frames = [frame.image for frame in episode.video.frames()]
        for name, fit in contenders.items():
            segment, began = fit(episode.examples), time.perf_counter()
            pairs = list(zip(segment(frames), episode.truth, strict=True))
            seconds = (time.perf_counter() - began) / len(frames)
            j = np.mean([region_similarity((ours == 1) & (truth != VOID), truth == 1) for ours, truth in pairs])
            print(f"{episode.name}, {name}: J {100 * j:.1f}, {seconds:.3f} s a frame", flush=True)
