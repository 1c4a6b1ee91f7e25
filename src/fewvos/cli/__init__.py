"""The commands."""

import atexit
import gc
import os
import sys
from contextlib import suppress

_COLLECT_AFTER = 100_000  # allocations. At Python's 700, a fifth of PyTorch's import goes on collecting nothing.


def main() -> None:
    status: list[int] = []
    atexit.register(_leave, status)  # registered first, so it runs last
    gc.set_threshold(_COLLECT_AFTER)
    from fewvos.cli.app import run

    status.append(run(sys.argv[1:]))
    sys.exit(status[0])


def _leave(status: list[int]) -> None:
    """Skip the tearing down of modules, which takes PyTorch a third of a second and keeps nothing."""
    if status:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(BrokenPipeError):
                stream.flush()
        os._exit(status[0])
