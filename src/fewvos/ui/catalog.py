"""The project's videos. They are scanned and probed on a thread, so that the page never waits for them."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.paths import listing
from fewvos.media.video import open_video
from fewvos.runs.naming import Source, find_inputs
from fewvos.ui.paths import ProjectPaths, error_message, file_stem, json_safe

_MIN_RESCAN_SECONDS = 3
_RESCAN_BACKOFF = 20  # times the duration of the last scan, so that a huge folder is scanned less often


@dataclass(eq=False)
class VideoEntry:
    name: str  # its path from the folder; the page's only handle on it
    source: Source
    stamp: tuple[int, int]  # size and time of change, to notice a file that was still being copied
    identity: str = ""
    width: int = 0
    height: int = 0
    checksum: str = ""
    rate: float | None = None  # None if its frames have no times
    is_folder: bool = False
    frames: int = 0  # estimated from the header until the video is first shown
    error: str | None = None

    @property
    def opened(self) -> bool:
        return bool(self.identity or self.error)


def frame_name(video: VideoEntry, frame: int) -> str:
    """The name of a frame's example."""
    return f"{file_stem(video.source.path.stem)}-{video.identity[:8]}-{frame:05d}"


class VideoCatalog:
    def __init__(self, paths: ProjectPaths) -> None:
        self._paths = paths
        self._videos: dict[str, VideoEntry] = {}
        self._scanning, self._opening = threading.Lock(), threading.Lock()
        self._next_scan = 0.0
        self.left_out: dict[str, str] = {}  # every other file and folder, with the reason
        self.scan()

    @property
    def videos(self) -> list[VideoEntry]:
        return list(self._videos.values())

    def video(self, name: str) -> VideoEntry:
        """The video with this name, opened. Raises if it is missing or unreadable."""
        if name not in self._videos:
            raise FewvosError(f"There is no video {name!r} in this folder. It may have been moved or renamed.")
        video = self._videos[name]
        self._open(video)
        if video.error:
            raise FewvosError(video.error)
        return video

    def readable(self) -> list[VideoEntry]:
        for video in self.videos:
            self._open(video)
        return [video for video in self.videos if video.identity]

    def scan(self) -> None:
        paths = self._paths
        with self._scanning:
            start = time.monotonic()
            roots = [root for root in dict.fromkeys([paths.videos, paths.added_videos]) if root.is_dir()]
            own = [paths.examples, paths.exports, paths.results, paths.private]
            inputs = find_inputs(roots, paths.results, own)
            # A linked folder outside the project is listed as left out, without the names in it.
            outside = {path: self._escaping_link(path) for path in (each.source for each in inputs.passed_over)}
            outside |= {source.path: self._escaping_link(source.path) for source in inputs.videos}
            videos = {}
            for source in (source for source in inputs.videos if not outside[source.path]):
                found = VideoEntry(self.name_of(source.path), source, _stamp(source.path))
                known = self._videos.get(found.name)
                videos[found.name] = known if known and (known.source, known.stamp) == (source, found.stamp) else found
            reasons = {each.source: each.reason for each in inputs.passed_over if not outside[each.source]}
            reasons |= {link: "a link to a place outside the folder" for link in outside.values() if link}
            self._videos = videos
            self.left_out = {self.name_of(path): json_safe(why) for path, why in reasons.items() if path not in own}
            now = time.monotonic()
            self._next_scan = now + max(_MIN_RESCAN_SECONDS, _RESCAN_BACKOFF * (now - start))

    def refresh_in_background(self) -> None:
        """Rescan and open new videos on a thread, if that is due."""
        due = time.monotonic() > self._next_scan
        if (due or not all(video.opened for video in self.videos)) and self._opening.acquire(blocking=False):
            threading.Thread(target=self._refresh, args=[due], daemon=True).start()

    def _refresh(self, rescan: bool) -> None:
        try:
            if rescan:
                self.scan()
            for video in self.videos:
                self._open(video)
        finally:
            self._opening.release()

    def name_of(self, path: Path) -> str:
        paths = self._paths
        root = paths.work if path.is_relative_to(paths.added_videos) else paths.videos
        return json_safe(path.name if path == root else path.relative_to(root).as_posix())

    def _escaping_link(self, path: Path) -> Path | None:
        """The linked folder through which a path leaves the project, if it does."""
        paths = self._paths
        if path in (paths.videos, paths.added_videos) or paths.contains(path.parent):
            return None
        return self._escaping_link(path.parent) or path.parent

    def _open(self, video: VideoEntry) -> None:
        if video.opened:
            return
        try:
            path = self._paths.check_inside(video.source.path)
            for link in filter(Path.is_symlink, listing(path)[0] if path.is_dir() else ()):
                self._paths.check_inside(link)
            opened = open_video(path)
            video.width, video.height, video.is_folder = opened.width, opened.height, path.is_dir()
            video.rate = float(opened.rate) if opened.metadata.timed else None
            video.frames = video.frames or opened.estimated_frames or opened.count_frames()
            video.checksum = opened.checksum
            video.identity = opened.identity
        except (FewvosError, OSError) as error:
            video.error = error_message(error)


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.lstat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns
