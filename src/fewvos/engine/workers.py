"""One thread a core, each running whole frames: small networks scale far better so than split across cores."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import torch

from fewvos.methods.protocol import OnProgress

Map = Callable[..., Iterator[Any]]  # the built-in map, or a pool's

MAX_WORKERS = 8  # a chunk has little more independent work than this, and they share the interpreter


@cache
def workers(device: torch.device) -> ThreadPoolExecutor:
    """The process's pool. Apple's back end is not thread-safe, so it gets one thread."""
    return _single_core_threads(1 if device.type == "mps" else min(torch.get_num_threads(), MAX_WORKERS))


def beside_the_pool(jobs: Sequence[Callable[[OnProgress], None]], on_progress: OnProgress) -> None:
    """Run each job on a thread of its own. Their progress is reported on this thread, and an exception stops them."""
    reports: queue.SimpleQueue[tuple[int, float] | None] = queue.SimpleQueue()
    stopped, shares = threading.Event(), [0.0] * len(jobs)

    def report(number: int, done: float) -> None:
        if stopped.is_set():
            raise CancelledError
        reports.put((number, done))

    with _single_core_threads(len(jobs)) as threads:
        running = [threads.submit(job, partial(report, number)) for number, job in enumerate(jobs)]
        for future in running:
            future.add_done_callback(lambda _: reports.put(None))
        try:
            for _ in jobs:
                for number, done in iter(reports.get, None):
                    shares[number] = done
                    on_progress(sum(shares) / len(jobs))
        finally:
            stopped.set()
        for future in running:
            future.result()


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
