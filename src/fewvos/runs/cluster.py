"""Calling a function on the workers of a Ray cluster. Ray schedules the calls, and repeats those of a lost worker."""

import logging
import os
import secrets
import socket
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from itertools import islice
from typing import Any, TypeVar
from unittest import mock

from fewvos.errors import FewvosError, cause_of

Item = TypeVar("Item")
Result = TypeVar("Result")

LOCAL = "local"
_RETRIES = 5
_CALLS_PER_WORKER = 3  # in flight, so that no worker idles while the oldest call is waited for
_MIN_CALLS = 8  # waiting calls are what makes a cluster that scales itself grow
_WORKER_BYTES = 1536 << 20  # a machine with many cores and little memory gets fewer workers
_CPUS_PER_GPU = 4  # for decoding, flow and PNG, which would otherwise starve it
_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 5


class Cluster:
    """One worker for each GPU, or, where there is none, for each core."""

    def __init__(self, device: str | None = None) -> None:
        import ray

        if device not in (None, "auto", "cpu", "cuda"):
            raise FewvosError(f"Ray chooses each worker's device itself; give --device cpu or cuda, not {device!r}.")
        total = ray.cluster_resources()
        gpus = total.get("GPU", 0)
        self.device = device if device in ("cpu", "cuda") else "cuda" if gpus else "cpu"
        self._needs: dict[str, Any] = {
            "num_gpus": int(self.device == "cuda"),
            "num_cpus": min(total.get("CPU", 0) // gpus, _CPUS_PER_GPU) if gpus and self.device == "cuda" else 1,
            "memory": int(min(_WORKER_BYTES, max(node["Resources"].get("memory", 0) for node in ray.nodes()))),
        }

    def map(
        self,
        function: Callable[..., Result],
        items: Iterable[Item],
        *shared: Any,
        cancel: threading.Event | None = None,
        on_failure: Callable[[FewvosError], Result] | None = None,
    ) -> Generator[tuple[Item, Result], None, None]:
        """Yield each item with `function(item, *shared)`, in order. Items are taken only as the workers need them.

        A worker's process lives on between calls, so what `function` caches is loaded once in each. A call that
        fails for good raises, unless `on_failure` gives a result in its place.
        """
        import ray

        remote: Any = ray.remote(max_retries=_RETRIES, max_calls=0, **self._needs)(_call)
        common, items = ray.put(shared), iter(items)
        flying: deque[tuple[Item, Any]] = deque()
        try:
            while True:
                workers = ray.cluster_resources().get("GPU" if self.device == "cuda" else "CPU", 0)
                room = max(int(_CALLS_PER_WORKER * workers), _MIN_CALLS) - len(flying)
                flying.extend((item, remote.remote(function, item, common)) for item in islice(items, max(room, 0)))
                if not flying or (cancel and cancel.is_set()):
                    return
                if ray.wait([flying[0][1]], timeout=_POLL_SECONDS)[0]:
                    item, call = flying.popleft()
                    yield item, _result(call, on_failure)
        finally:
            for _, call in flying:
                ray.cancel(call)


@contextmanager
def connect(address: str, device: str | None = None) -> Iterator[Cluster]:
    """Join the cluster at `address`, or with "local" start one on this machine alone, for the length of the block."""
    if find_spec("ray") is None:
        raise FewvosError("Ray is not installed; add it with `pip install ray`.")
    # Under `uv run`, Ray would otherwise send the whole working folder, videos and all, to the cluster.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    with on_this_machine_only() if address == LOCAL else nullcontext():
        import ray

        joined_before = ray.is_initialized()
        if not joined_before:
            _join(address)
        try:
            if address == LOCAL and device == "cuda" and not ray.cluster_resources().get("GPU"):
                raise FewvosError("There is no device 'cuda' here; leave --device out.")
            yield Cluster(device)
        finally:
            if not joined_before:
                ray.shutdown()


@contextmanager
def on_this_machine_only() -> Iterator[None]:
    """Ray nodes started in this block listen on loopback, ask for a token, and contact no other address."""
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use loopback, and look for no outward route
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",  # Ray runs whatever it is sent, and loopback is open to this machine's other users
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with mock.patch.dict(os.environ, environment):
        from ray._private import node, ray_constants

        # With the dashboard and the usage statistics off, Ray still starts a server that asks the clouds' metadata
        # addresses where it runs. No setting stops that. If a release renames these, the patches raise.
        with (
            mock.patch.object(node.Node, "start_api_server"),
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # in case Ray was imported earlier
        ):
            yield


def _join(address: str) -> None:
    import ray

    host, _, port = address.removeprefix("ray://").rpartition(":")
    if address not in (LOCAL, "auto") and not (host and port.isdecimal()):
        raise FewvosError(f"{address!r} is not the address of a Ray cluster; give HOST:PORT, auto or local.")
    try:
        if address not in (LOCAL, "auto"):  # Ray itself would try a wrong address for minutes
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, OverflowError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise FewvosError(
            f"No Ray cluster answers at {address} ({cause_of(error)}); give HOST:PORT, auto or local."
        ) from error


def _call(function: Callable[..., Result], item: Any, shared: tuple[Any, ...]) -> Result:
    return function(item, *shared)


def _result(call: Any, on_failure: Callable[[FewvosError], Any] | None) -> Any:
    import ray

    try:
        return ray.get(call)
    except ray.exceptions.RayError as error:
        cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else type(error)
        advice = "Check that the workers have enough memory and this release of fewvos; the same command carries on."
        failure = cause if isinstance(cause, FewvosError) else FewvosError(f"A Ray worker failed: {cause!r}. {advice}")
        if on_failure:
            return on_failure(failure)
        raise failure from error
