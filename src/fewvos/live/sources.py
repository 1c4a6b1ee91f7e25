"""Where live frames come from: a network stream, a camera, or a video that is played at its own speed."""

import errno
import re
import time
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Protocol

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from fewvos.errors import FewvosError
from fewvos.live.address import is_address, parse_address
from fewvos.media.containers import open_container
from fewvos.media.contrast import as_picture
from fewvos.media.conversion import Converter
from fewvos.media.images import check_size
from fewvos.media.video import open_video
from fewvos.records import Picture

LazyPicture = Callable[[], Picture]  # a frame that is dropped is never converted to RGB

# Formats that carry their own pictures. A playlist (HLS, DASH, SDP) would lead to addresses that nobody typed.
_FORMATS = "rtsp,rtp,mpegts,mpeg,flv,live_flv,mpjpeg,mjpeg,jpeg_pipe,h264,hevc,m4v,matroska,mov,asf,avi,nut,ogg"
_OPTIONS = {
    "format_whitelist": _FORMATS,
    "analyzeduration": "500000",  # microseconds; FFmpeg would study a stream for 5 s before its first frame
    "fpsprobesize": "0",
}
_SCHEME_OPTIONS = {
    "rtsp": {"rtsp_flags": "prefer_tcp"},  # UDP loses packets, and with them whole groups of frames
    "http": {"max_redirects": "0"},
}
_KEY_FRAME_SECONDS = 30  # the longest wait for a first picture while data comes
_NO_VIDEO = "it gave no video; give the stream's own address, not that of a page or a redirection"
_REFUSALS: dict[type, str] = {
    av.HTTPUnauthorizedError: "the user name or the password was refused",
    av.HTTPForbiddenError: "access was refused",
    av.HTTPNotFoundError: "there is no stream at that path",
    av.ArgumentError: "it is a playlist, or no video stream; give the stream's own address",
}


class SourceLostError(FewvosError):
    """The source gives no more frames for now. The message says why, and never holds the address."""


class SourceRefusedError(SourceLostError):
    """The source answered, but not with video."""


class LiveSource(Protocol):
    name: str  # safe to show

    def read(self) -> Generator[LazyPicture, None, None]:
        """Connect, and yield frames as they come. Raises `SourceLostError`, unless the source has an end."""


def live_source(source: str | int | Path, *, stall_seconds: float) -> LiveSource:
    text = str(source)
    if is_address(text):
        return Stream(text, stall_seconds)
    if re.fullmatch(r"[0-9]{1,3}", text):
        return Camera(int(text))
    if "@" in text and not Path(text).exists():  # an address without its scheme, whose password must not be repeated
        return Stream(text, stall_seconds)
    return Camera(text) if Path(text).is_char_device() else Playback(Path(text))


class Stream:
    def __init__(self, text: str, stall_seconds: float) -> None:
        self._address, self._stall_seconds = parse_address(text), stall_seconds
        self.name = self._address.shown

    def read(self) -> Generator[LazyPicture, None, None]:
        address, is_open = self._address, False
        options = _OPTIONS | _SCHEME_OPTIONS.get(address.url[:4], {}) | {"protocol_whitelist": address.protocols}
        try:
            with open_container(address.url, container_options=options, timeout=self._stall_seconds) as container:
                is_open = True
                yield from self._decode(container)
        except av.ExitError:
            lost = SourceLostError(f"nothing came for {self._stall_seconds:g} s")
        except (av.FFmpegError, OSError) as error:
            if refusal := _REFUSALS.get(type(error)):
                lost = SourceRefusedError(refusal)
            else:
                no_video = not is_open and (error.errno == errno.EIO or isinstance(error, av.InvalidDataError))
                lost = SourceLostError(_NO_VIDEO if no_video else error.strerror)
        else:
            lost = SourceLostError("the stream ended")
        raise lost  # outside the handlers, so that FFmpeg's error, which holds the address, is not chained to it

    def _decode(self, container: av.container.InputContainer) -> Generator[LazyPicture, None, None]:
        stream = next((each for each in container.streams.video if each.codec_context), None)
        if stream is None:
            raise SourceRefusedError("it has no video that can be decoded")
        stream.codec_context.thread_type = "SLICE"  # threads over frames hold frames back
        converter, reformatter = None, VideoReformatter()
        deadline = time.monotonic() + _KEY_FRAME_SECONDS
        for packet in container.demux():  # of all streams: sound alone must not pass for a living camera
            try:
                pictures = stream.decode(packet) if packet.stream_index == stream.index else []
            except av.FFmpegError:
                pictures = []  # the next key frame mends a damaged one
            for picture in pictures:
                check_size(picture.width, picture.height, self.name)
                converter = converter or Converter(picture)
                yield partial(_converted, picture, converter, reformatter)
                deadline = time.monotonic() + _KEY_FRAME_SECONDS
            if time.monotonic() > deadline:
                raise SourceLostError(f"no picture could be decoded for {_KEY_FRAME_SECONDS} s")


class Camera:
    """Through OpenCV, which numbers cameras in the same way on every system."""

    def __init__(self, device: int | str) -> None:
        self._device, self.name = device, f"camera {device}"

    def read(self) -> Generator[LazyPicture, None, None]:
        capture = cv2.VideoCapture(self._device, cv2.CAP_ANY if isinstance(self._device, int) else cv2.CAP_V4L2)
        try:
            if not capture.isOpened():
                raise SourceLostError("it is not plugged in, or another program is using it")
            while (frame := capture.read())[0]:
                yield partial(np.ascontiguousarray, frame[1][..., ::-1])
            raise SourceLostError("it stopped giving frames")
        finally:
            capture.release()


class Playback:
    """For trying examples and thresholds on a recording, as if it were live."""

    def __init__(self, path: Path) -> None:
        self._video, self.name = open_video(path), str(path)

    def read(self) -> Generator[LazyPicture, None, None]:
        began = time.monotonic()
        for frame in self._video.frames():
            time.sleep(max(began + frame.seconds - time.monotonic(), 0))
            yield partial(np.asarray, frame.image)


def _converted(picture: av.VideoFrame, converter: Converter, reformatter: VideoReformatter) -> Picture:
    return as_picture(converter.raw(picture, reformatter))
