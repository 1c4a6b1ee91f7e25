"""Which folder each video's results go to. The order of the arguments never matters."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.formats.documents import folded
from fewvos.media.search import search_videos
from fewvos.results.folder import PARTS
from fewvos.results.reader import read_results
from fewvos.segmenter.options import Place


@dataclass(frozen=True)
class Source:
    path: Path  # absolute
    name: str  # its results go to this path under the results folder


def name_videos(paths: Iterable[Place], out: Place, ignore: Iterable[Place] = ()) -> list[Source]:
    """Find the videos at and under `paths`, but not within `ignore`, and name their results.

    A video is named by its stem, or by its path from the folder that it was found under. Names that collide gain
    the folders that tell them apart, then their suffixes, and at last a hash of their paths.
    """
    out = _absolute(out)
    ignored = [out, *map(_absolute, ignore)]
    names: dict[Path, str] = {}
    for given in paths:
        top = _absolute(given)
        within = [folder for folder in ignored if top in folder.parents]
        for video in map(_absolute, search_videos(given).videos):
            if not any(video.is_relative_to(folder) for folder in within):
                name = _name(video, top if video != top else top.parent)
                names[video] = min(name, names.get(video, name))
    if not names:
        raise FewvosError("There is no video to segment; give a video file, or a folder of videos or frames.")
    for rename in (_with_folders, _with_suffix, _with_hash):
        for group in _collisions(names):
            # A video that was here first keeps its results when a namesake joins it.
            names |= {
                video: rename(video, names[video], group) for video in group if not _owns(video, out / names[video])
            }
    for group in _collisions(names):
        names |= {video: _with_hash(video, names[video], group) for video in group}
    return [Source(path, name) for path, name in names.items()]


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
