"""What each export format takes and gives, and an export's options, checked before anything is read."""

from dataclasses import dataclass
from pathlib import Path

from fewvos.errors import FewvosError
from fewvos.export.target import Shapes


@dataclass(frozen=True)
class Format:
    writer: str  # its `write(target, clips)`, under this package; imported only when used
    suffix: str | None = None  # an --out that ends so names a file; any other names a folder
    shapes: tuple[Shapes, ...] = ()  # what a data set can hold, the default first
    always_file: bool = False
    one_video_a_file: bool = False
    measures: bool = False  # whether it takes a pixel size
    lists_every_input: bool = False  # unfinished and failed ones too


_ANY_SHAPES: tuple[Shapes, ...] = ("masks", "polygons", "boxes")
FORMATS = {
    "coco": Format("writers.coco:write", ".json", _ANY_SHAPES),
    "ytvis": Format("writers.ytvis:write", ".json", _ANY_SHAPES),
    "cvat": Format("writers.cvat:write", ".xml", ("polygons", "masks", "boxes"), one_video_a_file=True),
    "yolo": Format("writers.yolo:write", None, ("polygons", "boxes")),
    "labelme": Format("writers.labelme:write", None, ("polygons", "boxes")),
    "voc": Format("writers.voc:write", None, ("masks", "boxes")),
    "overlay": Format("writers.overlay:write", ".mp4", one_video_a_file=True),
    "csv": Format("writers.summary:write", ".csv", always_file=True, lists_every_input=True),
    "objects": Format("writers.measurements:write_objects", ".csv", always_file=True, measures=True),
    "counts": Format("writers.measurements:write_counts", ".csv", always_file=True, measures=True),
    "labels": Format("writers.label_stack:write", ".tif", one_video_a_file=True, measures=True),
    "report": Format("report.writer:write", ".html", lists_every_input=True),
}
_SPELLINGS = {".tiff": ".tif", ".htm": ".html"}
_FILE_SUFFIXES = {kind.suffix for kind in FORMATS.values()} | {
    *(".zip", ".yaml", ".txt", ".xlsx", ".tsv", ".pdf", ".png", ".mov", ".avi", ".webm", ".gif")
}


@dataclass(frozen=True)
class ExportOptions:
    """See `export`."""

    format: str
    every: int
    min_score: float | None
    negatives: float | None
    shapes: Shapes | None
    validation: float
    pictures: bool
    pixel_size: tuple[float, str] | None
    interval: float | None
    gap: float | None
    skip_unfinished: bool

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise FewvosError(f"There is no format {self.format!r}. Choose from: {', '.join(FORMATS)}.")
        in_range = self.every >= 1 and 0 <= (self.min_score or 0) <= 1 and 0 <= self.validation < 1
        if not (in_range and 0 <= (self.negatives or 0) <= 1000):
            raise FewvosError(
                "A value is out of range. Give --every from 1, --min-score from 0 to 1, --negatives from 0 to 1000, "
                "and --val under 1."
            )
        self._check_they_apply()

    def _check_they_apply(self) -> None:
        name, shapes = self.format, self.kind.shapes
        if not shapes and (self.shapes or self.validation or self.negatives is not None):
            raise FewvosError(
                f"The format {name} is not a data set. Leave out --masks, --polygons, --boxes, --val and --negatives."
            )
        if self.shapes and self.shapes not in shapes:
            raise FewvosError(
                f"The format {name} cannot hold {self.shapes}, only {' or '.join(shapes)}. Choose another."
            )
        if name == "overlay" and not self.pictures:
            raise FewvosError("An overlay is not a data set, and needs its pictures. Leave out --no-pictures.")
        if self.negatives is not None and self.min_score is None:
            raise FewvosError("Without --min-score, every empty frame is kept. Add it, or leave out --negatives.")
        if self.pixel_size and not self.kind.measures:
            raise FewvosError(f"The format {name} holds no real lengths. Leave out --pixel-size.")
        if self.gap and name != "report":
            raise FewvosError(f"The format {name} has no events. Leave out --gap.")

    @property
    def kind(self) -> Format:
        return FORMATS[self.format]

    @property
    def takes_whole_frames(self) -> bool:
        """Such a format has the video's pictures, and `min_score` chooses its frames, not single objects."""
        return bool(self.kind.shapes) or self.format == "overlay"

    def place(self, out: Path) -> tuple[Path, str | None]:
        """The folder to write into, and the file's name if `out` is to be one file."""
        kind, suffix = self.kind, _SPELLINGS.get(out.suffix.lower(), out.suffix.lower())
        if out.is_dir():
            return out, f"{'videos' if self.format == 'csv' else self.format}.csv" if kind.always_file else None
        is_file = kind.always_file or suffix == kind.suffix
        if suffix in _FILE_SUFFIXES - {kind.suffix} or (is_file and self.validation):
            wanted = f"a folder or a {kind.suffix} file" if kind.suffix and not self.validation else "a folder"
            raise FewvosError(f"This {self.format} export cannot be written to {out}. Give {wanted} as --out.")
        return (out.parent, out.name) if is_file else (out, None)
