"""Zip archives as tools export them, read within limits."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewvos.errors import FewvosError, cause_of
from fewvos.media.paths import listing

MAX_MEMBERS = 500_000
MAX_UNPACKED_BYTES = 20_000_000_000
# Masks and text shrink a lot, pictures hardly at all. An archive that swells more than this is no data set.
_MAX_SWELLING, _FREE_BYTES = 100, 500_000_000


def member_names(path: Path) -> list[str]:
    """Empty if it is no zip archive."""
    if not zipfile.is_zipfile(path):
        return []
    with _opened(path) as archive:
        return [member.filename for member in _members(archive)]


def contents(path: Path) -> list[bytes]:
    """Every file of a small archive."""
    with _opened(path) as archive:
        return [archive.read(member) for member in _checked(archive, path, _FREE_BYTES)]


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with the archive's files. Errors within the block name them as inside the archive."""
    with tempfile.TemporaryDirectory(prefix="fewvos-") as temporary:
        root = Path(temporary, "archive")  # one level down, so that nothing lies beside the data
        root.mkdir()
        limit = min(MAX_UNPACKED_BYTES, _FREE_BYTES + _MAX_SWELLING * path.stat().st_size, shutil.disk_usage(root).free)
        with _opened(path) as archive:
            for member in _checked(archive, path, limit):
                member.filename = member.filename.replace("\\", "/")  # as older Windows tools write them
                # This drops ".." and drives from the name, makes no links, and stops at the stated size.
                archive.extract(member, root)
        files, folders = listing(root)
        try:
            yield folders[0] if len(folders) == 1 and not files else root
        except FewvosError as error:
            raise type(error)(str(error).replace(str(root), str(path))) from error


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise FewvosError(
            f"{path} cannot be unpacked ({cause_of(error)}). Download it again, or give the folder."
        ) from error


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Without the folders, and what macOS adds."""
    files = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    return [member for member in files if not member.filename.startswith("__MACOSX/")]


def _checked(archive: zipfile.ZipFile, path: Path, limit: int) -> list[zipfile.ZipInfo]:
    members = _members(archive)
    size = sum(member.file_size for member in members)
    if size > limit or len(members) > MAX_MEMBERS:
        raise FewvosError(
            f"{path} holds {len(members):,} files of {size:,} bytes, over the limit of {MAX_MEMBERS:,} files and "
            f"{limit:,} bytes. Unpack the part that you need, and give the folder."
        )
    return members
