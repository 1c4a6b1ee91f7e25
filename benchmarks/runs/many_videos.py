"""What does each of many short videos cost, beyond what the same frames cost in one video?"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.inputs import measured, write_example, write_street_videos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--videos", type=int, default=500)
    parser.add_argument("--frames", type=int, default=2, help="in each")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        write_street_videos({top / "clips" / f"{number}.mp4": options.frames for number in range(options.videos)})
        write_street_videos({top / "joined.mp4": options.frames * options.videos})
        common = ("segment", write_example(top / "example"), "--out", top / "out", "--preset", options.preset)
        joined, apart, again = (measured(*common, top / name).seconds for name in ("joined.mp4", "clips", "clips"))
    print(f"{options.videos} videos of {options.frames} frames: {apart:.1f} s; as one video: {joined:.1f} s")
    print(f"Overhead: {(apart - joined) / options.videos:.3f} s each. The same command again: {again:.1f} s")


if __name__ == "__main__":
    main()
