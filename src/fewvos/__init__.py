"""Few-shot video object segmentation: a few labelled pictures in, masks for every frame out.

Each public name is imported when it is first used, so that `fewvos --help` does not wait for PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewvos.errors import FewvosError as FewvosError
    from fewvos.records import Example as Example
    from fewvos.records import ExampleSet as ExampleSet
    from fewvos.records import Frame as Frame
    from fewvos.records import Prediction as Prediction
    from fewvos.results.reader import find_results as find_results
    from fewvos.results.threshold import set_threshold as set_threshold
    from fewvos.runs.batch import segment_videos as segment_videos
    from fewvos.segmenter import Segmenter as Segmenter

_MODULES = {
    "Example": "records",
    "ExampleSet": "records",
    "FewvosError": "errors",
    "Frame": "records",
    "Prediction": "records",
    "Segmenter": "segmenter",
    "find_results": "results.reader",
    "segment_videos": "runs.batch",
    "set_threshold": "results.threshold",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
