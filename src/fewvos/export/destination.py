"""Putting an export in its place whole or not at all, and never over or among what is there."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewvos.errors import FewvosError

_DRAFT = ".draft-export-"


def check_free(path: Path, *, folder: bool = False) -> None:
    """A folder may exist if it shows as empty."""
    if folder and path.is_dir():
        if any(not child.name.startswith((_DRAFT, ".DS_Store")) for child in path.iterdir()):
            raise FewvosError(f"{path} is not empty, and an export is never mixed with other files. Give a new --out.")
    elif path.exists() or path.is_symlink():
        raise FewvosError(
            f"{path} exists already, and an export never replaces anything. Remove it, or give a new --out."
        )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose contents move into `folder` if the block succeeds."""
    is_new = not folder.exists()
    draft = (folder.parent if is_new else folder) / f"{_DRAFT}{uuid.uuid4().hex}"
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise FewvosError(f"{folder} cannot be written ({error.strerror}). Give another --out.") from error
    try:
        yield draft
        if is_new and not folder.exists():
            draft.rename(folder)
            return
        parts = sorted(draft.iterdir(), key=Path.is_file)  # pictures first: annotations are the sign of a whole export
        for part in parts:
            check_free(folder / part.name)
        for part in parts:
            part.rename(folder / part.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
