"""Finding and opening videos: files, folders of frames and single photographs."""

from collections import Counter
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.media.images import opened, upright_size
from fewvos.media.paths import is_picture, is_video, listing, walk
from fewvos.media.source import Video
from fewvos.media.stills import Stills, spread

__all__ = ["IGNORE_MARK", "Video", "find_videos", "open_video"]

IGNORE_MARK = ".fewvos-ignore"  # a file of this name keeps a search for videos out of its folder
_ONE_SIZE_SHARE = 0.75  # with fewer pictures of one size, a folder is an album, not a video with a stray frame


def open_video(path: Path | str) -> Video:
    path = _existing(path)
    if path.is_dir():
        pictures = [file for file in listing(path)[0] if is_picture(file)]
        if not pictures:
            raise FewvosError(f"{path} holds no frames. Give a video file, or a folder of JPEG or PNG pictures.")
        return Stills(path, pictures)
    if is_picture(path):
        return Stills(path, [path])
    from fewvos.media.video_file import VideoFile  # loads FFmpeg

    return VideoFile(path)


def find_videos(path: Path | str) -> list[Path]:
    """A file or a folder of frames gives itself; any other folder, the videos and folders of frames under it.

    Pictures that lie beside videos, or that differ in size, are photographs: each is a video of its own.
    """
    path = _existing(path)
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    for folder, files in walk(path, skip=_is_not_footage):
        stems = {file.stem for file in files if is_video(file)}
        pictures = [file for file in files if is_picture(file)]
        if pictures and not stems and _are_frames(pictures):
            found.append(folder)
        else:  # a picture with a video's stem is its thumbnail
            found += [file for file in files if is_video(file) or (is_picture(file) and file.stem not in stems)]
    if not found:
        raise FewvosError(f"{path} holds no videos or pictures. Give a video file, or a folder of videos or frames.")
    return found


def _existing(path: Path | str) -> Path:
    path = Path(path)
    try:
        path.stat()
    except FileNotFoundError:
        raise FewvosError(f"{path} does not exist. Check the path of the video.") from None
    except OSError as error:
        raise FewvosError(f"{path} cannot be read ({error.strerror}). Check the path of the video.") from error
    return path


def _is_not_footage(folder: Path) -> bool:
    """Examples and earlier results, which both keep a folder of masks, and whatever is marked to be left alone."""
    try:
        return (
            folder.name == "masks"
            or (folder / IGNORE_MARK).exists()
            or ((folder / "masks").is_dir() and any((folder / name).exists() for name in ("images", "manifest.json")))
        )
    except PermissionError:
        return True  # such as a drive's lost+found


def _are_frames(pictures: list[Path]) -> bool:
    sizes: Counter[tuple[int, int]] = Counter()
    for file in spread(pictures):
        try:
            with opened(file) as image:
                sizes[upright_size(image)] += 1
        except FewvosError:
            continue  # it is reported when its turn comes, so that it does not stop the other videos
    return max(sizes.values(), default=0) >= _ONE_SIZE_SHARE * sizes.total()
