"""The page's persistent state besides examples and results, in .fewvos/page.json."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from fewvos.files import replacing
from fewvos.methods.protocol import Preset


class FitRecord(BaseModel):
    """The examples and classes that a fit used."""

    class_ids: list[int]  # of its labels; negative for a class that the examples never had
    examples_version: str | None = None  # None if the page has not seen those examples


class AccuracyRecord(BaseModel):
    examples_version: str
    preset: str
    examples: int
    j: float
    interval: tuple[float, float] | None
    sentences: list[str]


class PageState(BaseModel):
    version: Literal[1] = 1
    preset: Preset | None = None
    last_export: str | None = None  # its name in exports/
    fits: dict[str, FitRecord] = {}  # by the digest of their examples
    accuracy: list[AccuracyRecord] = []  # the oldest first


class PageStateFile:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self.values = PageState()
        with suppress(FileNotFoundError, ValidationError):  # it holds nothing that cannot be chosen or computed again
            self.values = PageState.model_validate_json(path.read_bytes())

    @contextmanager
    def changing(self) -> Iterator[PageState]:
        with self._lock:
            yield self.values
            with replacing(self._path) as draft:
                draft.write_text(self.values.model_dump_json(indent=1), encoding="utf-8")
