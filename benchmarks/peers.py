"""fewvos beside SAM 2.1-tiny and TTI in one run: accuracy, and seconds a frame once the examples are taken in."""

import argparse
import itertools
import json
import time
from pathlib import Path

from sam2_video import sam2_fit
from tracks import Scores, episodes, fewvos_fit

CONTENDERS = {
    "fast": lambda: fewvos_fit(preset="fast"),
    "balanced": lambda: fewvos_fit(preset="balanced"),
    "best": lambda: fewvos_fit(preset="best"),
    "tti": lambda: fewvos_fit(method="tti"),
    "sam2-512": lambda: sam2_fit(512),
    "sam2-1024": lambda: sam2_fit(1024),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--tracks", nargs="+", default=["videos", "stills"])
    parser.add_argument("--frames", type=int, help="only the first of each video")
    parser.add_argument("--every", type=int, default=1, help="only every n-th episode")
    options = parser.parse_args()
    for name in options.contenders:
        fit, scores, seconds, frames = CONTENDERS[name](), Scores(), 0.0, 0
        for episode in itertools.islice(
            episodes(options.bench, options.tracks, options.frames), 0, None, options.every
        ):
            segment = fit(episode.examples)
            began = time.perf_counter()
            masks = list(segment(episode.frames))
            seconds, frames = seconds + time.perf_counter() - began, frames + len(masks)
            scores.add(episode, masks)
        print(json.dumps({name: scores.figures() | {"seconds a frame": round(seconds / frames, 4)}}), flush=True)


if __name__ == "__main__":
    main()
