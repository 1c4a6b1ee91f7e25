"""The exports that the page offers, and where they go."""

from fewvos.errors import FewvosError
from fewvos.export import FORMATS
from fewvos.media.video import IGNORE_MARK
from fewvos.ui.messages import ExportChoice
from fewvos.ui.places import Places, unused
from fewvos.ui.worker import ExportOrder

_TITLES = {
    "coco": ("COCO", "Frames and one JSON file"),
    "ytvis": ("YouTube-VIS", "Objects tracked over time"),
    "cvat": ("CVAT", "To carry on labelling there"),
    "yolo": ("YOLO", "Polygons, ready to train on"),
    "labelme": ("LabelMe", "A JSON file for each frame"),
    "voc": ("PASCAL VOC", "A PNG mask for each frame"),
    "overlay": ("Overlay video", "An mp4 with the masks drawn on"),
    "csv": ("Summary table", "Which videos show what, and when"),
}
EXPORTS = [
    dict(zip(("title", "summary"), _TITLES.get(name, (name, "")), strict=True), name=name, data_set=bool(kind.shapes))
    for name, kind in FORMATS.items()
]


def export_order(places: Places, choice: ExportChoice) -> ExportOrder:
    if choice.format not in FORMATS:
        raise FewvosError(f"There is no format {choice.format!r}. Choose from: {', '.join(FORMATS)}.")
    places.exports.mkdir(exist_ok=True)
    (places.exports / IGNORE_MARK).touch()  # or the exported frames would be taken for videos to segment
    options = {
        "format": choice.format,
        "every": choice.every,
        "min_score": choice.confident or None,
        "shapes": "boxes" if choice.boxes else None,
        "validation": choice.validation,
    }
    return ExportOrder(
        places.results, unused(places.exports, choice.format, ".csv" * (choice.format == "csv")), options
    )
