"""Searching a folder for footage. Each file in it is either taken or passed over with a reason."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.images import count_pages, picture_size
from fewvos.media.paths import (
    IGNORE_MARK,
    is_export,
    is_hidden,
    is_picture,
    is_text,
    is_video,
    listing,
    without_masks,
)
from fewvos.media.source import readable, spread
from fewvos.media.stills import find_namesakes
from fewvos.media.video import conversion_advice, existing, open_video

_ONE_SIZE_SHARE = 0.75  # with fewer pictures of one size, a folder is an album, not a video with a stray frame
_PREVIEW_SUFFIXES = frozenset({".thm", ".lrv", ".lrf"})  # what cameras write beside each video
_PAGED_SUFFIXES = frozenset({".tif", ".tiff", ".webp", ".avif"})
_OWN_NAMES = frozenset({".fewvos", IGNORE_MARK})  # the web page's folder, and the mark: not the user's files
_EXPORT, _NOT_FOOTAGE = "an export of fewvos", "not a video or a picture"


@dataclass
class Found:
    videos: list[Path] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)  # files and whole folders, each with the reason


def search_videos(path: Path | str, *, ignore: Collection[Path] = ()) -> Found:
    """A file or a folder of frames gives itself; any other folder, the footage under it but not under `ignore`.

    Pictures that lie beside videos, or that differ in size, are photographs: each is a video of its own. Folders of
    labelled examples are taken only where there is nothing else.
    """
    path = existing(path)
    if not path.is_dir():
        return Found([path])
    ignored = {each.resolve() for each in ignore}
    found = _search(path, ignored, take_examples=False)
    return found if found.videos else _search(path, ignored, take_examples=True)


def _search(top: Path, ignored: Collection[Path], take_examples: bool) -> Found:
    found, seen, waiting = Found(), set(), [top]
    while waiting:
        folder = waiting.pop()
        try:
            if (real := folder.resolve()) in seen:
                found.passed_over[folder] = "a link to a folder that is searched already"
            elif folder != top and real in ignored:
                continue
            elif folder != top and (reason := _reason_to_skip(folder, take_examples)):
                found.passed_over[folder] = reason
            else:
                seen.add(real)
                files, folders = (
                    [path for path in paths if path.name not in _OWN_NAMES] for paths in listing(folder, hidden=True)
                )
                _sort_files(folder, [file for file in files if not _is_one_of(file, ignored)], found)
                waiting += reversed(folders)
        except (FewvosError, OSError):
            if folder == top:
                raise
            found.passed_over[folder] = "a folder that cannot be read"  # such as a drive's lost+found
    return found


def _is_one_of(file: Path, paths: Collection[Path]) -> bool:
    return any(file.name == path.name and file.resolve() == path for path in paths)


def _reason_to_skip(folder: Path, take_examples: bool) -> str | None:
    if is_hidden(folder.name):
        return "hidden"
    if (folder / IGNORE_MARK).exists():
        return f"{_EXPORT}, or marked with {IGNORE_MARK}"
    if _holds_results(folder):
        return "a folder of results"
    if folder.name == "masks" or (folder.name in ("objects", "candidates") and (folder.parent / "masks").is_dir()):
        return "a folder of masks"
    if not take_examples and (folder / "masks").is_dir() and (folder / "images").exists():
        return "a folder of labelled examples (name it to segment its pictures)"
    return None


def _holds_results(folder: Path) -> bool:
    return (folder / "masks").is_dir() and (folder / "manifest.json").exists()


def _sort_files(folder: Path, files: list[Path], found: Found) -> None:
    reasons = {file: reason for file in files if (reason := _reason_to_pass_over(file))}
    pictures = [file for file in files if file not in reasons and is_picture(file)]
    reasons |= dict.fromkeys(set(pictures).difference(without_masks(pictures)), "the mask of a picture beside it")
    pictures = [file for file in pictures if file not in reasons]
    stems = {file.stem for file in files if file not in reasons and not is_picture(file)}
    if pictures and not stems and _are_frames(pictures):
        found.videos.append(folder)
    else:
        for file in pictures:
            if is_export(file):
                reasons[file] = _EXPORT
            elif file.stem in stems and max(readable(count_pages, [file]), default=1) == 1:
                reasons[file] = "the thumbnail of a video beside it"
        found.videos += [file for file in files if file not in reasons]
    found.passed_over |= {file: reasons[file] for file in files if file in reasons}


def _reason_to_pass_over(file: Path) -> str | None:
    if is_hidden(file.name):
        return "hidden"
    if is_picture(file):
        return None
    if file.suffix.lower() in _PREVIEW_SUFFIXES:
        return "a camera's preview of a video"
    if not file.is_file():  # reading a pipe would never end
        return None if is_video(file) else _NOT_FOOTAGE
    if is_export(file):
        return _EXPORT
    status = file.stat()
    return None if is_video(file) else _probe(file, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=1 << 16)
def _probe(file: Path, size: int, modified: int) -> str | None:
    """Why a file with an unknown suffix is not footage. The page searches its folder every few seconds."""
    if advice := conversion_advice(file):
        return advice
    return None if not is_text(file) and any(readable(open_video, [file])) else _NOT_FOOTAGE


def _are_frames(pictures: list[Path]) -> bool:
    sample = spread(pictures)
    if find_namesakes(pictures) or any(map(is_export, sample)) or any(pages > 1 for pages in _page_counts(pictures)):
        return False
    sizes = Counter(readable(picture_size, sample))
    return max(sizes.values(), default=0) >= _ONE_SIZE_SHARE * sizes.total() > 0


def _page_counts(pictures: list[Path]) -> Iterator[int]:
    """Of every file in a format that often has several pages, and of a sample of the others."""
    paged = [file for file in pictures if file.suffix.lower() in _PAGED_SUFFIXES]
    return readable(count_pages, dict.fromkeys([*spread(pictures), *paged]))
