"""A camera on loopback, for tests and benchmarks: H.264 over RTSP, or MPEG-TS over HTTP, behind a password."""

import base64
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import av

_SDP = b"v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
_ENCODER = {"preset": "ultrafast", "tune": "zerolatency", "g": "10", "threads": "1"}
_RTP_BYTES = 1400


class StreamServer:
    """Sends `scene(n)` as frame n of each connection, at `rate` frames a second."""

    def __init__(self, scene, *, rate=25, login="", page=None):
        self.scene, self.rate, self.login = scene, rate, login
        self.page = page  # a whole HTTP response to give in place of the stream
        self.stalled = False  # connections stay open, and nothing is sent
        self.paths = []  # of all requests
        self.port = 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """On the port that it had before, if any."""
        self._server = _Server(("127.0.0.1", self.port), _Connection)
        self._server.camera, self._server.stopped = self, threading.Event()
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        """Drops every connection, and refuses new ones."""
        self._server.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def address(self, scheme, login=None, path="/live"):
        login = self.login if login is None else login
        return f"{scheme}://{login}{'@' if login else ''}127.0.0.1:{self.port}{path}"


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.camera = self.server.camera
        with suppress(OSError, av.FFmpegError):  # the client has gone
            while line := self.rfile.readline():
                method, path, protocol = line.decode().split()
                headers = dict(each.decode().strip().split(": ", 1) for each in iter(self.rfile.readline, b"\r\n"))
                self.camera.paths.append(path)
                if not self._answer(method, protocol, headers):
                    return

    def _answer(self, method, protocol, headers):
        """Whether the connection takes another request."""

        def reply(status, *lines, body=b""):
            head = [f"{protocol} {status}", f"CSeq: {headers.get('CSeq', 0)}", *lines, "", ""]
            self.wfile.write("\r\n".join(head).encode() + body)

        login = self.camera.login
        if login and headers.get("Authorization") != f"Basic {base64.b64encode(login.encode()).decode()}":
            reply("401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"', "Content-Length: 0")
        elif self.camera.page:
            self.wfile.write(self.camera.page)
        elif method == "GET":
            reply("200 OK", "Content-Type: video/mp2t", "Connection: close")
            self._send_transport_stream()
        elif method == "DESCRIBE":
            reply("200 OK", "Content-Type: application/sdp", f"Content-Length: {len(_SDP)}", body=_SDP)
        else:
            reply("200 OK", "Session: 1", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
            if method == "PLAY":
                self._send_rtp()
        return protocol.startswith("RTSP") and method != "PLAY"

    def _pictures(self, codec):
        due = time.monotonic()
        for number in count():
            while True:
                due = max(due + 1 / self.camera.rate, time.monotonic())
                if self.server.stopped.wait(due - time.monotonic()):
                    return
                if not self.camera.stalled:
                    break
            picture = av.VideoFrame.from_ndarray(self.camera.scene(number), format="rgb24")
            picture.pts = number
            if not number:
                codec.width, codec.height, codec.pix_fmt = picture.width, picture.height, "yuv420p"
            yield picture

    def _send_transport_stream(self):
        with av.open(SimpleNamespace(write=self.wfile.write), "w", "mpegts", {"flush_packets": "1"}) as container:
            stream = container.add_stream("libx264", rate=self.camera.rate, options=_ENCODER)
            for picture in self._pictures(stream.codec_context):
                container.mux(stream.encode(picture))

    def _send_rtp(self):
        codec, sequence = av.CodecContext.create("libx264", "w"), count()
        codec.framerate, codec.options = self.camera.rate, dict(_ENCODER)
        for picture in self._pictures(codec):
            data = b"".join(map(bytes, codec.encode(picture)))
            payloads = [part for unit in re.split(b"\0?\0\0\1", data)[1:] for part in _fragments(unit)]
            for place, payload in enumerate(payloads, 1):
                kind, stamp = 96 | (0x80 if place == len(payloads) else 0), picture.pts * 90_000 // self.camera.rate
                packet = struct.pack(">BBHII", 0x80, kind, next(sequence) % 65_536, stamp, 1) + payload
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)


def _fragments(unit):
    """A NAL unit as RTP payloads: whole, or in the FU-A fragments of RFC 6184."""
    if len(unit) <= _RTP_BYTES:
        return [unit]
    starts = range(1, len(unit), _RTP_BYTES)
    marks = {starts[0]: 0x80, starts[-1]: 0x40}
    return [
        bytes([unit[0] & 0xE0 | 28, marks.get(at, 0) | unit[0] & 0x1F]) + unit[at : at + _RTP_BYTES] for at in starts
    ]
