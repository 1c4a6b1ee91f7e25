"""Putting an export in its place whole or not at all, and never over or among what is there."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.files import DRAFT, drafting

_UNSEEN = (DRAFT, ".DS_Store", "Thumbs.db", "desktop.ini")  # how the names of drafts and file managers' clutter begin


def check_free(path: Path, *, folder: bool = False) -> None:
    """A folder may exist if it shows as empty."""
    if folder and path.is_dir():
        if any(not child.name.startswith(_UNSEEN) for child in path.iterdir()):
            raise FewvosError(f"{path} is not empty, and an export is never mixed with other files. Give a new --out.")
    elif path.exists() or path.is_symlink():
        raise FewvosError(
            f"{path} exists already, and an export never replaces anything. Remove it, or give a new --out."
        )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose contents move into `folder` if the block succeeds."""
    is_new = not folder.exists()
    with ExitStack() as stack:
        try:
            draft = stack.enter_context(drafting(folder.parent if is_new else folder))
            draft.mkdir()
        except OSError as error:
            raise FewvosError(f"{folder} cannot be written ({error.strerror}). Give another --out.") from error
        yield draft
        if is_new and not folder.exists():
            draft.rename(folder)
            return
        parts = sorted(draft.iterdir(), key=Path.is_file)  # pictures first: annotations are the sign of a whole export
        for part in parts:
            check_free(folder / part.name)
        for part in parts:
            part.rename(folder / part.name)
