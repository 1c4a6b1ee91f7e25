"""The export formats that the page offers, their paths, and their download."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.export import FORMATS
from fewvos.files import drafting, free_path
from fewvos.media.paths import IGNORE_MARK
from fewvos.ui.paths import ProjectPaths
from fewvos.ui.schemas import ExportRequest
from fewvos.ui.tasks import ExportTask

_TITLES = {
    "coco": ("COCO", "Frames and one JSON file"),
    "ytvis": ("YouTube-VIS", "Objects tracked over time"),
    "cvat": ("CVAT", "To carry on labelling there"),
    "yolo": ("YOLO", "Polygons, ready to train on"),
    "labelme": ("LabelMe", "A JSON file for each frame"),
    "voc": ("PASCAL VOC", "A PNG mask for each frame"),
    "overlay": ("Overlay video", "An mp4 with the masks on it"),
    "csv": ("Summary table", "Which videos show what"),
    "objects": ("Table of objects", "Track, size and place by frame"),
    "counts": ("Table of counts", "How many in each frame"),
    "labels": ("Label stack", "Tracks, for napari and Fiji"),
    "report": ("Report", "A page of events, with pictures"),
}
EXPORTS = [
    dict(zip(("title", "summary"), _TITLES.get(name, (name, "")), strict=True))
    | {"name": name, "data_set": bool(kind.shapes), "measures": kind.measures}
    for name, kind in FORMATS.items()
]


def export_task(paths: ProjectPaths, request: ExportRequest, videos: list[str]) -> ExportTask:
    """The task that exports the results named in `videos` to a new path under exports/."""
    if request.format not in FORMATS:
        raise FewvosError(f"There is no format {request.format!r}. Choose from: {', '.join(FORMATS)}.")
    if not videos:
        raise FewvosError("No video has finished results yet. Run first.")
    paths.exports.mkdir(exist_ok=True)
    (paths.exports / IGNORE_MARK).touch()  # or the exported frames would be taken for videos to segment
    options = {
        "format": request.format,
        "videos": videos,
        "every": request.every,
        "min_score": request.min_score or None,
        "shapes": "boxes" if request.boxes else None,
        "validation": request.validation,
        "pixel_size": request.pixel_size.strip() or None,
        "interval": request.interval.strip() or None,
    }
    suffix = ".csv" if FORMATS[request.format].always_file else ""
    return ExportTask(paths.results, free_path(paths.exports / f"{request.format}{suffix}"), options)


def find_export(paths: ProjectPaths, name: str) -> Path:
    if not (path := next((path for path in paths.exports.glob("[!.]*") if path.name == name), None)):
        raise FewvosError(f"There is no export {name!r}. It may have been moved.")
    return paths.check_inside(path)


@contextmanager
def zipped(paths: ProjectPaths, folder: Path) -> Iterator[Path]:
    """A temporary zip archive of the folder."""
    for link in filter(Path.is_symlink, folder.rglob("*")):
        paths.check_inside(link)
    with drafting(paths.private, ".zip") as archive:
        shutil.make_archive(str(archive.with_suffix("")), "zip", folder.parent, folder.name)
        yield archive
