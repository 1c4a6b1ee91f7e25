"""H.264 files that browsers play."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from fewvos.errors import FewvosError
from fewvos.files import replacing
from fewvos.media.paths import EXPORT_TAG
from fewvos.media.source import ASSUMED_RATE
from fewvos.records import Frame

_TICK = Fraction(1, 90_000)  # the usual frame rates, 29.97 among them, are whole numbers of these
_ENCODER = {"preset": "superfast", "crf": "21"}
_LARGE_PIXELS = 2560 * 1440  # above this, B-frames and a frame in work on each core would take gigabytes
_BT709 = 1  # FFmpeg's AVCOL_SPC_BT709. Untagged, players guess the colours from the picture's size.
_LONGEST_SIDE, _MAX_PIXELS = 4096, 4096 * 2304  # what H.264's level 5.2 and common hardware decoders take


def playable_scale(width: int, height: int) -> float:
    """The factor, at most 1, that brings a picture to a size that players decode."""
    return min(1, _LONGEST_SIDE / max(width, height), math.sqrt(_MAX_PIXELS / (width * height)))


def write_mp4(
    path: Path, frames: Iterable[Frame], *, pixel_aspect: Fraction = Fraction(1), tagged: bool = False
) -> None:
    """Show each frame at its own time, counted from the first. An odd width or height grows by one pixel.

    A `tagged` file is passed over by searches for footage.
    """
    frames = iter(frames)
    head = list(islice(frames, 2))
    if not head:
        raise FewvosError(f"There are no frames to write to {path}. Choose a range that holds some.")
    height, width = head[0].image.shape[:2]
    origin, period = head[0].seconds, head[-1].seconds - head[0].seconds
    rate = Fraction(1 / period).limit_denominator(1001) if period > 0 else ASSUMED_RATE
    is_large = width * height > _LARGE_PIXELS
    options = _ENCODER | ({"bf": "0"} if is_large else {})
    with replacing(path) as draft, av.open(str(draft.absolute()), "w", "mp4", {"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", rate=rate or ASSUMED_RATE, options=options)
        if tagged:
            stream.metadata["handler_name"] = EXPORT_TAG
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        codec.sample_aspect_ratio = pixel_aspect
        codec.time_base, codec.thread_type = _TICK, "SLICE" if is_large else "AUTO"
        codec.colorspace, codec.color_range = _BT709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        reformatter, stamp = VideoReformatter(), -1
        for frame in chain(head, frames):
            image = frame.image
            if width % 2 or height % 2:
                image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            picture = reformatter.reformat(
                av.VideoFrame.from_ndarray(image, format="rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            stamp = max(round((frame.seconds - origin) / _TICK), stamp + 1)
            picture.pts, picture.time_base = stamp, _TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
