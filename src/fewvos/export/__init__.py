"""Results into data sets, tables, reports and overlays."""

from fewvos.export.exporter import Exported, export
from fewvos.export.options import FORMATS

__all__ = ["FORMATS", "Exported", "export"]
