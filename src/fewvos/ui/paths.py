"""Where the page keeps things, and the rule that it serves nothing from elsewhere."""

import hashlib
import os
import re
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock

from fewvos.errors import FewvosError
from fewvos.media.paths import is_picture

_LONGEST_STEM_BYTES = 120  # half of what file systems allow, which leaves room for a suffix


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
        """Photographs that are not drawn on yet: among the examples they would say that they show no class."""
        return self.private / "photos"

    @property
    def key(self) -> str:
        """Tells this folder from another that is served at the same address later."""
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
        return {path.stem: path for path in sorted(self.photos.glob("[!.]*")) if is_picture(path) and self.holds(path)}

    def new_bin_item(self, kind: str) -> Path:
        """A path for something that the user took away, and may want back."""
        self.bin.mkdir(parents=True, exist_ok=True)
        return unused(self.bin, f"{time.strftime('%Y%m%d-%H%M%S')}-{kind}")

    def holds(self, path: Path) -> bool:
        real = path.resolve()
        return real.is_relative_to(self.videos) or real.is_relative_to(self.work)

    def inside(self, path: Path) -> Path:
        if not self.holds(path):
            raise FewvosError(f"{path} is a link to a place outside the folder. Copy it in, or open the folder there.")
        return path


def unused(folder: Path, stem: str, suffix: str = "") -> Path:
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def file_stem(text: str) -> str:
    """A name that every file system takes, and that can be neither a path nor hidden."""
    plain = re.sub(r'[<>:"/\\|?*\x00-\x1f]+|^[. ]*\.', "_", text)
    return plain.encode(errors="ignore")[:_LONGEST_STEM_BYTES].decode(errors="ignore").strip(". ") or "unnamed"


def as_text(path: Path | str) -> str:
    """A file's name may hold bytes that are no text, which JSON cannot carry."""
    return os.fsencode(path).decode(errors="backslashreplace")


def explained(error: Exception) -> str:
    if isinstance(error, FewvosError):
        return as_text(str(error))
    if isinstance(error, OSError):
        return as_text(f"{error.filename or 'A file'}: {error.strerror or error}. Mend that, and try again.")
    return as_text(f"This met a fault in fewvos ({error!r}); please report it.")
