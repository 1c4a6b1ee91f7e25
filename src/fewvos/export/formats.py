"""What each export format takes and gives."""

from dataclasses import dataclass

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
