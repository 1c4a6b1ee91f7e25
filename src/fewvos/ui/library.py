"""The videos in the folder. They are found and opened in the background, so that the page never waits for them."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.paths import listing
from fewvos.media.video import open_video
from fewvos.runs.naming import Source, name_videos
from fewvos.ui.places import Places, as_text, explained

_LEAST_RESCAN_SECONDS = 3
_RESCAN_REST = 20  # times as long as the last search took: a huge folder is searched less often


@dataclass(eq=False)
class Clip:
    name: str  # its path from the folder; the page's only handle on it
    source: Source
    stamp: tuple[int, int]  # size and time of change, to notice a file that was still being copied
    identity: str = ""
    width: int = 0
    height: int = 0
    rate: float = 0
    frames: int = 0  # by its header, until it is first shown
    problem: str | None = None

    @property
    def opened(self) -> bool:
        return bool(self.identity or self.problem)


class Library:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._clips: dict[str, Clip] = {}
        self._scanning, self._opening = threading.Lock(), threading.Lock()
        self._next_scan = 0.0
        self.scan()

    @property
    def clips(self) -> list[Clip]:
        return list(self._clips.values())

    def clip(self, name: str) -> Clip:
        """The video of this name, opened."""
        if name not in self._clips:
            raise FewvosError(f"There is no video {name!r} in this folder. It may have been moved or renamed.")
        clip = self._clips[name]
        self._open(clip)
        if clip.problem:
            raise FewvosError(clip.problem)
        return clip

    def scan(self) -> None:
        places = self._places
        with self._scanning:
            began = time.monotonic()
            try:
                sources = name_videos([places.videos], places.results, [places.examples, places.exports])
            except FewvosError:  # there are none
                sources = []
            clips = {}
            for source in sources:
                if source.path != places.videos and not places.holds(source.path.parent):
                    continue  # not even the names in a linked folder elsewhere are shown
                found = Clip(self._name(source.path), source, _stamp(source.path))
                known = self._clips.get(found.name)
                clips[found.name] = known if known and (known.source, known.stamp) == (source, found.stamp) else found
            self._clips = clips
            now = time.monotonic()
            self._next_scan = now + max(_LEAST_RESCAN_SECONDS, _RESCAN_REST * (now - began))

    def keep_fresh(self) -> None:
        """Start on whatever is new in the folder, and return at once."""
        due = time.monotonic() > self._next_scan
        if (due or not all(clip.opened for clip in self.clips)) and self._opening.acquire(blocking=False):
            threading.Thread(target=self._refresh, args=[due], daemon=True).start()

    def _refresh(self, rescan: bool) -> None:
        try:
            if rescan:
                self.scan()
            for clip in self.clips:
                self._open(clip)
        finally:
            self._opening.release()

    def _name(self, path: Path) -> str:
        return as_text(path.name if path == self._places.videos else path.relative_to(self._places.videos).as_posix())

    def _open(self, clip: Clip) -> None:
        if clip.opened:
            return
        try:
            path = self._places.inside(clip.source.path)
            for link in filter(Path.is_symlink, listing(path)[0] if path.is_dir() else ()):
                self._places.inside(link)
            video = open_video(path)
            clip.width, clip.height, clip.rate = video.width, video.height, float(video.rate)
            clip.frames = clip.frames or video.estimated_frames or video.count_frames()
            clip.identity = video.identity
        except (FewvosError, OSError) as error:
            clip.problem = explained(error)


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.lstat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns
