"""One score for each object: its similarity to the examples' objects, and what SigLIP 2 takes it for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.layers import cpu_product
from fewvos.engine.config import Config
from fewvos.engine.matching import LabelledPatches, background_bank

SIMILARITY_SCALE = 0.15  # of similarity for one unit of log-odds
SIMILARITY_TEMPERATURE = 2.5  # beyond what is needed, more similarity adds little certainty in a cluttered scene
MAX_PARTS = 400  # patches kept on each side of the vote between a class and its backgrounds


@dataclass(frozen=True)
class Similarity:
    """Compares an object's mean patch with each example's, and its single patches with their backgrounds'."""

    means: Tensor  # [K, D]
    mean_labels: Tensor  # [K]
    parts: Tensor  # [M, D]: patches of each class, and the patches of the examples' backgrounds most like it
    part_labels: Tensor  # [M], negated for the backgrounds'
    needed: Tensor  # [C], the cosine to the examples' mean

    @classmethod
    def fit(cls, examples: Sequence[LabelledPatches], config: Config) -> "Similarity":
        centred, means, parts = background_bank().centred, {}, {0: examples[0].features[:0]}
        features, soft_labels, known = map(torch.cat, zip(*examples, strict=True))
        features = centred(features)
        for index in range(soft_labels.shape[1]):
            shown = [(patches, shares[:, index]) for patches, shares, _ in examples if shares[:, index].any()]
            means[index + 1] = own = centred(torch.stack([s**2 @ patches / (s**2).sum() for patches, s in shown]))
            if len(outside := (known[:, index] & (soft_labels[:, index] == 0)).nonzero()[:, 0]):
                inside = centred(torch.cat([patches[s > s.max() / 2] for patches, s in shown]))
                nearest = (features @ own.mean(0))[outside].topk(min(MAX_PARTS, len(outside))).indices
                parts[index + 1], parts[-index - 1] = (
                    inside[:: 1 + len(inside) // MAX_PARTS],
                    features[outside[nearest]],
                )
        needed = torch.tensor([_needed_cosine(own, config) for own in means.values()], dtype=torch.float32)
        return cls(*_with_labels(means), *_with_labels(parts), needed)

    def __call__(self, label: int, patches: Tensor, weights: np.ndarray) -> np.ndarray:
        """The similarity [R] to a class of regions given as weights [R, N] on patches [N, D]. 1 is just enough."""
        centred, own = background_bank().centred, self.means[self.mean_labels == label]
        found = mean_patches(patches, weights)
        to_the_class = found @ F.normalize(own.mean(0), dim=0) / self.needed[label - 1]
        # A cosine of 0.6 to any one example is enough, however unlike the others that one is.
        similarity = torch.maximum(to_the_class, (found @ own.T).amax(1) / 0.6)
        if (self.part_labels == label).any():
            shares = F.normalize(torch.from_numpy(weights).float(), p=1)
            inside, outside = (
                shares @ cpu_product(centred(patches), self.parts[self.part_labels == side]).amax(1)
                for side in (label, -label)
            )
            similarity *= (1 - (outside - inside.clamp(min=0.5)) / 0.2).clamp(0, 1)
        return similarity.clamp(min=0).numpy()


def mean_patches(patches: Tensor, weights: np.ndarray) -> Tensor:
    """The embeddings [R, D] of regions that are given as weights [R, N] on patches [N, D]."""
    return background_bank().centred(F.normalize(torch.from_numpy(weights).float(), p=1) @ patches)


def similarity_log_odds(similarity: np.ndarray) -> np.ndarray:
    return (similarity.astype(float) - 1) / SIMILARITY_SCALE


def is_candidate(similarity: np.ndarray, config: Config) -> np.ndarray:
    """Whether a class is worth outlining."""
    return similarity_log_odds(similarity) > math.log(config.min_score / (1 - config.min_score))


def confidence_log_odds(confidence: np.ndarray, relative_area: np.ndarray | float = 1) -> np.ndarray:
    """From the specialist's mean probability over an object, and its area over that of the examples' small ones."""
    return 10 * (confidence.astype(float) - 0.57) + 0.6 * np.log(np.clip(relative_area, 0.02, 1))


def sigmoid(log_odds: np.ndarray | float) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))


def _needed_cosine(means: Tensor, config: Config) -> float:
    """The mean of several different objects lies nearer to every member of the class than a single one does.

    More is asked still of a class whose members are more alike than is usual (a cosine of 0.4), as buses are.
    """
    sameness = np.interp(means @ means.T, (0.7, 0.9), (0, 1)).mean()  # 1/n for n different objects
    if sameness > 0.99:
        return config.similarity_one_shot
    variety = min((1 - sameness) / (1 - 1 / 5), 1)
    between_objects = np.clip((float(means.mean(0).square().sum()) - sameness) / (1 - sameness), 0, 0.6)
    more = config.similarity_five_shot - config.similarity_one_shot + 0.2 * (between_objects - 0.4)
    return float(max(config.similarity_one_shot + variety * more, 0.01))


def _with_labels(rows: dict[int, Tensor]) -> tuple[Tensor, Tensor]:
    return torch.cat(list(rows.values())), torch.cat([torch.full([len(part)], label) for label, part in rows.items()])
