"""Results into tracks, data sets, tables and overlays."""

from fewvos.export.exporter import FORMATS, Exported, export

__all__ = ["FORMATS", "Exported", "export"]
