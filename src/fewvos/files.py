"""Writing files so that no reader or crash meets half of one, and no file of the user's is lost."""

import errno
import logging
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

DRAFT = ".draft-"  # begins the name of whatever is not finished
_DRAFT_NAME = re.compile(r"\.draft-(export-)?[0-9a-f]{32}")
_ABANDONED_SECONDS = 3600  # for a draft file that has no lock
_RETRY_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3)
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_LEASE_SECONDS = 30


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, with the same suffix, which replaces it if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{DRAFT}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        rename(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def drafting(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a hidden path in `folder`, for a file or a folder that takes long to write.

    What is still there at the end is removed. If the process is killed, the next call for that folder removes it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(folder)
    name = f"{DRAFT}{uuid.uuid4().hex}"
    try:
        with exclusive(folder / f"{name}.lock"):
            try:
                yield folder / f"{name}{suffix}"
            finally:
                _remove(folder / f"{name}{suffix}")
    finally:
        _remove(folder / f"{name}.lock")


def rename(source: Path, target: Path) -> None:
    """Put `source` in place of `target`. Windows refuses while a reader has either open, so wait for that to end."""
    for seconds in _RETRY_SECONDS:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if not hasattr(error, "winerror"):
                raise
            time.sleep(seconds)
    source.replace(target)


def set_aside(path: Path) -> Path:
    """Rename a file or folder of the user's that is in the way, and say so."""
    target = free_path(path.with_stem(f"{path.stem}-kept"))
    rename(path, target)
    say_kept(path, target)
    return target


def say_kept(path: Path, target: Path) -> None:
    logging.getLogger("fewvos").warning("%s was not as fewvos wrote it, and is kept as %s.", path, target)


def free_path(path: Path) -> Path:
    """`path`, or the first of name-2, name-3... that is not taken."""
    paths = (path if number == 1 else path.with_stem(f"{path.stem}-{number}") for number in count(1))
    return next(each for each in paths if not os.path.lexists(each))


@contextmanager
def exclusive(path: Path, wait_seconds: float = 0) -> Iterator[None]:
    """Hold the lock file `path`, or raise TimeoutError. The lock of a process that was killed frees itself."""
    from filelock import FileLock

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, wait_seconds, thread_local=False, fallback_to_soft=False))
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise
            stack.enter_context(_leased(path, wait_seconds))
        yield


@contextmanager
def _leased(path: Path, wait_seconds: float) -> Iterator[None]:
    """For a file system without flock: a claim file that its holder keeps touching, and that lapses otherwise.

    filelock's own fallback never frees another host's lock, and its lease lapses only for a process that keeps waiting.
    """
    claim, released = path.with_name(f"{path.name}-{uuid.uuid4().hex}"), threading.Event()

    def renew() -> None:
        while not released.wait(_LEASE_SECONDS / 6):
            with suppress(OSError):
                os.utime(claim)

    deadline = time.monotonic() + wait_seconds
    try:
        while not _claim_alone(claim, path.name):
            if time.monotonic() >= deadline:
                raise TimeoutError(path)
            time.sleep(_RETRY_SECONDS[3])
        threading.Thread(target=renew, name="fewvos-lease", daemon=True).start()
        yield
    finally:
        released.set()
        claim.unlink(missing_ok=True)


def _claim_alone(claim: Path, lock_name: str) -> bool:
    """Each claims first and looks second, so two never both win. Ages go by the file server's clock."""
    claim.touch()
    now = claim.stat().st_mtime
    for other in set(claim.parent.glob(f"{lock_name}-*")) - {claim}:
        with suppress(FileNotFoundError):
            if now - other.stat().st_mtime < _LEASE_SECONDS:
                claim.unlink()
                return False
            other.unlink()
    return True


def _clear_abandoned(folder: Path) -> None:
    for draft in sorted(folder.glob(f"{DRAFT}*"), key=lambda path: path.suffix == ".lock"):
        if not (name := _DRAFT_NAME.match(draft.name)) or draft.suffix.startswith(".lock-"):
            continue
        lock = folder / f"{name[0]}.lock"
        with suppress(OSError):  # it is being written, or is another user's
            if draft == lock:
                if time.time() - lock.stat().st_mtime > _ABANDONED_SECONDS:
                    with exclusive(lock):
                        lock.unlink()
            elif lock.exists() or draft.is_dir() or time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                with exclusive(lock):
                    _remove(draft)
                _remove(lock)
                logging.getLogger("fewvos").warning("Removed %s, the draft of a command that was killed.", draft)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
