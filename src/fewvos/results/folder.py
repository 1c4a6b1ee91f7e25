"""The parts of one video's results folder, and its lock."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import exclusive

MANIFEST, ROWS, MASKS, CANDIDATES, OBJECTS = "manifest.json", "frames.jsonl", "masks", "candidates", "objects"
FRAME_PARTS = (MASKS, CANDIDATES, OBJECTS)  # folders with a file for each frame
PARTS = (*FRAME_PARTS, ROWS, MANIFEST)
REPLACEMENT = ".replacement"  # new results grow here, with the same parts, while the old ones stand
UNAMENDED = f"{CANDIDATES}/.unamended"  # frames as they were before a correction; they go when the candidates go
SET_ASIDE = "set-aside"  # the user's files that were in the way of new results


class BusyError(FewvosError):
    """Another run is writing these results."""


def holds_results(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / ROWS).is_file()


@contextmanager
def locked(folder: Path, wait_seconds: float = 0) -> Iterator[None]:
    """Hold the sole right to change `folder`. It does not outlast a process that is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(folder / ".lock", wait_seconds))
        except TimeoutError:
            raise BusyError(f"Another run is writing {folder}; wait for it to end.") from None
        yield
