"""The figures that the papers print, to set beside a rerun of their protocols."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

GROUPS = ("1", "2", "3", "4", "mean")


@dataclass(frozen=True)
class Row:
    benchmark: str
    shots: int
    variant: str  # as `variant_of` names it
    source: str
    figures: Mapping[str, Sequence[float]]  # by metric, in the order of GROUPS


def _youtube_vis(variant: str, source: str, **figures: Sequence[float]) -> Row:
    return Row("youtube-vis", 5, variant, source, figures)


def _minivspw(variant: str, source: str, **figures: Sequence[float]) -> Row:
    return Row("minivspw", 1, variant, source, figures)


ROWS = (
    _youtube_vis("fan", "DANet, Table 1", J=(39.3, 64.0, 61.2, 59.9, 56.1), F=(38.7, 61.0, 59.7, 57.6, 54.2)),
    _youtube_vis("danet", "DANet, Table 1", J=(41.5, 64.8, 61.3, 61.4, 57.2), F=(40.3, 62.3, 60.2, 59.4, 55.6)),
    _youtube_vis("danet online", "DANet, Table 3", J=(43.2, 65.0, 62.0, 61.8, 58.0), F=(42.3, 62.6, 60.6, 60.0, 56.3)),
    _youtube_vis("pmms", "DANet, Table 3", J=(32.9, 61.1, 56.8, 55.9, 51.7), F=(34.2, 56.2, 49.4, 51.6, 47.9)),
    _youtube_vis("pfenet", "DANet, Table 3", J=(37.8, 64.4, 56.3, 56.4, 53.7), F=(33.7, 55.9, 48.7, 48.9, 46.8)),
    _youtube_vis("ppnet", "DANet, Table 3", J=(45.5, 63.8, 60.4, 58.9, 57.1), F=(35.9, 50.7, 47.2, 48.4, 45.6)),
    _youtube_vis("repri", "TTI, Table 1", mIoU=(45.8, 68.6, 59.3, 64.2, 59.5)),
    _youtube_vis("naive", "TTI, Table 1", mIoU=(36.6, 62.0, 50.2, 55.2, 51.0)),
    _youtube_vis("G", "TTI, Table 3", mIoU=(46.4, 68.9, 59.8, 63.8, 59.7)),
    _youtube_vis("G+L", "TTI, Table 3", mIoU=(46.6, 69.2, 60.0, 64.1, 60.0)),
    _youtube_vis("G+L+K", "TTI, Table 3", mIoU=(47.5, 69.5, 60.5, 63.8, 60.3)),
    # A checkpoint of the authors' does not say how it was trained, so both rows are shown.
    _youtube_vis("G+L+K", "with the contrastive loss", mIoU=(48.2, 69.0, 62.8, 63.1, 60.8)),
    _minivspw("repri", "TTI, Table 2", mIoU=(34.8, 47.5, 32.0, 24.2, 34.6), VC3_tti=(15.9, 17.0, 19.7, 14.1, 16.7)),
    _minivspw("G", "TTI, Table 3", mIoU=(36.2, 47.4, 33.7, 24.4, 35.4)),
    _minivspw("G+L", "TTI, Table 3", mIoU=(36.6, 47.5, 34.0, 24.4, 35.6)),
    _minivspw("G+L+K", "TTI, Table 2", mIoU=(36.4, 48.2, 34.5, 24.5, 35.9), VC3_tti=(17.1, 16.4, 23.4, 14.2, 17.8)),
    Row("pascal-5i", 1, "repri", "RePRI's repository", {"mIoU": (59.8, 68.3, 62.1, 48.5, 59.7)}),
    Row("pascal-5i", 5, "repri", "RePRI's repository", {"mIoU": (64.6, 71.4, 71.1, 59.3, 66.6)}),
)
TERMS = {"naive": "shared_weights", "G": "global_term", "L": "local_term", "K": "keyframe"}


def published_figures(benchmark: str, shots: int, settings: Mapping[str, Any], group: str) -> list[dict[str, Any]]:
    """What was published for a method with those settings on one fold, or for the "mean" of all four."""
    return [
        {"source": row.source, "figures": {name: values[GROUPS.index(group)] for name, values in row.figures.items()}}
        for row in ROWS
        if (row.benchmark, row.shots, row.variant) == (benchmark, shots, variant_of(settings))
    ]


def variant_of(settings: Mapping[str, Any]) -> str | None:
    """A method's row in the papers' tables, from its name and description. None if it has another encoder."""
    backbone = str(settings.get("backbone", ""))
    if "global_term" not in settings:
        if backbone:
            return None
        return f"{settings['method']} online" if settings.get("online_learning") else settings["method"]
    if not backbone.startswith("pspnet"):
        return None
    return "+".join(term for term, name in TERMS.items() if settings[name]) or "repri"
