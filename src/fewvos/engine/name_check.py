"""Checking objects against their class's name and a vocabulary of other kinds of thing, with SigLIP 2."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fewvos.backbones.cutouts import cut_out
from fewvos.engine.calibration import ClassShapes, evenly, objects_of
from fewvos.engine.scoring import sigmoid
from fewvos.engine.vocabulary import EmbedText, KindClassifier, fit_kind_classifier, load_vocabulary
from fewvos.engine.workers import Map
from fewvos.records import Example, ExampleSet, Picture

EmbedPicture = Callable[[Picture], Tensor]
CHECKED_LOG_ODDS = (-2, 7)  # an object in this range is checked; above it, it is as good as one of the examples


@dataclass(frozen=True)
class NameCheck:
    classifiers: Mapping[int, KindClassifier]  # by label, of the classes that the vocabulary can tell from others
    embed: EmbedPicture

    @classmethod
    def fit(
        cls,
        examples: ExampleSet,
        shapes: ClassShapes,
        is_everyday: bool,
        embed: EmbedPicture,
        embed_text: EmbedText,
        each: Map,
    ) -> "NameCheck":
        """SigLIP is neither run nor fetched for stuff, nor for scans and micrographs whose class it has no name for."""

        def embed_largest(example: Example, label: int) -> Tensor:
            objects = objects_of(example, example.labels == label)
            return embed(cut_out(example.image, objects == 1 + np.bincount(objects.ravel())[1:].argmax()))

        embeddings = {}
        for label, name in enumerate(examples.classes, 1):
            if not shapes.is_stuff[label - 1] and (is_everyday or load_vocabulary().members(name) is not None):
                showing = [example for example in examples.examples if (example.labels == label).any()]
                showing = evenly(showing, max(min(6, 24 // len(examples.classes)), 1))
                embeddings[label] = each(embed_largest, showing, [label] * len(showing))
        fitted = {
            label: fit_kind_classifier(examples.classes[label - 1], torch.stack(list(own)), embed_text)
            for label, own in embeddings.items()
        }
        return cls({label: classifier for label, classifier in fitted.items() if classifier.trust > 0}, embed)

    def log_odds(self, label: int, image: Picture, mask: np.ndarray) -> float:
        """That the object under a mask of any size is of the class, and not of a similar one."""
        return float(self.classifiers[label].log_odds(self.embed(cut_out(image, mask))[None]))

    def score(self, label: int, own: float, kind: float) -> float:
        """From an object's own log-odds and this check's. It is mostly a veto, since bare ground often passes it."""
        classifier = self.classifiers[label]
        trust = classifier.trust
        # One example and no name may show the class from an odd side, so they speak only in an object's favour.
        veto = trust if classifier.named or len(classifier.examples) > 1 else 0
        is_something = sigmoid(own + trust * min(max(0.4 * kind, 0), 2))
        is_no_look_alike = sigmoid(2 * kind + 0.5 * own)
        return float(is_something * (1 - veto * (1 - is_no_look_alike)))
