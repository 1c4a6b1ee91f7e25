"""The layout of a project's folder, the check that links stay inside it, and safe names and messages."""

import hashlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from fewvos.errors import FewvosError, describe
from fewvos.files import free_path
from fewvos.media.paths import is_picture

_MAX_STEM_BYTES = 120  # half of what file systems allow, which leaves room for a suffix


@dataclass(frozen=True)
class ProjectPaths:
    videos: Path  # only ever read, unless it is also `work`
    work: Path

    @property
    def added_videos(self) -> Path:
        return self.videos if self.videos == self.work else self.work / "added"

    @property
    def examples(self) -> Path:
        return self.work / "examples"

    @property
    def results(self) -> Path:
        return self.work / "results"

    @property
    def exports(self) -> Path:
        return self.work / "exports"

    @property
    def private(self) -> Path:
        return self.work / ".fewvos"

    @property
    def photos(self) -> Path:
        """Photographs without a drawing. As examples, their empty masks would mark every class as absent."""
        return self.private / "photos"

    @property
    def key(self) -> str:
        """Identifies the project, since another may later be served at the same URL."""
        return hashlib.sha256(os.fsencode(self.work)).hexdigest()[:16]

    @property
    def proposals(self) -> Path:
        """The examples that a search by name has found, until they are accepted or rejected."""
        return self.private / "proposals"

    @property
    def new_proposals(self) -> Path:
        return self.private / "proposals-next"

    @property
    def bin(self) -> Path:
        return self.private / "removed"

    @property
    def examples_lock(self) -> BaseFileLock:
        """Held to change the examples, and by the worker while it reads them."""
        return FileLock(self.private / "examples.lock", is_singleton=True)  # so that a thread can take it again

    def photo_files(self) -> dict[str, Path]:
        return {
            path.stem: path for path in sorted(self.photos.glob("[!.]*")) if is_picture(path) and self.contains(path)
        }

    def new_bin_item(self, kind: str) -> Path:
        """A free path in the bin, named TIME-KIND."""
        self.bin.mkdir(parents=True, exist_ok=True)
        return free_path(self.bin / f"{time.strftime('%Y%m%d-%H%M%S')}-{kind}")

    def contains(self, path: Path) -> bool:
        real = path.resolve()
        return real.is_relative_to(self.videos) or real.is_relative_to(self.work)

    def check_inside(self, path: Path) -> Path:
        """Return the path, or raise if a link leads it out of the project."""
        if not self.contains(path):
            raise FewvosError(f"{path} is a link to a place outside the folder. Copy it in, or open the folder there.")
        return path


def file_stem(text: str) -> str:
    """Sanitise text into a stem that is valid on every file system, and is neither a path nor hidden."""
    plain = re.sub(r'[<>:"/\\|?*\x00-\x1f]+|^[. ]*\.', "_", text)
    return plain.encode(errors="ignore")[:_MAX_STEM_BYTES].decode(errors="ignore").strip(". ") or "unnamed"


def json_safe(path: Path | str) -> str:
    """Escape the bytes of a file name that are not valid UTF-8, which JSON cannot carry."""
    return os.fsencode(path).decode(errors="backslashreplace")


def error_message(error: Exception) -> str:
    if isinstance(error, FewvosError | OSError):
        return json_safe(describe(error))
    return json_safe(f"An internal error occurred ({error!r}); please report it.")
