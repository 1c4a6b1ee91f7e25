"""Opening a video: a file, a stack, a folder of frames or a single photograph."""

from pathlib import Path

from fewvos.errors import FewvosError, unreadable
from fewvos.media.images import count_pages, is_tiff
from fewvos.media.paths import is_picture, listing, read_head, without_masks
from fewvos.media.source import Video
from fewvos.media.stills import Animation, Pictures, Stack

__all__ = ["Video", "conversion_advice", "existing", "open_video"]

_MICROSCOPE_SUFFIXES = frozenset({".czi", ".nd2", ".lif", ".oib", ".oir", ".vsi", ".ims", ".zvi"})
_CAMERA_RAW_SUFFIXES = frozenset({".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2"})


def open_video(path: Path | str) -> Video:
    path = existing(path)
    if path.is_dir():
        pictures = without_masks([file for file in listing(path)[0] if is_picture(file)])
        if not pictures:
            raise FewvosError(f"{path} holds no frames. Give a video file, or a folder of JPEG or PNG pictures.")
        return Pictures(path, pictures)
    if not path.is_file():
        raise FewvosError(f"{path} is not a file. For a camera or a stream, use `fewvos watch`.")
    if advice := conversion_advice(path):
        raise FewvosError(f"{path} is {advice}.")
    if is_tiff(path):
        return Stack(path)
    if is_picture(path):
        return Animation(path, pages) if (pages := count_pages(path)) > 1 else Pictures(path, [path])
    from fewvos.media.video_file import VideoFile  # loads FFmpeg

    return VideoFile(path)


def conversion_advice(file: Path) -> str | None:
    """For formats in which FFmpeg would find nothing, or only a preview."""
    if read_head(file)[128:132] == b"DICM":
        return "DICOM, which is not read. Open it in Fiji, and save it as a TIFF stack"
    if file.suffix.lower() in _MICROSCOPE_SUFFIXES:
        return "a microscope's own format, which is not read. Open it in Fiji, and save it as a TIFF stack"
    if file.suffix.lower() in _CAMERA_RAW_SUFFIXES:
        return "a camera's raw format, which is not read. Export it as JPEG or TIFF"
    return None


def existing(path: Path | str) -> Path:
    path = Path(path)
    try:
        path.stat()
    except FileNotFoundError:
        raise FewvosError(f"{path} does not exist. Check the path of the video.") from None
    except OSError as error:
        raise unreadable(path, error) from error
    return path
