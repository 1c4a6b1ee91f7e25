"""Exit statuses, errors and notices, and the checks that come before any heavy import."""

import logging
import sys
import traceback
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.live.address import is_address
from fewvos.text import printable

FAILED, INTERRUPTED = 1, 130


def print_error(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)


class _Notices(logging.Handler):
    """Looks up standard error anew each time, since a progress bar takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)
        if record.exc_info:
            traceback.print_exception(*record.exc_info)


_NOTICES = _Notices(logging.WARNING)


def show_notices() -> None:
    """Print the library's warnings, which may hold file names."""
    logging.getLogger("fewvos").addHandler(_NOTICES)


def check_examples_and_out(examples: Path, out: Path) -> None:
    """The commonest slips are answered before anything heavy is imported."""
    check_exists(examples, "examples")
    standing = next(folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists())
    if not standing.is_dir():
        raise FewvosError(f"{standing} is a file; --out takes a folder.")


def check_exists(path: Path, what: str) -> None:
    if path.exists():
        return
    if is_address(path):  # not repeated, since it may hold a password
        raise FewvosError(f"The {what} cannot be an address. For a stream, use `fewvos watch EXAMPLES ADDRESS`.")
    raise FewvosError(f"{path} does not exist. Check the path of the {what}.")


def check_sheet_path(path: Path | None) -> None:
    if path and (path.suffix.lower() not in (".jpg", ".jpeg", ".png") or path.is_dir()):
        raise FewvosError(f"The sheet cannot be saved as {path}; name a file that ends in .jpg or .png.")
