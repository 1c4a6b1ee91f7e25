"""The exports that the page offers, where they go, and their download."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.export import FORMATS
from fewvos.files import drafting
from fewvos.media.paths import IGNORE_MARK
from fewvos.ui.paths import ProjectPaths, unused
from fewvos.ui.schemas import ExportChoice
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


def export_task(paths: ProjectPaths, choice: ExportChoice, videos: list[str]) -> ExportTask:
    """`videos` are the names of the results to export."""
    if choice.format not in FORMATS:
        raise FewvosError(f"There is no format {choice.format!r}. Choose from: {', '.join(FORMATS)}.")
    if not videos:
        raise FewvosError("No video has finished results yet. Run first.")
    paths.exports.mkdir(exist_ok=True)
    (paths.exports / IGNORE_MARK).touch()  # or the exported frames would be taken for videos to segment
    options = {
        "format": choice.format,
        "videos": videos,
        "every": choice.every,
        "min_score": choice.confident or None,
        "shapes": "boxes" if choice.boxes else None,
        "validation": choice.validation,
        "pixel_size": choice.pixel_size.strip() or None,
        "interval": choice.interval.strip() or None,
    }
    suffix = ".csv" if FORMATS[choice.format].always_file else ""
    return ExportTask(paths.results, unused(paths.exports, choice.format, suffix), options)


def export_named(paths: ProjectPaths, name: str) -> Path:
    if not (path := next((path for path in paths.exports.glob("[!.]*") if path.name == name), None)):
        raise FewvosError(f"There is no export {name!r}. It may have been moved.")
    return paths.inside(path)


@contextmanager
def zipped(paths: ProjectPaths, folder: Path) -> Iterator[Path]:
    """An archive of the folder, which lasts for the block."""
    for link in filter(Path.is_symlink, folder.rglob("*")):
        paths.inside(link)
    with drafting(paths.private, ".zip") as archive:
        shutil.make_archive(str(archive.with_suffix("")), "zip", folder.parent, folder.name)
        yield archive
