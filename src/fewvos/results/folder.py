"""The parts of one video's results folder, its lock, and putting new results in place of old ones."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.results.manifest import Manifest

MANIFEST, ROWS, MASKS, CANDIDATES = "manifest.json", "frames.jsonl", "masks", "candidates"
PARTS = (MASKS, CANDIDATES, ROWS, MANIFEST)  # all else in the folder is the user's, and is never touched
REPLACEMENT = ".replacement"  # new results grow here, with the same parts, while the old ones stand
UNAMENDED = f"{CANDIDATES}/.unamended"  # frames as they were before a correction; they go when the candidates go
_DISCARDED = ".discarded"


class BusyError(FewvosError):
    """Another run is writing these results."""


def holds_results(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / ROWS).is_file()


@contextmanager
def locked(folder: Path, wait_seconds: float = 0) -> Iterator[None]:
    """Hold the sole right to change `folder`. The system frees it when its process dies."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    held = FileLock(folder / ".lock", thread_local=False)
    try:
        held.acquire(timeout=wait_seconds)
    except Timeout:
        raise BusyError(f"Another run is writing {folder}; wait for it to end.") from None
    try:
        yield
    finally:
        held.release()


def replacement_is_ready(folder: Path) -> bool:
    return (folder / REPLACEMENT / MANIFEST).is_file() and Manifest.load(folder / REPLACEMENT / MANIFEST).complete


def settle(folder: Path) -> None:
    """Move a complete replacement into place. After a crash at any step, calling this again finishes the move.

    The old manifest goes first and the new one comes last, so no manifest ever stands beside another's masks.
    """
    if replacement_is_ready(folder):
        (folder / MANIFEST).unlink(missing_ok=True)
        for part in PARTS:
            if (folder / REPLACEMENT / part).exists():
                _discard(folder, part)
                (folder / REPLACEMENT / part).rename(folder / part)
        _discard(folder, REPLACEMENT)
    if (folder / _DISCARDED).exists():
        shutil.rmtree(folder / _DISCARDED)


def drop_replacement(folder: Path) -> None:
    _discard(folder, REPLACEMENT)
    settle(folder)


def _discard(folder: Path, part: str) -> None:
    """Renaming is one step, where deleting is one for each mask."""
    if (folder / part).exists():
        (folder / _DISCARDED).mkdir(exist_ok=True)
        (folder / part).rename(folder / _DISCARDED / part)
