"""The error that bad input raises, and other libraries' errors as parts of its message."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_MAX_CAUSE_LENGTH = 200


class FewvosError(Exception):
    """A problem that the user can mend. Its message is one line that names the cause and the cure."""


def cause_of(error: BaseException) -> str:
    """What went wrong, as a short phrase on one line."""
    text = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
    return text[:_MAX_CAUSE_LENGTH].rstrip(". ") or type(error).__name__


def unreadable(path: object, error: OSError) -> FewvosError:
    return FewvosError(f"{path} cannot be read ({cause_of(error)}). Check the path and its permissions.")


def describe(error: FewvosError | OSError) -> str:
    """One line for the user."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {cause_of(error)}."
    return str(error)


def optional_import(name: str) -> ModuleType:
    if find_spec(name) is None:
        raise FewvosError(f"{name} is not installed; add it with `pip install {name}`.")
    return import_module(name)
