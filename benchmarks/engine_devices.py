"""The engine on another device: its frames a second, and how far its masks are from the CPU's in float32."""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
from tracks import episodes, fewvos_fit

from fewvos.metrics import region_similarity


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--presets", nargs="+", default=["fast", "balanced", "best"])
    options = parser.parse_args()
    chosen = list(itertools.islice(episodes(options.bench, ["stills"]), 0, None, 4))
    for preset in options.presets:
        overlaps, seconds = [], 0.0
        for episode in chosen:
            segment = fewvos_fit(preset=preset, device=options.device)(episode.examples)
            ours = list(segment(episode.frames[:17]))
            exact = fewvos_fit(preset=preset, device="cpu", precision="float32")(episode.examples)(episode.frames[:17])
            overlaps += [region_similarity(a > 0, b > 0) for a, b in zip(ours, exact, strict=True)]
            began = time.perf_counter()
            list(segment(episode.frames))
            seconds += time.perf_counter() - began
        rate = sum(len(episode.frames) for episode in chosen) / seconds
        print(f"{preset}: {rate:.0f} frames a second, IoU with the CPU's masks {np.mean(overlaps):.3f}", flush=True)


if __name__ == "__main__":
    main()
