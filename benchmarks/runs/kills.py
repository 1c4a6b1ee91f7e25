"""Kill a run at random moments, start it again each time, and compare its results with an uninterrupted run's."""

import argparse
import random
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import command, measured, write_example, write_street_videos


def rows_written(out: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in out.glob("*/frames.jsonl"))


def files(out: Path) -> dict[Path, bytes]:
    return {
        path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file() and path.name != ".lock"
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    draw, lengths = random.Random(options.seed), (700, 30, 470)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        write_street_videos({top / "videos" / f"{length}.mp4": length for length in lengths})
        common = ("segment", write_example(top / "example"), top / "videos", "--preset", options.preset, "--out")
        measured(*common, top / "whole")
        # Each kill comes a random moment after a random frame, so that it does not depend on the machine's speed.
        reached = []
        for frame in sorted(draw.sample(range(int(0.9 * sum(lengths))), options.kills)):
            process = subprocess.Popen(command(*common, top / "killed"), stdout=subprocess.DEVNULL)
            target = max(frame, rows_written(top / "killed") + 1)
            while process.poll() is None and rows_written(top / "killed") < target:
                time.sleep(0.002)
            time.sleep(draw.uniform(0, 0.05))
            process.kill()
            if process.wait() >= 0:
                raise SystemExit(
                    f"The run ended by itself, with status {process.returncode}, after {len(reached)} kills"
                )
            reached.append(rows_written(top / "killed"))
        measured(*common, top / "killed")
        whole, killed = files(top / "whole"), files(top / "killed")
    differing = [path for path in whole.keys() | killed.keys() if whole.get(path) != killed.get(path)]
    print(f"Killed after frames {reached} of {sum(lengths)}")
    print(f"{len(differing)} of {len(whole)} files differ")
    raise SystemExit(bool(differing))


if __name__ == "__main__":
    main()
