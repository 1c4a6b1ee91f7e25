"""The engine as a method. docs/engine.md explains its steps."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from torch import Tensor

from fewvos.methods.engine.classifier import Classifier
from fewvos.methods.engine.finder import Finder
from fewvos.methods.engine.moments import Moment
from fewvos.methods.engine.outliner import Outliner
from fewvos.methods.engine.patches import views_of
from fewvos.methods.engine.presence import Likeness
from fewvos.methods.engine.settings import PRESETS
from fewvos.methods.engine.window import Map, Window
from fewvos.methods.engine.workers import workers
from fewvos.methods.protocol import Choice, Chunking
from fewvos.networks.dinov2 import load_dinov2
from fewvos.networks.runtime import Runtime
from fewvos.networks.sam import SAM, load_sam
from fewvos.records import Estimate, ExampleSet, Frame

BACKBONE = "facebook/dinov2-small"
REVISION = 1  # raise it when a change alters the fit or the masks
CHUNK = 32
MARGIN = 8  # frames on each side, and a whole number of key intervals


class Engine:
    def __init__(self, choice: Choice, runtime: Runtime) -> None:
        self.settings = choice.applied_to(PRESETS[choice.preset])
        self.live = choice.live
        self.backbone = load_dinov2(runtime, BACKBONE, choice.weights)
        self.outliner = Outliner(load_sam(runtime, choice.weights), self.settings)
        self.chunking = Chunking(1, before=2 * MARGIN - 1) if choice.live else Chunking(CHUNK, MARGIN, MARGIN + 1)
        self.encoder_key = f"engine/{self.settings.pixels}"
        self.description: Mapping[str, Any] = {
            "revision": REVISION,
            "backbone": BACKBONE,
            "outliner": SAM,
            **asdict(self.settings),
        }

    def fit(self, examples: ExampleSet) -> None:
        views = views_of(examples, self.backbone, self.settings.patches)
        classifier, likeness = workers().submit(Classifier.fit, views), workers().submit(Likeness.fit, views)
        self._adopt(classifier.result(), likeness.result())

    def state(self) -> dict[str, Tensor]:
        classifier, likeness = self.finder.classifier, self.finder.likeness
        return {
            "anchors": classifier.anchors,
            "weights": classifier.weights,
            "signatures": likeness.signatures,
            "labels": likeness.labels,
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        own = {name: tensor.clone() for name, tensor in state.items()}  # aligned in memory as a fresh fit's are
        self._adopt(Classifier(own["anchors"], own["weights"]), Likeness(own["signatures"], own["labels"]))

    def _adopt(self, classifier: Classifier, likeness: Likeness) -> None:
        self.finder = Finder(self.backbone, self.outliner, classifier, likeness, self.settings)

    def encode(self, frame: Frame) -> Moment:
        return Moment.of(frame, self.settings.pixels)

    def predict(self, window: Sequence[Moment], wanted: slice) -> list[Estimate]:
        first = 0
        if self.live and wanted.start == self.chunking.before:  # the window slides, so start it at a key frame
            first = next((n for n, moment in enumerate(window) if moment.index % MARGIN == 0), 0)
        # A live frame has no other frames to share the cores with.
        each: Map = map if self.live else workers().map
        frames = range(wanted.start - first, wanted.stop - first)
        return Window(window[first:], self.finder, each, live=self.live).estimates(frames)
