"""Serving a workspace on this machine's loopback address, and on no other."""

import errno
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress

import uvicorn

from fewvos.errors import FewvosError
from fewvos.ui.app import create_app
from fewvos.ui.workspace import Workspace

LOOPBACK = "127.0.0.1"
USUAL_PORTS = range(8714, 8734)  # the same port each time, if it is free: unsaved drawings wait under the address


def serve(workspace: Workspace, port: int | None, on_ready: Callable[[str], object]) -> None:
    """Serve until interrupted. `on_ready` gets the page's address. Port 0 takes any free one."""
    with closing(workspace), _listening(port) as listener:
        config = uvicorn.Config(
            create_app(workspace), log_level="warning", proxy_headers=False, ws="none", timeout_graceful_shutdown=3
        )
        threading.Thread(target=_warm_up, args=[workspace], daemon=True).start()
        on_ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


def _listening(port: int | None) -> socket.socket:
    for candidate in USUAL_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((LOOPBACK, candidate))
        except OSError as error:
            reason = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        else:
            # Without this, a small answer waits 40 ms for the acknowledgement of its headers.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise FewvosError(f"Port {candidate} {reason}. Choose another with --port.")


def _warm_up(workspace: Workspace) -> None:
    with suppress(FewvosError):  # the first click meets the same error, and shows it
        workspace.outliner.load()
    workspace.amend_all()
