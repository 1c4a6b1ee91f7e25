"""Which files are pictures and videos, and the order in which people expect them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from natsort import natsort_keygen, ns

from fewvos.errors import FewvosError

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2", ".ppm", ".pgm", ".pbm"}
    | {".heic", ".heif"}  # refused by name: FFmpeg would give one tile, and a search would pass them over in silence
)
# Only a search under a folder goes by these. A file that is named is given to FFmpeg whatever its suffix.
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".avi", ".mkv", ".webm", ".ogv", ".wmv", ".asf", ".flv", ".gif"}
    | {".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".mxf", ".dv", ".dav", ".y4m", ".mjpeg", ".h264", ".hevc"}
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
_natural = natsort_keygen(alg=ns.IGNORECASE)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's files and its subfolders, in natural order (2 before 10), without what file managers leave."""
    try:
        with os.scandir(folder) as found:
            entries = [entry for entry in found if entry.name[0] != "." and entry.name not in _SYSTEM_FOLDERS]
    except OSError as error:
        raise FewvosError(f"{folder} cannot be read ({error.strerror}). Check the path and its permissions.") from error
    entries.sort(key=lambda entry: (_natural(entry.name.rsplit(".", 1)[0]), entry.name))
    return (
        [folder / entry.name for entry in entries if not entry.is_dir()],
        [folder / entry.name for entry in entries if entry.is_dir()],
    )


def walk(root: Path, skip: Callable[[Path], bool] = lambda _: False) -> Iterator[tuple[Path, list[Path]]]:
    """`root` and each folder under it that is not skipped, with its files. A link is followed once."""
    seen: set[Path] = set()
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            files, folders = listing(folder)
            yield folder, files
            waiting += [child for child in reversed(folders) if not skip(child)]


def files_under(root: Path) -> list[Path]:
    return [file for _, files in walk(root) for file in files]
