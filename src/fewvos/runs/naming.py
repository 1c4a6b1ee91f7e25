"""Which folder each video's results go to. The order of the arguments never matters."""

import hashlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.file_names import portable_name
from fewvos.media.search import search_videos
from fewvos.results.folder import PARTS
from fewvos.results.left_out import LeftOut
from fewvos.results.reader import read_results
from fewvos.segmenter.options import Place
from fewvos.text import folded

_REASONS_SHOWN = 3


@dataclass(frozen=True)
class Source:
    path: Path  # absolute
    name: str  # its results go to this path under the results folder


@dataclass(frozen=True)
class Inputs:
    videos: list[Source]
    passed_over: list[LeftOut]  # every other file and folder that a search met


def name_videos(paths: Iterable[Place], out: Place, ignore: Iterable[Place] = ()) -> list[Source]:
    """The videos of `find_inputs`. That there is none is an error."""
    return require_videos(find_inputs(paths, out, ignore))


def find_inputs(paths: Iterable[Place], out: Place, ignore: Iterable[Place] = ()) -> Inputs:
    """Find the videos at and under `paths`, but not within `out` or `ignore`, and name their results.

    A video is named by its stem, or by its path from the folder that it was found under. Names that collide gain
    the folders that tell them apart, then their suffixes, and at last a hash of their paths.
    """
    out = _absolute(out)
    ignored = [out, *map(_absolute, ignore)]
    names: dict[Path, str] = {}
    passed_over: dict[Path, LeftOut] = {}
    for given in paths:
        top, found = _absolute(given), search_videos(Path(given), ignore=ignored)
        for video in map(_absolute, found.videos):
            name = _name(video, top if video != top else top.parent)
            names[video] = min(name, names.get(video, name))
        for path, reason in found.passed_over.items():
            source = _absolute(path)
            passed_over[source] = LeftOut(source, source.relative_to(top).as_posix(), "passed over", reason)
    # What is also named by itself, or holds what is, has not been passed over.
    taken = {folder for video in names for folder in (video, *video.parents)}
    return Inputs(_unique(names, out), [each for each in passed_over.values() if each.source not in taken])


def require_videos(inputs: Inputs) -> list[Source]:
    if not inputs.videos:
        others = "".join(f" {each.name} is {each.reason}." for each in inputs.passed_over[:_REASONS_SHOWN])
        raise FewvosError(f"There is no video to segment; give a video file, or a folder of videos or frames.{others}")
    return inputs.videos


def _unique(names: dict[Path, str], out: Path) -> list[Source]:
    is_strict = cache(partial(_has_windows_rules, out))

    def allowed(name: str) -> str:
        portable = "/".join(map(portable_name, name.split("/")))
        return portable if portable != name and is_strict() else name

    names = {video: allowed(name) for video, name in names.items()}
    for rename in (_with_folders, _with_suffix, _with_hash):
        for group in _collisions(names):
            # A video that was here first keeps its results when a namesake joins it.
            newcomers = [video for video in group if not _owns(video, out / names[video])]
            names |= {video: allowed(rename(video, names[video], group)) for video in newcomers}
    for group in _collisions(names):
        names |= {video: _with_hash(video, names[video], group) for video in group}
    return [Source(path, name) for path, name in names.items()]


def _has_windows_rules(out: Path) -> bool:
    """Asked of the disk itself, since a memory stick or a share has those rules on any system."""
    try:
        nearest = next(folder for folder in (out, *out.parents) if folder.exists())
        Path(tempfile.mkdtemp(prefix=".?", dir=nearest)).rmdir()
    except OSError:
        return True
    return False


def _absolute(path: Place) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would name a link by its target)


def _name(video: Path, top: Path) -> str:
    *folders, last = video.relative_to(top).parts or ("video",)
    parts = [part.lstrip(".") or "video" for part in (*folders, last if video.is_dir() else video.stem)]
    # One video's results may lie within another's, but not as one of their parts.
    return "/".join(f"{part}_" if place and part.casefold() in PARTS else part for place, part in enumerate(parts))


def _collisions(names: dict[Path, str]) -> list[list[Path]]:
    """Names that are one on a disk that ignores case and the way that accents are composed."""
    groups = defaultdict(list)
    for video, name in names.items():
        groups[folded(name)].append(video)
    return [group for group in groups.values() if len(group) > 1]


def _owns(video: Path, folder: Path) -> bool:
    with suppress(FewvosError, OSError):  # reported when the video's turn comes
        return (results := read_results(folder)) is not None and results.source == video
    return False


def _with_folders(video: Path, name: str, group: Sequence[Path]) -> str:
    if len({each.anchor for each in group}) > 1 or len({each.parent for each in group}) == 1:
        return name
    return _name(video, Path(os.path.commonpath([each.parent for each in group])))


def _with_suffix(video: Path, name: str, group: Sequence[Path]) -> str:
    return f"{name}-{video.suffix[1:]}" if video.suffix and not video.is_dir() else name


def _with_hash(video: Path, name: str, group: Sequence[Path]) -> str:
    return f"{name}-{hashlib.sha256(os.fsencode(video)).hexdigest()[:8]}"
