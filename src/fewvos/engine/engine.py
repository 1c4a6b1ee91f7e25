"""The engine as a method: what the rest of fewvos calls."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from torch import Tensor

from fewvos.backbones.dinov2 import load_dinov2
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam import SAM, load_sam
from fewvos.backbones.siglip import SIGLIP
from fewvos.backbones.weights import stored_file, weights_identity
from fewvos.engine import keyframes, pipeline
from fewvos.engine.config import PRESETS
from fewvos.engine.features import Backbones
from fewvos.engine.model import Model
from fewvos.engine.types import EncodedFrame
from fewvos.engine.workers import workers
from fewvos.methods.protocol import Choice, OnProgress, ignore_progress
from fewvos.records import Estimate, ExampleSet, Frame

DINOV2 = "facebook/dinov2-small"
REVISION = 4  # raise it when a change alters the fit or the masks


class Engine:
    model: Model

    def __init__(self, choice: Choice, runtime: Runtime) -> None:
        config, folder = choice.applied_to(PRESETS[choice.preset]), choice.weights
        self.backbones = Backbones(load_dinov2(runtime, DINOV2, folder), load_sam(runtime, folder), folder)
        if config.names and folder and not stored_file(SIGLIP, folder=folder):
            logging.getLogger("fewvos").warning("%s lacks %s, so look-alikes are not checked by name.", folder, SIGLIP)
            config = replace(config, names=False)
        self.config, self.live, self.pool = config, choice.live, workers(runtime.device)
        self.chunking = keyframes.chunking(choice.live)
        self.description: Mapping[str, Any] = {
            "revision": REVISION,
            "backbone": DINOV2,
            "weights": {name: weights_identity(name, folder) for name in (DINOV2, SAM, SIGLIP)[: 2 + config.names]},
            **asdict(config),
        }

    def fit(self, examples: ExampleSet, on_progress: OnProgress = ignore_progress) -> None:
        self.model = Model.fit(examples, self.backbones, self.config, on_progress)

    def state(self) -> dict[str, Tensor]:
        return self.model.state()

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.model = Model.restore(state, self.backbones, self.config)

    def encode(self, frame: Frame) -> EncodedFrame:
        return EncodedFrame.of(frame, max(self.config.pixels, self.model.pixels))

    def predict(self, window: Sequence[EncodedFrame], wanted: slice) -> list[Estimate]:
        config, cache = self.config, self.model.cache
        originals = keyframes.originals(window, config, cache)
        distinct = [frame for frame, original in zip(window, originals, strict=True) if frame is original]
        near = keyframes.Window.around(originals[wanted.start].index, distinct, config, cache, self.pool.map, self.live)
        estimates = pipeline.segment(near, originals[wanted], self.model)
        return [
            estimates[frame] if frame is original else _repeated(estimates[original])
            for frame, original in zip(window[wanted], originals[wanted], strict=True)
        ]


def _repeated(estimate: Estimate) -> Estimate:
    objects = tuple(replace(each, motion=(0.0, 0.0)) for each in estimate.objects or ())
    return replace(estimate, objects=objects, cut=False)
