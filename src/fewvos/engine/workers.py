"""One thread a core, each running whole frames: small networks scale far better so than split across cores."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import torch

T = TypeVar("T")
Map = Callable[..., Iterator[Any]]  # the built-in map, or a pool's

MAX_WORKERS = 8  # a chunk has little more independent work than this, and they share the interpreter


@cache
def workers(device: torch.device) -> ThreadPoolExecutor:
    """The process's pool. Apple's back end is not thread-safe, so it gets one thread."""
    return _single_core_threads(1 if device.type == "mps" else min(torch.get_num_threads(), MAX_WORKERS))


def in_order(pool: ThreadPoolExecutor, function: Callable[[int], T], items: Iterable[int]) -> Generator[T, None, None]:
    """Like `pool.map`, but only a few results ahead, so that the pool leaves the reader its share of the cores."""
    coming: deque[Future[T]] = deque()
    try:
        for item in items:
            coming.append(pool.submit(function, item))
            if len(coming) > MAX_WORKERS:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        for future in coming:
            future.cancel()


def on_one_core(job: Callable[[Callable[[float], object]], None], on_progress: Callable[[float], object]) -> None:
    """Run a job beside the pool. Its progress is reported on this thread, and an exception here stops it."""
    reports: queue.SimpleQueue[float | None] = queue.SimpleQueue()
    stopped = threading.Event()

    def report(done: float) -> None:
        if stopped.is_set():
            raise CancelledError
        reports.put(done)

    with _single_core_threads(1) as thread:
        running = thread.submit(job, report)
        running.add_done_callback(lambda _: reports.put(None))
        try:
            for done in iter(reports.get, None):
                on_progress(done)
        finally:
            stopped.set()
        running.result()


def _single_core_threads(count: int) -> ThreadPoolExecutor:
    """They run PyTorch on one core each, so results do not depend on the number of cores."""
    cores, all_started = torch.get_num_threads(), threading.Barrier(count)

    def keep_to_one_core(_: int) -> None:
        torch.get_num_threads()  # a thread's first call resets its count to the process's
        all_started.wait()
        torch.set_num_threads(1)

    pool = ThreadPoolExecutor(count, thread_name_prefix="fewvos-engine")
    list(pool.map(keep_to_one_core, range(count)))
    torch.set_num_threads(cores)  # the call above also changed what threads started later would get
    return pool
