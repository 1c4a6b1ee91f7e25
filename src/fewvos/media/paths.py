"""Which files are pictures and videos, and the order in which people expect them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from natsort import natsort_keygen, ns

from fewvos.errors import unreadable

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2", ".ppm", ".pgm", ".pbm"}
    | {".heic", ".heif", ".hif"}
)
# A file with one of these is a video even if it cannot be opened. Of any other file, FFmpeg decides.
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".avi", ".mkv", ".webm", ".ogv", ".wmv", ".asf", ".flv", ".gif"}
    | {".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".mxf", ".dv", ".dav", ".y4m", ".mjpeg", ".h264", ".hevc"}
)
IGNORE_MARK = ".fewvos-ignore"  # a file of this name keeps a search for videos out of its folder
EXPORT_TAG = "fewvos export"  # in the head of a file, keeps a search from taking it for footage
_MASK_STEM = re.compile(r"(.+?)(_cp)?_masks?", re.IGNORECASE)
_HEAD_BYTES = 4096
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
_natural = natsort_keygen(alg=ns.IGNORECASE)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def without_masks(pictures: Sequence[Path]) -> list[Path]:
    """Leave out each mask that is named after a picture beside it, as Cellpose and Roboflow name them."""
    stems = {file.stem for file in pictures}
    return [file for file in pictures if not ((mask := _MASK_STEM.fullmatch(file.stem)) and mask[1] in stems)]


def is_hidden(name: str) -> bool:
    """Such as what file managers leave."""
    return name[0] == "." or name in _SYSTEM_FOLDERS


def read_head(source: Path | bytes) -> bytes:
    """A file's first bytes, which tell its format; none if it cannot be read, which whoever opens it reports."""
    if isinstance(source, bytes):
        return source[:_HEAD_BYTES]
    with suppress(OSError), source.open("rb") as file:
        return file.read(_HEAD_BYTES)
    return b""


def is_export(file: Path) -> bool:
    return file.is_file() and EXPORT_TAG.encode() in read_head(file)


def is_text(file: Path) -> bool:
    head = read_head(file)
    return b"\0" not in head and not head.startswith(b"YUV4MPEG")


def listing(folder: Path, *, hidden: bool = False) -> tuple[list[Path], list[Path]]:
    """A folder's files and its subfolders, in natural order (2 before 10); the hidden ones only if asked for."""
    try:
        with os.scandir(folder) as found:
            entries = [entry for entry in found if hidden or not is_hidden(entry.name)]
    except OSError as error:
        raise unreadable(folder, error) from error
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
