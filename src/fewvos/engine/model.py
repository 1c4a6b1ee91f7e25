"""All that a fit finds, and its form as plain tensors."""

import logging
import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewvos.engine.calibration import ClassShapes, Familiarity
from fewvos.engine.config import Config
from fewvos.engine.decoder import Decoder
from fewvos.engine.features import Backbones, at_area
from fewvos.engine.fitting import DecoderFitter, split_corrections
from fewvos.engine.general import GeneralExpert
from fewvos.engine.matching import KernelRidge, labelled_patches
from fewvos.engine.name_check import NameCheck
from fewvos.engine.routing import Routing
from fewvos.engine.scoring import Similarity
from fewvos.engine.specialist import Specialist
from fewvos.engine.types import FrameCache
from fewvos.engine.vocabulary import KindClassifier
from fewvos.engine.workers import workers
from fewvos.media.resizing import resized_example
from fewvos.methods.protocol import OnProgress, ignore_progress
from fewvos.records import Example, ExampleSet


@dataclass(eq=False)
class Model:
    config: Config
    backbones: Backbones
    shapes: ClassShapes
    familiarity: Familiarity
    general: GeneralExpert
    name_check: NameCheck
    pixels: int  # at which the specialist works
    routing: Routing
    decoders: list[Decoder]
    deferred: list[Example]  # what they will be trained on, if that has been put off
    cache: FrameCache = field(default_factory=FrameCache)
    _training: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def fit(cls, examples: ExampleSet, backbones: Backbones, config: Config, on_progress: OnProgress) -> "Model":
        pool = workers(backbones.dinov2.runtime.device)
        shapes, familiarity = ClassShapes.fit(examples, pool.map), Familiarity.fit(examples, backbones.dinov2, pool.map)
        patches = labelled_patches(examples, backbones.dinov2, max(config.patches, Config.patches), pool.map)
        ridge, similarity = pool.submit(KernelRidge.fit, patches, config), pool.submit(Similarity.fit, patches, config)
        name_check = NameCheck({}, backbones.embed_picture)
        if config.names:
            embedders = backbones.embed_picture, backbones.embed_text
            name_check = NameCheck.fit(examples, shapes, familiarity.is_everyday(config), *embedders, pool.map)
        general = GeneralExpert(backbones, ridge.result(), similarity.result(), shapes, config)
        routing = Routing.fit(examples.examples, familiarity, general, pool.map)

        pixels, decoders, deferred = shapes.working_pixels(examples, config), [], []
        if routing.is_deferred:
            kept = examples.examples if math.isfinite(routing.threshold) else ()
            deferred = [resized_example(each, *at_area(each.image, pixels).shape[:2]) for each in kept]
        else:
            fitter = DecoderFitter(backbones, shapes, pixels, routing.specialist_leads, config)
            decoders = fitter.fit(*split_corrections(examples.examples), on_progress)
        return cls(config, backbones, shapes, familiarity, general, name_check, pixels, routing, decoders, deferred)

    def specialist(self) -> Specialist:
        with self._training:
            if not self.decoders:
                logging.getLogger("fewvos").info("This footage resembles the examples; training on them.")
                fitter = DecoderFitter(
                    self.backbones, self.shapes, self.pixels, self.routing.specialist_leads, self.config
                )
                self.decoders = fitter.fit(self.deferred, [], ignore_progress)
        weights = self.routing.general_weights
        return Specialist(self.backbones, self.decoders, self.shapes, self.pixels, weights, self.config)

    def state(self) -> dict[str, Tensor]:
        records: dict[str, Any] = {
            "shapes": self.shapes,
            "familiarity": self.familiarity,
            "routing": self.routing,
            "ridge": self.general.ridge,
            "similarity": self.general.similarity,
            **{f"names/{label}": classifier for label, classifier in self.name_check.classifiers.items()},
        }
        parts = {name: vars(record) for name, record in records.items()} | {"specialist": {"pixels": self.pixels}}
        for number, each in enumerate(self.deferred):
            spoken = None if each.speaks_for is None else sorted(each.speaks_for)
            arrays = {name: getattr(each, name) for name in ("image", "labels", "objects")}
            parts[f"deferred/{number}"] = arrays | {"spoken": spoken}
        if not self.deferred:
            parts |= {f"decoders/{number}": decoder.state_dict() for number, decoder in enumerate(self.decoders)}
        return {
            f"{name}.{key}": torch.as_tensor(np.asarray(value))
            for name, part in parts.items()
            for key, value in part.items()
            if value is not None
        }

    @classmethod
    def restore(cls, state: Mapping[str, Tensor], backbones: Backbones, config: Config) -> "Model":
        parts: dict[str, dict[str, Any]] = {}
        for key, tensor in state.items():
            name, _, member = key.partition(".")
            # Cloned, so that they are aligned in memory, and summed in the same order, as a fresh fit's.
            parts.setdefault(name, {})[member] = tensor.clone() if tensor.ndim else tensor.item()

        def numbered(kind: str) -> dict[int, dict[str, Any]]:
            return {int(name.split("/")[1]): part for name, part in parts.items() if name.startswith(f"{kind}/")}

        shapes, decoders = ClassShapes(**parts["shapes"]), []
        for _, part in sorted(numbered("decoders").items()):
            decoders.append(Decoder(len(shapes.area)))
            decoders[-1].load_state_dict(part)
        return cls(
            config,
            backbones,
            shapes,
            Familiarity(**parts["familiarity"]),
            GeneralExpert(backbones, KernelRidge(**parts["ridge"]), Similarity(**parts["similarity"]), shapes, config),
            NameCheck(
                {label: KindClassifier(**part) for label, part in numbered("names").items()}, backbones.embed_picture
            ),
            parts["specialist"]["pixels"],
            Routing(**parts["routing"]),
            decoders,
            [_example(**part) for _, part in sorted(numbered("deferred").items())],
        )


def _example(image: Tensor, labels: Tensor, objects: Tensor | None = None, spoken: Tensor | None = None) -> Example:
    return Example(
        image.numpy(),
        labels.numpy(),
        speaks_for=None if spoken is None else frozenset(spoken.tolist()),
        objects=None if objects is None else objects.numpy(),
    )
