"""Annotation formats: one module each, for reading and writing."""

from fewvos.formats.examples import read_examples, select_classes

__all__ = ["read_examples", "select_classes"]
