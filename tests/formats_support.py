"""Small masks, videos and results for the tests of media, formats and export."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from fewvos.errors import FewvosError

HEIGHT, WIDTH = 60, 80
ODD_NAMES = ("mon café", "猫", '<b>&"', "../up", "no", "a: #1")


def label_maps(classes=2, side=14):
    return arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=side), elements=st.integers(0, classes))


def disc(x=30, y=28, radius=18, height=HEIGHT, width=WIDTH):
    rows, columns = np.ogrid[:height, :width]
    return (columns - x) ** 2 + (rows - y) ** 2 <= radius**2


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def blank(path, height=HEIGHT, width=WIDTH, shade=90):
    return save(path, np.full((height, width, 3), shade, np.uint8))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def refusal(function, *arguments, **options):
    """The one line with which a call is refused."""
    with pytest.raises(FewvosError) as caught:
        function(*arguments, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def moving(count, height=48, width=64):
    """Pictures that all differ, and that an encoder predicts from each other."""
    rows, columns = np.mgrid[:height, :width]
    for index in range(count):
        picture = np.stack([columns * 3, rows * 4, np.full_like(rows, index * 2 % 256)], axis=-1).astype(np.uint8)
        picture[disc(index % width, height // 2, 8, height, width)] = 255
        yield picture


def encode(
    path, images, codec="libx264", *, pixels="yuv420p", rate=25, stamps=None, options=None, muxer=None, prepare=None
):
    """`stamps` are in milliseconds."""
    images = list(images)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, rate=rate, options=options or {})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = pixels
        if stamps:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24" if image.ndim == 3 else "gray16le")
            frame.pts, frame.time_base = (stamps[index], Fraction(1, 1000)) if stamps else (index, 1 / Fraction(rate))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
