"""The HTTP server: a FastAPI application on the loopback address, closed to other origins since it has no passwords."""

import errno
import mimetypes
import re
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewvos.errors import FewvosError
from fewvos.ui.paths import error_message, json_safe
from fewvos.ui.routes import router
from fewvos.ui.workspace import Workspace

LOOPBACK = "127.0.0.1"
# The first free one, so that a restart keeps the origin under which the browser stores unsaved edits.
DEFAULT_PORTS = range(8714, 8734)
# Any port is allowed, since an SSH tunnel may change it. Any other host name may be DNS rebinding.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # another folder, or another release, may be served at this address later
}


def serve(workspace: Workspace, port: int | None, on_ready: Callable[[str], object]) -> None:
    """Serve until interrupted. `on_ready` gets the page's URL."""
    with closing(workspace), listen(port) as listener:
        config = uvicorn.Config(
            create_app(workspace), log_level="warning", proxy_headers=False, ws="none", timeout_graceful_shutdown=3
        )
        threading.Thread(target=_warm_up, args=[workspace], daemon=True).start()
        on_ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


def listen(port: int | None) -> socket.socket:
    """Bind a loopback port. 0 takes any free one, and None the first free one of `DEFAULT_PORTS`."""
    for candidate in DEFAULT_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((LOOPBACK, candidate))
        except OSError as error:
            reason = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        else:
            # Nagle's algorithm would hold a small body back for 40 ms, until its headers are acknowledged.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise FewvosError(f"Port {candidate} {reason}. Choose another with --port.")


def create_app(workspace: Workspace) -> ASGIApp:
    mimetypes.add_type("text/javascript", ".js")  # Windows may have another type on record, which browsers refuse
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.include_router(router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    for kind in (FewvosError, OSError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _error_response)
    return SameOriginMiddleware(app)


class SameOriginMiddleware:
    """Refuses requests from other sites, and adds the security headers to every response."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _RESPONSE_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and not _is_same_origin(scope):
            app = JSONResponse({"message": "This server answers only its own page, at 127.0.0.1 or localhost."}, 403)
        await app(scope, receive, send_with_headers)


def _is_same_origin(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _LOOPBACK_HOST.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
        return False
    # An image that another site embeds carries no Origin. A link from there may open the page, but nothing else.
    return headers.get("sec-fetch-site", "none") in ("same-origin", "none") or scope["path"] == "/"


def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"message": json_safe(f"The {first['loc'][-1]} is not valid: {first['msg']}.")}, 400)
    return JSONResponse({"message": error_message(error)}, 400 if isinstance(error, FewvosError) else 500)


def _warm_up(workspace: Workspace) -> None:
    with suppress(FewvosError):  # the first click raises the same error, and the page shows it then
        workspace.outliner.load()
    workspace.write_corrections()
