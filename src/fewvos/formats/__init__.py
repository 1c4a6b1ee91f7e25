"""Reading labelled pictures: one module for each annotation format, behind `read_examples` and `open_truth`."""

from fewvos.formats.dataset import MaskValues
from fewvos.formats.examples import read_examples, select_classes
from fewvos.formats.folder import write_examples
from fewvos.formats.readers import NoAnnotationsError
from fewvos.formats.summary import summarize
from fewvos.formats.truth import open_truth

__all__ = [
    "MaskValues",
    "NoAnnotationsError",
    "open_truth",
    "read_examples",
    "select_classes",
    "summarize",
    "write_examples",
]
