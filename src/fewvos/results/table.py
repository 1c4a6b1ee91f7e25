"""Objects as a pandas table."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from fewvos.errors import optional_import
from fewvos.records import Box, TrackedObject
from fewvos.results.prediction import Prediction

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = {"frame": int, "seconds": float, "class": str, "track": int, "score": float, "area": int}
_COLUMNS |= {"centroid_x": float, "centroid_y": float}
_COLUMNS |= {"box_left": int, "box_top": int, "box_width": int, "box_height": int}


def to_pandas(predictions: Iterable[Prediction]) -> "DataFrame":
    """A table with a row for each object in each frame. It needs pandas.

    Args:
        predictions: What `Segmenter.segment` yields. For stored results, call their own `to_pandas`.

    Returns:
        The columns `frame`, `seconds`, `class`, `track`, `score`, `area`, `centroid_x`, `centroid_y`, `box_left`,
        `box_top`, `box_width` and `box_height`. Lengths are in pixels.
    """
    return objects_table((each.index, each.seconds, each.objects) for each in predictions)


def objects_table(frames: Iterable[tuple[int, float, Iterable[TrackedObject]]]) -> "DataFrame":
    pandas = optional_import("pandas")
    rows = [
        (index, seconds, each.class_name, each.track, each.score, each.area, *each.centroid, *_xywh(each.box))
        for index, seconds, objects in frames
        for each in objects
    ]
    return pandas.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _xywh(box: Box) -> tuple[int, int, int, int]:
    return box.left, box.top, box.right - box.left, box.bottom - box.top
