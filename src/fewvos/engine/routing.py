"""Routing between the experts: what the examples show about each, decided once in a fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fewvos.engine.calibration import Familiarity, evenly
from fewvos.engine.general import GeneralExpert
from fewvos.engine.workers import Map
from fewvos.records import Example

MAX_DEFERRED = 12  # examples that a fit keeps in place of a trained decoder
MAX_SAM_OBJECTS = 6  # in a typical example; SAM does harm on crowds
MIN_SAM_RADIUS = 0.015  # as a share of the picture's side
MAX_SPECIALIST_CLASSES = 48  # each makes a training step dearer
REPRODUCED = (0.64, 0.78)  # the general expert's IoU on the examples themselves, over which its weight on a class rises


@dataclass(frozen=True)
class Routing:
    threshold: float  # the familiarity from which the specialist runs on a shot
    specialist_leads: bool  # whether it then replaces the general expert, or only amends that one's masks
    general_weights: Tensor  # [C]: where it leads, the general expert's share of each class
    # Photographs of different scenes seldom resemble any footage, so their decoder is trained only when one does.
    is_deferred: bool

    @classmethod
    def fit(cls, examples: Sequence[Example], familiarity: Familiarity, general: GeneralExpert, each: Map) -> "Routing":
        config, counts, among = general.config, general.shapes.count, familiarity.among_examples()
        usual, is_everyday = config.familiarity_threshold, familiarity.is_everyday(config)
        is_varied = among < usual / 2 and all(example.video is None for example in examples)
        if len(counts) > MAX_SPECIALIST_CLASSES:
            return cls(math.inf, False, torch.zeros_like(counts), is_deferred=True)
        if is_everyday and is_varied and len(examples) <= MAX_DEFERRED:
            is_thin_or_crowded = (general.shapes.radius < MIN_SAM_RADIUS) | (counts > MAX_SAM_OBJECTS)
            return cls(usual, bool(is_thin_or_crowded.any()), torch.zeros_like(counts), is_deferred=True)

        reproduced = torch.from_numpy(np.stack(list(each(general.reproduced, evenly(examples, 5))))).nanmean(0)
        low, high = REPRODUCED
        reliability = ((reproduced.float().nan_to_num() - low) / (high - low)).clamp(0, 1) * (counts <= MAX_SAM_OBJECTS)
        suits_sam = bool((reliability > 0.25).all())
        # Less is asked of the footage where the general expert is unreliable, and no more than the examples reach.
        threshold = usual if among < usual / 2 else float(np.clip(0.7 * among, usual / 2, usual))
        threshold = threshold if reliability.mean() > 0.5 else 0.45 * usual
        weights = reliability * config.general_weight * min((5 / len(examples)) ** 0.2, 1)
        return cls(threshold, not (is_everyday and suits_sam), weights, is_deferred=False)
