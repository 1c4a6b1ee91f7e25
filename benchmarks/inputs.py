"""Inputs for the benchmarks, made from the demo's footage, and a measured run of the command."""

import itertools
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "fewvos", *map(str, arguments)]


def measured(*arguments: object) -> Usage:
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command(*arguments), stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"fewvos {arguments[0]} ended with status {os.waitstatus_to_exitcode(status)}")
    return Usage(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_example(folder: Path) -> Path:
    from fewvos.demo import demo_examples
    from fewvos.formats.folder import save_example

    examples = demo_examples()
    save_example(folder, examples.classes, examples.examples[0])
    return folder


def write_street_videos(lengths: dict[Path, int], width: int = 320) -> None:
    """Cut the street footage, looped without end, into videos of these lengths. One that exists is kept."""
    import cv2

    from fewvos.demo import footage
    from fewvos.media.mp4 import write_mp4
    from fewvos.media.video import open_video
    from fewvos.records import Frame

    street = open_video(footage("bikes"))
    size = width, round(width * street.height / street.width)
    pictures = itertools.cycle([cv2.resize(frame.image, size) for frame in street.frames()])
    for path, length in lengths.items():
        if not path.exists():
            write_mp4(path, (Frame(index, index / 25, next(pictures)) for index in range(length)))
