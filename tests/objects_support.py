"""Footage of coloured squares, and a segmenter that finds each as an object."""

import numpy as np
import pytest
from simple_method import BrightObjects
from support import write_frames

from fewvos import Segmenter, find_results, segment_videos


def squares(index):
    """A sure red one that is hidden in frames 8 to 13, a faint red one, and a green one. Frame 20 is a cut."""
    image = np.zeros((48, 64, 3), np.uint8)
    if not 8 <= index < 14:
        image[4:12, 2 + 2 * index : 10 + 2 * index, 0] = 230
    image[20:28, 50 - index : 58 - index, 0] = 100
    image[36:44, 10:18, 1] = 180
    image[0, 0] = 255 * (index == 20)
    return image


@pytest.fixture
def bright(monkeypatch, colour_examples):
    monkeypatch.setattr("fewvos.segmenter.segmenter.create_method", BrightObjects)
    return Segmenter.fit(colour_examples)


@pytest.fixture
def clip(tmp_path):
    return write_frames(tmp_path / "clip", map(squares, range(24)), "{}.png")


@pytest.fixture
def results(bright, clip, tmp_path):
    segment_videos(bright, clip, tmp_path / "out")
    return find_results(tmp_path / "out")[0]


def described(objects):
    return [(each.class_name, each.track, each.score, each.box, each.mask.tobytes()) for each in objects]
