"""All that a fit finds, and its form as plain tensors."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fewvos.engine.calibration import ClassShapes, Familiarity, evenly
from fewvos.engine.config import Config
from fewvos.engine.decoder import Decoder
from fewvos.engine.features import Backbones, at_area
from fewvos.engine.fitting import DecoderFitter, split_corrections
from fewvos.engine.general import GeneralExpert
from fewvos.engine.matching import KernelRidge, labelled_patches
from fewvos.engine.name_check import NameCheck
from fewvos.engine.scoring import Similarity
from fewvos.engine.specialist import Specialist
from fewvos.engine.types import FrameCache
from fewvos.engine.vocabulary import KindClassifier
from fewvos.engine.workers import Map, workers
from fewvos.media.resizing import resized_example
from fewvos.methods.protocol import OnProgress, ignore_progress
from fewvos.records import Example, ExampleSet

MAX_DEFERRED = 12  # examples that a fit keeps in place of a trained decoder
# The general expert has a say on a class with this IoU on the examples themselves, and few objects in a picture.
MIN_REPRODUCED, MAX_SAM_OBJECTS = 0.68, 6


@dataclass(eq=False)
class Model:
    config: Config
    backbones: Backbones
    shapes: ClassShapes
    familiarity: Familiarity
    general: GeneralExpert
    name_check: NameCheck
    pixels: int  # at which the specialist works
    # Whether it replaces the general expert on familiar footage, or only amends that one's masks.
    specialist_leads: bool
    general_weights: Tensor  # [C]: where it leads, the general expert's share of each class
    # Photographs of different scenes seldom resemble any footage, so their decoder is trained only when one does.
    decoder: Decoder | None
    deferred: list[Example]
    cache: FrameCache = field(default_factory=FrameCache)
    _training: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def fit(cls, examples: ExampleSet, backbones: Backbones, config: Config, on_progress: OnProgress) -> "Model":
        pool = workers(backbones.dinov2.runtime.device)
        shapes, familiarity = ClassShapes.fit(examples, pool.map), Familiarity.fit(examples, backbones.dinov2, pool.map)
        patches = labelled_patches(examples, backbones.dinov2, max(config.patches, Config.patches), pool.map)
        ridge, similarity = pool.submit(KernelRidge.fit, patches, config), pool.submit(Similarity.fit, patches, config)
        name_check, is_everyday = NameCheck({}, backbones.embed_picture), familiarity.is_everyday(config)
        if config.names:
            embedders = backbones.embed_picture, backbones.embed_text
            name_check = NameCheck.fit(examples, shapes, is_everyday, *embedders, pool.map)
        general = GeneralExpert(backbones, ridge.result(), similarity.result(), shapes, config)

        pixels, (early, late) = shapes.working_pixels(examples, config), split_corrections(examples.examples)
        is_one_scene = familiarity.among_examples() > config.familiarity_threshold
        has_corrections = any(each.video is not None for each in examples.examples)
        is_needed = not is_everyday or is_one_scene or has_corrections or len(early) > MAX_DEFERRED
        reproduced = _reproduced(early, general, pool.map) if is_needed else torch.ones(len(examples.classes))
        suits_sam = (reproduced > MIN_REPRODUCED) & (shapes.count <= MAX_SAM_OBJECTS)
        leads = is_needed and not (is_everyday and bool(suits_sam.all()))
        weights = suits_sam * config.general_weight * min((5 / len(early)) ** 0.2, 1)
        decoder, deferred = None, [] if is_needed else [_shrunk(example, pixels) for example in early]
        if is_needed:
            decoder = DecoderFitter(backbones, shapes, pixels, leads, config).fit(early, late, on_progress)
        parts = shapes, familiarity, general, name_check
        return cls(config, backbones, *parts, pixels, leads, weights, decoder, deferred)

    @property
    def familiarity_threshold(self) -> float:
        """Where the general expert cannot even reproduce the examples, less is asked of the footage."""
        return self.config.familiarity_threshold * (0.7 if self.specialist_leads else 1)

    def specialist(self) -> Specialist:
        with self._training:
            if self.decoder is None:
                logging.getLogger("fewvos").info("This footage resembles the examples; training on them.")
                fitter = DecoderFitter(self.backbones, self.shapes, self.pixels, self.specialist_leads, self.config)
                self.decoder = fitter.fit(self.deferred, [], ignore_progress)
        return Specialist(self.backbones, self.decoder, self.shapes, self.pixels, self.general_weights, self.config)

    def state(self) -> dict[str, Tensor]:
        records: dict[str, Any] = {
            "shapes": self.shapes,
            "familiarity": self.familiarity,
            "ridge": self.general.ridge,
            "similarity": self.general.similarity,
            **{f"names/{label}": classifier for label, classifier in self.name_check.classifiers.items()},
        }
        parts = {name: vars(record) for name, record in records.items()} | {
            "specialist": {"pixels": self.pixels, "leads": self.specialist_leads, "weights": self.general_weights}
        }
        for number, each in enumerate(self.deferred):
            spoken = None if each.speaks_for is None else sorted(each.speaks_for)
            arrays = {name: getattr(each, name) for name in ("image", "labels", "objects")}
            parts[f"deferred/{number}"] = arrays | {"spoken": spoken}
        if self.decoder and not self.deferred:
            parts["decoder"] = self.decoder.state_dict()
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

        shapes, decoder = ClassShapes(**parts["shapes"]), None
        if "decoder" in parts:
            decoder = Decoder(len(shapes.area))
            decoder.load_state_dict(parts["decoder"])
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
            parts["specialist"]["leads"],
            parts["specialist"]["weights"],
            decoder,
            [_example(**part) for _, part in sorted(numbered("deferred").items())],
        )


def _reproduced(examples: Sequence[Example], general: GeneralExpert, each: Map) -> Tensor:
    """[C]: how well the general expert outlines a few of the examples as they were labelled; 0 if none shows it."""
    return torch.from_numpy(np.stack(list(each(general.reproduced, evenly(examples, 5))))).nanmean(0).nan_to_num()


def _shrunk(example: Example, pixels: int) -> Example:
    return resized_example(example, *at_area(example.image, pixels).shape[:2])


def _example(image: Tensor, labels: Tensor, objects: Tensor | None = None, spoken: Tensor | None = None) -> Example:
    return Example(
        image.numpy(),
        labels.numpy(),
        speaks_for=None if spoken is None else frozenset(spoken.tolist()),
        objects=None if objects is None else objects.numpy(),
    )
