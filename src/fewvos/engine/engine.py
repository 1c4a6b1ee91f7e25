"""The engine as a method. docs/engine.md explains its steps."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from torch import Tensor

from fewvos.backbones.dinov2 import load_dinov2
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam import SAM, load_sam
from fewvos.engine.classifier import Classifier
from fewvos.engine.consensus import REACH
from fewvos.engine.finder import Finder
from fewvos.engine.moments import Moment
from fewvos.engine.outliner import Outliner
from fewvos.engine.patches import views_of
from fewvos.engine.pins import Pins
from fewvos.engine.portraits import portraits_by_class
from fewvos.engine.presence import Likeness
from fewvos.engine.settings import PRESETS
from fewvos.engine.window import Window
from fewvos.engine.workers import Map, workers
from fewvos.methods.protocol import Choice, Chunking
from fewvos.records import Estimate, ExampleSet, Frame

BACKBONE = "facebook/dinov2-small"
REVISION = 3  # raise it when a change alters the fit or the masks
CHUNK = 32
MARGIN = 8  # frames on each side, and a whole number of key intervals
LIVE_MARGIN = 2 * MARGIN - 1  # so that a key frame always lies at least one margin back
EXAMPLE_PATCHES = 576  # at least: the examples are encoded only once
FITTED_PARTS: dict[str, Any] = {"classifier": Classifier, "likeness": Likeness, "pins": Pins}


class Engine:
    def __init__(self, choice: Choice, runtime: Runtime) -> None:
        self.settings = choice.applied_to(PRESETS[choice.preset])
        self.live, self.pool = choice.live, workers(runtime.device)
        self.backbone = load_dinov2(runtime, BACKBONE, choice.weights)
        self.outliner = Outliner(load_sam(runtime, choice.weights))
        self.chunking = (
            Chunking(1, before=LIVE_MARGIN + REACH)
            if choice.live
            else Chunking(CHUNK, MARGIN + REACH, MARGIN + REACH + 1)
        )
        self.encoder_key = f"engine/{self.settings.pixels}"
        self.description: Mapping[str, Any] = {
            "revision": REVISION,
            "backbone": BACKBONE,
            "outliner": SAM,
            **asdict(self.settings),
        }

    def fit(self, examples: ExampleSet) -> None:
        views = views_of(examples, self.backbone, max(self.settings.patches, EXAMPLE_PATCHES))
        classifier = self.pool.submit(Classifier.fit, views)
        likeness = self.pool.submit(Likeness.fit, views, portraits_by_class(examples, self.backbone))
        pins = Pins.fit(examples, self.settings.pixels)
        self.finder = Finder(self.settings, self.backbone, self.outliner, classifier.result(), likeness.result(), pins)

    def state(self) -> dict[str, Tensor]:
        parts = {name: getattr(self.finder, name) for name in FITTED_PARTS}
        return {f"{name}.{key}": tensor for name, part in parts.items() for key, tensor in vars(part).items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        # Cloned, so that they are aligned in memory, and summed in the same order, as a fresh fit's.
        parts = {
            name: part(*(state[f"{name}.{field.name}"].clone() for field in fields(part)))
            for name, part in FITTED_PARTS.items()
        }
        self.finder = Finder(self.settings, self.backbone, self.outliner, **parts)

    def encode(self, frame: Frame) -> Moment:
        return Moment.of(frame, self.settings.pixels)

    def predict(self, window: Sequence[Moment], wanted: slice) -> list[Estimate]:
        index = window[wanted.start].index
        if self.live:  # the window slides, so start it at a key frame
            start, end = -(-(index - LIVE_MARGIN) // MARGIN) * MARGIN, index
        else:
            start, end = index // CHUNK * CHUNK - MARGIN, (index // CHUNK + 1) * CHUNK + MARGIN
        near = [n for n, moment in enumerate(window) if start <= moment.index <= end]
        each: Map = map if self.live else self.pool.map  # a live frame has no others to share the cores with
        frames = range(wanted.start - near[0], wanted.stop - near[0])
        return Window(window, slice(near[0], near[-1] + 1), self.finder, each, live=self.live).estimates(frames)
