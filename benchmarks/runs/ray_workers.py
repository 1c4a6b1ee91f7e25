"""One long video on one and on two one-core Ray workers (Linux). Ray itself and the writing share those cores."""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import write_street_videos


def seconds_on(cores: int, top: Path, preset: str) -> float:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    from fewvos import Segmenter, segment_videos
    from fewvos.demo import demo_examples
    from fewvos.runs.cluster import Cluster, on_this_machine_only
    from fewvos.runs.pieces import RayWorkers

    segmenter = Segmenter.fit(demo_examples(), preset=preset, device="cpu")
    with on_this_machine_only():
        import ray

        ray.init("local", num_cpus=cores, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
        workers = RayWorkers(Cluster("cpu"), segmenter)
        segment_videos(segmenter, top / "warm-up", top / f"warm-{cores}", workers=workers)  # each loads its networks
        began = time.perf_counter()
        (outcome,) = segment_videos(segmenter, top / "long.mp4", top / str(cores), workers=workers)
        seconds = time.perf_counter() - began
        ray.shutdown()
    if not outcome.complete:
        raise SystemExit(outcome.error)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--frames", type=int, default=1024)
    parser.add_argument("--width", type=int, default=640)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(seconds_on(int(options.child[0]), Path(options.child[1]), options.preset))
        return
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        warm_up = {top / "warm-up" / f"{number}.mp4": 24 for number in range(8)}
        write_street_videos({top / "long.mp4": options.frames} | warm_up, options.width)
        child = [sys.executable, "-m", "benchmarks.runs.ray_workers", "--preset", options.preset, "--child"]
        one, two = (float(subprocess.check_output([*child, cores, scratch])) for cores in "12")
        masks = [[path.read_bytes() for path in sorted(top.glob(f"{cores}/long/masks/*"))] for cores in "12"]
    print(f"One worker: {options.frames / one:.1f} frames a second; two: {options.frames / two:.1f}")
    print(f"Two are {one / two:.2f} times as fast. Their masks are {'equal' if masks[0] == masks[1] else 'NOT equal'}.")


if __name__ == "__main__":
    main()
