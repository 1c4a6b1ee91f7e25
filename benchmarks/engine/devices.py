"""The engine on another device: its frames a second, and how far its masks are from the CPU's in float32."""

import time

import numpy as np

from benchmarks.accuracy.episodes import episodes, parser
from fewvos import Segmenter
from fewvos.metrics import region_similarity

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--device", default="cuda")
    given = options.parse_args()
    for episode in episodes(given):
        ours = Segmenter.fit(episode.examples, preset=given.preset, device=given.device)
        exact = Segmenter.fit(episode.examples, preset=given.preset, device="cpu", precision="float32")
        pairs = zip(ours.segment(episode.video, stop=17), exact.segment(episode.video, stop=17), strict=True)
        overlap = np.mean([region_similarity(first.labels > 0, second.labels > 0) for first, second in pairs])
        began = time.perf_counter()
        rate = len(list(ours.segment(episode.video))) / (time.perf_counter() - began)
        print(f"{episode.name}: {rate:.0f} frames a second, IoU with the CPU's masks {overlap:.3f}", flush=True)
