"""The error that bad input, or a missing optional library, raises."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


class FewvosError(Exception):
    """A problem that the user can mend. Its message is one line that names the cause and the cure."""


def optional_import(name: str) -> ModuleType:
    if find_spec(name) is None:
        raise FewvosError(f"{name} is not installed; add it with `pip install {name}`.")
    return import_module(name)
