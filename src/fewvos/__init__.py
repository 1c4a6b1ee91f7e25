"""Few-shot video object segmentation: a few labelled pictures in, masks for every frame out.

Each public name is imported when it is first used, so that `fewvos --help` does not wait for PyTorch.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

_PUBLIC = {
    "Example": "records:Example",
    "ExampleSet": "records:ExampleSet",
    "FewvosError": "errors:FewvosError",
    "Frame": "records:Frame",
    "Prediction": "results.prediction:Prediction",
    "Segmenter": "segmenter:Segmenter",
    "TrackedObject": "records:TrackedObject",
    "export_results": "export:export",
    "find_examples": "find:find_examples",
    "find_results": "results.reader:find_results",
    "score_results": "scoring.report:score",
    "segment_videos": "runs:segment_videos",
    "set_threshold": "results.threshold:set_threshold",
    "suggest_labels": "annotate.representative_frames:suggest",
    "to_pandas": "results.prediction:to_pandas",
    "watch": "live.watching:watch",
}
__all__ = list(_PUBLIC)

if TYPE_CHECKING:
    from fewvos.annotate.representative_frames import suggest as _suggest
    from fewvos.errors import FewvosError as FewvosError
    from fewvos.export import export as _export
    from fewvos.find import find_examples as find_examples
    from fewvos.live.watching import watch as watch
    from fewvos.records import Example as Example
    from fewvos.records import ExampleSet as ExampleSet
    from fewvos.records import Frame as Frame
    from fewvos.records import TrackedObject as TrackedObject
    from fewvos.results.prediction import Prediction as Prediction
    from fewvos.results.prediction import to_pandas as to_pandas
    from fewvos.results.reader import find_results as find_results
    from fewvos.results.threshold import set_threshold as set_threshold
    from fewvos.runs import segment_videos as segment_videos
    from fewvos.scoring.report import score as _score
    from fewvos.segmenter import Segmenter as Segmenter

    export_results, score_results, suggest_labels = _export, _score, _suggest


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_PUBLIC[name]}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
