"""Decoding, seeking in a ten-minute video, and writing masks.

    python -m benchmarks speed media FOLDER

The videos are made in FOLDER on the first run.
"""

import io
import statistics
import sys
import time
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from fewvos.demo import footage
from fewvos.media.masks import PALETTE, encode_labels
from fewvos.media.video import open_video

SIZES = {"480p": (854, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
GROUPS = [("480p", 250), ("1080p", 250), ("1080p", 30), ("4K", 30)]  # x264's default, and what phones write
FRAMES, RATE = 18_000, 30


def ten_minutes(folder: Path, size: str, group: int) -> Path:
    """One group of pictures, encoded once and repeated."""
    path = folder / f"{size}-{group}.mp4"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "g": str(group), "sc_threshold": "0", "crf": "26"}
        stream = container.add_stream("libx264", rate=RATE, options=options)
        stream.codec_context.width, stream.codec_context.height = SIZES[size]
        packets = []
        for frame in open_video(footage("bikes")).frames(250 - group):
            packets += stream.encode(av.VideoFrame.from_ndarray(cv2.resize(frame.image, SIZES[size]), format="rgb24"))
        stamped = [(bytes(each), each.pts, each.dts, each.is_keyframe) for each in [*packets, *stream.encode()]]
        for start in range(0, FRAMES, group):
            for data, shown, decoded, is_key in stamped:
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, stream.codec_context.time_base, is_key
                packet.pts, packet.dts, packet.duration = shown + start, decoded + start, 1
                container.mux(packet)
    return path


def milliseconds(function, *arguments) -> float:
    began = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - began)


def time_video(path: Path) -> str:
    video = open_video(path)
    count = 250 if video.height < 2000 else 60
    decoding = milliseconds(lambda: sum(1 for _ in video.frames(0, count))) / count
    indexing = milliseconds(video.count_frames)
    seeks = [milliseconds(video.frame_at, int(index)) for index in np.random.default_rng(0).integers(FRAMES, size=15)]
    return f"{decoding:.1f} | {indexing:.0f} | {statistics.median(seeks):.0f} | {max(seeks):.0f}"


def with_pillow(labels: np.ndarray) -> None:
    image = Image.fromarray(labels)
    image.putpalette(PALETTE.tobytes())
    image.save(io.BytesIO(), "PNG", compress_level=1)


def time_masks(size: str, classes: int) -> str:
    field = cv2.resize(np.random.default_rng(0).random((5, 8)), SIZES[size], interpolation=cv2.INTER_CUBIC)
    labels = np.clip(np.ceil((field - 0.6) / 0.4 * classes), 0, classes).astype(np.uint8)
    medians = (
        statistics.median(milliseconds(each, labels) for _ in range(15)) for each in (encode_labels, with_pillow)
    )
    return " | ".join(f"{median:.2f}" for median in medians)


def main(folder: Path) -> None:
    videos = {(size, group): ten_minutes(folder, size, group) for size, group in GROUPS}
    print("| Size | Frames a key frame | Decode, ms | Index, once, ms | Median seek, ms | Worst seek, ms |")
    for (size, group), path in videos.items():
        print(f"| {size} | {group} | {time_video(path)} |")
    print("| Size | Classes | Mask to PNG, ms | Pillow at level 1, ms |")
    for size in SIZES:
        for classes in (1, 8):
            print(f"| {size} | {classes} | {time_masks(size, classes)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
