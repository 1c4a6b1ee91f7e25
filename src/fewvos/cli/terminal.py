"""Exit statuses, and text that is safe to print."""

import sys

from fewvos.errors import FewvosError

FAILED, INTERRUPTED = 1, 130


def describe(error: FewvosError | OSError) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def print_error(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)


def printable(text: str) -> str:
    """A file's name may hold a line break, or codes that a terminal would obey."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
