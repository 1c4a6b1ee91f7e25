import io

import av
import cv2
import numpy as np
import pytest
from formats_support import disc, label_maps, moving, refusal
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fewvos.errors import FewvosError
from fewvos.media.drawing import class_colour, overlay
from fewvos.media.masks import PALETTE, encode_labels, read_labels
from fewvos.media.mp4 import write_mp4
from fewvos.media.video import open_video
from fewvos.records import Frame


@settings(derandomize=True, deadline=None)
@given(st.one_of(label_maps(1, 20), label_maps(3), label_maps(255)))
def test_a_mask_is_a_palette_png_that_others_read(labels):
    data = encode_labels(labels)
    assert Image.open(io.BytesIO(data)).mode == "P"
    assert (read_labels(data) == labels).all()
    assert (cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1] == PALETTE[labels]).all()


def test_the_palette_is_vocs():
    assert PALETTE[[0, 1, 2, 15, 255]].tolist() == [
        [0, 0, 0],
        [128, 0, 0],
        [0, 128, 0],
        [192, 128, 128],
        [224, 224, 192],
    ]


def test_an_overlay_tints_and_outlines_only_the_masks():
    picture, labels = np.full((60, 80, 3), 100, np.uint8), 2 * disc().astype(np.uint8)
    drawn = overlay(picture, labels)
    assert (picture == 100).all()
    assert ((drawn != picture).any(axis=2) == disc()).all()
    assert tuple(drawn[28, 12]) == class_colour(2) != tuple(drawn[28, 30])


def test_an_mp4_keeps_times_and_colours_and_suits_browsers(tmp_path):
    times, pictures = [7.0, 7.04, 7.5, 7.52, 7.56], list(moving(5, 75, 101))
    write_mp4(tmp_path / "out.mp4", map(Frame, range(5), times, pictures))
    frames = list(open_video(tmp_path / "out.mp4").frames())
    assert [frame.seconds for frame in frames] == pytest.approx([time - 7 for time in times])
    assert np.abs(frames[4].image[:75, :101].astype(int) - pictures[4]).mean() < 5
    with av.open(str(tmp_path / "out.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 102, 76)
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_a_failed_mp4_leaves_nothing(tmp_path):
    def failing():
        yield from map(Frame, range(3), [0, 1, 2], moving(3))
        raise FewvosError("cut short")

    assert refusal(write_mp4, tmp_path / "out.mp4", failing()) == "cut short"
    assert "no frames" in refusal(write_mp4, tmp_path / "out.mp4", [])
    assert not list(tmp_path.iterdir())
