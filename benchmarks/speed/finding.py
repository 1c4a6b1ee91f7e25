"""What a search by name costs on ten minutes of video, with start-up.

python -m benchmarks speed finding ../shared/bench
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import av

from benchmarks.inputs import measured
from benchmarks.yardstick import pass_seconds

SCENES, VISITOR = ("bear", "blackswan", "bus", "camel", "car-shadow", "hike"), "goat"  # all encoded alike
CLIPS = 228  # of two to three seconds, each with one key frame
SEARCHED = {"bear": "often in view", VISITOR: "one visit of two seconds", "giraffe": "never in view"}


def write_ten_minutes(root: Path, path: Path) -> None:
    """Joins the clips' packets as they are."""
    names = list(itertools.islice(itertools.cycle(SCENES), CLIPS))
    names.insert(CLIPS // 3, VISITOR)
    with av.open(path, "w") as joined, av.open(root / f"videos/{VISITOR}.mp4") as first:
        stream, start = joined.add_stream_from_template(first.streams.video[0]), 0
        for name in names:
            with av.open(root / f"videos/{name}.mp4") as clip:
                for packet in (each for each in clip.demux(video=0) if each.size):
                    packet.pts, packet.dts, packet.stream = packet.pts + start, packet.dts + start, stream
                    joined.mux(packet)
                start += clip.streams.video[0].duration


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    root, unit = parser.parse_args().root, pass_seconds()
    print(f"One pass takes {unit:.3f} s.\n| The class is | Examples | Passes | CPU seconds | Peak memory, MB |")
    with tempfile.TemporaryDirectory() as scratch:
        write_ten_minutes(root, video := Path(scratch, "ten-minutes.mp4"))
        for name, case in SEARCHED.items():
            usage = measured("find", name, video, "--out", out := Path(scratch, name))
            figures = len(list(out.glob("masks/*"))), usage.seconds / unit, usage.cpu_seconds, usage.peak_megabytes
            print(f"| {case} |", *(f"{figure:.0f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
