"""How many frames a second does `fewvos watch` segment, how late are its events, and does its memory stay flat?

A camera on loopback shows a fixed street at 480p over RTSP, into which a man comes every few seconds. It runs in this
process, so its encoder shares the cores with the watch. The delay runs from the taking of his first frame to the line
that `watch` prints.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.inputs import command, write_example
from fewvos.demo import demo_examples, footage
from fewvos.media.video import open_video

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from stream_server import StreamServer

SIZE, RATE = (854, 480), 25
AWAY, THERE = 53, 50  # frames. Their sum is prime, so that visits begin at every point of the engine's schedule.


class Street:
    def __init__(self) -> None:
        self.background = cv2.resize(open_video(footage("bikes")).frame_at(0).image, SIZE)
        (example,) = demo_examples().examples
        self.man = cv2.resize(example.image, None, fx=2, fy=2)
        self.mask = cv2.resize(example.labels, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST) == 1
        self.arrivals: list[float] = []

    def __call__(self, number: int) -> np.ndarray:
        image, step = self.background.copy(), number % (AWAY + THERE) - AWAY
        if step == 0:
            self.arrivals.append(time.monotonic())
        if step >= 0:
            height, width = self.mask.shape
            image[-height:, 100 + 4 * step :][:, :width][self.mask] = self.man[self.mask]
        return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    street, records, delays, megabytes = Street(), [], {}, []
    with tempfile.TemporaryDirectory() as scratch, StreamServer(street, rate=RATE) as camera:
        arguments = (write_example(Path(scratch) / "example"), camera.address("rtsp"), "--out", scratch, "--json")
        watching = command("watch", *arguments, "--preset", options.preset, "--gap", 0.5)
        with subprocess.Popen(watching, stdout=subprocess.PIPE) as process:
            for line in process.stdout:
                records.append(record := json.loads(line))
                if len(records) == 1:
                    threading.Timer(options.seconds, process.terminate).start()
                if record["type"] == "begin" and street.arrivals:
                    delays.setdefault(street.arrivals[-1], time.monotonic() - street.arrivals[-1])
                    megabytes.append(psutil.Process(process.pid).memory_info().rss / 2**20)
    if not delays:
        raise SystemExit("No event began.")
    first, last = records[0], records[-1]
    seconds = (datetime.fromisoformat(last["time"]) - datetime.fromisoformat(first["time"])).total_seconds()
    events = sum(record["type"] == "begin" for record in records)
    print(f"Segmented: {last['segmented'] / seconds:.1f} of {last['frames'] / seconds:.1f} frames a second")
    print(f"Events: {events} for {len(street.arrivals)} visits, of which {len(delays)} were seen")
    print(f"Delay: {statistics.median(delays.values()):.2f} s at the median, {max(delays.values()):.2f} s at most")
    print(f"Memory: {megabytes[0]:.0f} MB at the first event, {megabytes[-1]:.0f} MB at the last")


if __name__ == "__main__":
    main()
