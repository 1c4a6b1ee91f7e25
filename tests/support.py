"""Real footage, and small inputs made from it, for all tests."""

import os
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from fewvos.demo import demo_examples, footage
from fewvos.media.masks import write_labels
from fewvos.media.mp4 import write_mp4
from fewvos.media.video import open_video
from fewvos.records import Frame

CARPHONE = footage("carphone_pristine")  # 120 frames of 176x144: one man in a car, whom `demo_examples()` outlines
BIKES = footage("bikes")  # 250 frames of 640x272 in five shots: nobody in 0-29, a man in a suit at about 35-55
BUNNY = footage("bigbuckbunny")  # 132 frames of 1280x720: a cartoon rabbit

SHARED = Path(__file__).resolve().parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is missing")


@cache
def pictures(video=CARPHONE, start=0, stop=None):
    """Decoded once; do not draw on them."""
    return tuple(frame.image for frame in open_video(video).frames(start, stop))


def write_video(path, images, rate=25):
    write_mp4(Path(path), (Frame(index, index / rate, image) for index, image in enumerate(images)))
    return Path(path)


def write_frames(folder, images, name="frame_{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / name.format(index), compress_level=1)
    return folder


def write_examples(folder, examples=None):
    """The plain folder: images/, masks/ and classes.txt. By default it holds the demo's one example."""
    examples = examples or demo_examples()
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for example in examples.examples:
        Image.fromarray(example.image).save(folder / "images" / f"{example.name}.png")
        write_labels(folder / "masks" / f"{example.name}.png", example.labels)
    (folder / "classes.txt").write_text("\n".join(["background", *examples.classes]), encoding="utf-8")
    return folder


def scaled(image, width, height):
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if image.ndim == 3 else cv2.INTER_NEAREST)


def noise(seed, height=24, width=32):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def contents(folder):
    """Every file that a user sees under a results folder, by its path there."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.as_posix(): (folder / path).read_bytes() for path in files}


def fewvos_process(*arguments, env=None, **options):
    """Start the command in a process of its own."""
    command = [sys.executable, "-m", "fewvos", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | (env or {}), **pipes | options)


def guide_commands(title):
    """The arguments of each command in one section of the guide."""
    guide = (Path(__file__).parents[1] / "docs/guide.md").read_text(encoding="utf-8")
    section = guide.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    commands = [shlex.split(line, comments=True)[1:] for line in section.splitlines() if line.startswith("fewvos ")]
    assert commands, f"The guide has no commands under {title!r}"
    return commands
