"""Does a video ten times as long cost ten times the time, and no more memory?"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.inputs import measured, write_example, write_street_videos

LOOP = 250  # the footage's length. A run over one loop is subtracted, which takes the start-up out.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--width", type=int, default=320)
    parser.add_argument("--frames", type=int, nargs="+", default=[2_000, 20_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        videos = {top / f"{length}.mp4": length for length in (LOOP, *options.frames)}
        write_street_videos(videos, options.width)
        example = write_example(top / "example")
        base, *runs = (
            measured("segment", example, video, "--out", top, "--preset", options.preset) for video in videos
        )
    print("| Frames | Peak memory, MB | ms a frame | CPU ms a frame |\n|---|---|---|---|")
    for length, run in zip(options.frames, runs, strict=True):
        wall, cpu = run.seconds - base.seconds, run.cpu_seconds - base.cpu_seconds
        each = 1000 / (length - LOOP)
        print(f"| {length:,} | {run.peak_megabytes:.0f} | {wall * each:.1f} | {cpu * each:.1f} |")


if __name__ == "__main__":
    main()
