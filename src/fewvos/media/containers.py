"""Opening a video file with FFmpeg, and telling whether it is whole."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from fewvos.errors import FewvosError
from fewvos.media.dates import parse_date
from fewvos.media.paths import is_text

# FFmpeg would render text as a terminal film, and follow playlists to other files.
_NOT_FOOTAGE = frozenset({"tty", "bin", "xbin", "adf", "idf", "hls", "dash", "concat", "imf", "sdp"})
# An absolute path is never taken for a URL, and with these nothing in the file can name one.
_FILE_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": ",".join(av.formats_available - _NOT_FOOTAGE)}
_NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS
_DATE_TAGS = ("com.apple.quicktime.creationdate", "date", "creation_time")


def open_container(address: str, **options: Any) -> InputContainer:
    """Open for reading. Before 19, PyAV raises on a tag that is not UTF-8, unless told otherwise."""
    if int(av.__version__.partition(".")[0]) < 19:
        options["metadata_errors"] = "ignore"
    return av.open(address, "r", **options)


@contextmanager
def video_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    container, stream = open_stream(path)
    with container:
        yield container, stream


def open_stream(path: Path) -> tuple[InputContainer, av.VideoStream]:
    try:
        container = open_container(str(path.absolute()), container_options=_FILE_OPTIONS)
    except (av.FFmpegError, OSError) as error:
        if is_cut_short(path):
            raise FewvosError(f"{path} is cut short and cannot be opened. Copy it again from its source.") from error
        cause = "it is text or a playlist" if isinstance(error, av.ArgumentError) and is_text(path) else error.strerror
        raise FewvosError(f"{path} is not a video that can be read ({cause}). Check that it plays.") from error
    with ExitStack() as stack:
        stack.enter_context(container)
        streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
        if not streams:
            raise FewvosError(f"{path} is not a video: it has no pictures in it. Give a video or a folder of frames.")
        if streams[0].codec_context is None:
            raise FewvosError(f"{path} has a codec that FFmpeg cannot decode. Convert it to H.264.")
        stack.pop_all()
    return container, streams[0]


def stated_rate(container: InputContainer, stream: av.VideoStream) -> Fraction | None:
    """For a raw stream FFmpeg reports 25 frames a second, whatever the codec's own header says."""
    is_raw = container.format.flags & _NO_TIMESTAMPS or container.format.name.endswith("_pipe")
    rate = stream.codec_context.framerate if is_raw else stream.average_rate or stream.guessed_rate
    return None if container.format.name == "image2" else as_fraction(rate)


def as_fraction(ratio: Any) -> Fraction | None:
    """PyAV 19 has a type of its own for ratios, and gives 0 for one that is not known."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def capture_time(container: InputContainer, stream: av.VideoStream) -> datetime | None:
    """A tag with the camera's own time zone goes before `creation_time`, which is in UTC and changes with an edit."""
    tags = {key.lower(): value for key, value in (stream.metadata | container.metadata).items()}
    return next(filter(None, (parse_date(tags.get(key)) for key in _DATE_TAGS)), None)


def is_cut_short(path: Path) -> bool:
    """Whether an MP4, AVI or Matroska file ends before its own structure says it does.

    FFmpeg ends such a file quietly, and a header's frame count or duration is too often wrong to go by.
    """
    try:
        with path.open("rb") as stream:
            head, size = stream.read(64), path.stat().st_size
            if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide"):
                return _last_box_overruns(stream, size)
            if head[:4] == b"RIFF":
                return _last_riff_overruns(stream, size)
            return head[:4] == b"\x1a\x45\xdf\xa3" and _segment_overruns(head, size)
    except (OSError, struct.error):
        return False


def _last_box_overruns(stream: BinaryIO, size: int) -> bool:
    offset, kind = 0, b""
    while offset + 8 <= size:
        stream.seek(offset)
        length, kind = struct.unpack(">I4s", stream.read(8))
        if length == 1:
            (length,) = struct.unpack(">Q", stream.read(8))
        if length < 8:  # 0 stands for "to the end of the file"
            return False
        offset += length
    return offset > size and kind in (b"mdat", b"moov", b"moof")  # cameras append data that is not a box


def _last_riff_overruns(stream: BinaryIO, size: int) -> bool:
    offset = 0
    while offset + 8 <= size:
        stream.seek(offset)
        kind, length = struct.unpack("<4sI", stream.read(8))
        if kind != b"RIFF" or length == 0xFFFFFFFF:  # written to a pipe, so never filled in
            return False
        offset += 8 + length
    return offset > size + 8  # some cameras count the 8 bytes of the header as well


def _segment_overruns(head: bytes, size: int) -> bool:
    at = head.find(b"\x18\x53\x80\x67") + 4
    if at < 4 or at >= len(head):
        return False
    width = 9 - head[at].bit_length()  # the leading zeros of an EBML number give its length in bytes
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[at : at + width], "big") & unknown
    return length != unknown and at + width + length > size
