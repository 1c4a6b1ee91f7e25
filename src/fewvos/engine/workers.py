"""One thread a core, each running whole frames: small networks scale far better so than split across cores."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch

Map = Callable[..., Iterator[Any]]  # the built-in map, or a pool's

MOST_WORKERS = 8  # a chunk has little more independent work than this, and they share the interpreter


@cache
def workers(device: torch.device) -> ThreadPoolExecutor:
    """The process's pool. Its threads run PyTorch on one core each, so results do not depend on the core count."""
    cores = torch.get_num_threads()
    count = 1 if device.type == "mps" else min(cores, MOST_WORKERS)  # Apple's back end is not thread-safe
    all_started = threading.Barrier(count)

    def keep_to_one_core(_: int) -> None:
        torch.get_num_threads()  # a thread's first call resets its count to the process's
        all_started.wait()
        torch.set_num_threads(1)

    pool = ThreadPoolExecutor(count, thread_name_prefix="fewvos-engine")
    list(pool.map(keep_to_one_core, range(count)))
    torch.set_num_threads(cores)  # the call above also changed what threads started later would get
    return pool
