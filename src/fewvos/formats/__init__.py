"""Annotation formats: one module each, for reading and writing."""

from fewvos.formats.examples import DEFAULT_LIMIT, read_examples, select_classes

__all__ = ["DEFAULT_LIMIT", "read_examples", "select_classes"]
