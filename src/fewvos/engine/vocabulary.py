"""Whether an object is of a class or another kind of thing, by zero-shot classification over a vocabulary of names.

SigLIP gives each object a posterior over the names. A class is a set of those names: the ones that its own name stands
for, if its examples bear that out, and otherwise the families that its examples are seen as.
scripts/make_vocabulary.py makes the file of names, and benchmarks/accuracy/naming.py measures the constants below.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

FILE = Path(__file__).with_name("vocabulary.safetensors")
PROMPT = "a photo of a {}."
UNNAMEABLE = "other"  # the domain of scans, body parts, textures and blurs: what a thing without a name is seen as

LOGIT_SCALE = 112  # the model's own
MIN_NAME_SHARE = 0.02  # of the examples' mean posterior: with less, the name is not what they show
SURE_EXAMPLE_POWER = 8  # one example adds a family of its own only if it is sure of it
MIN_SHARE = 1e-4  # smaller shares of a posterior say nothing more
# Logistic regression on the log-ratio of the class to its strongest rival, and on the cosine to the nearest example.
RATIO_WEIGHT, COSINE_WEIGHT, BIAS = 0.7, 11.4, -6.0
# Trust rises from 0 to 1 over these shares that the examples give to their own class.
NAMED_TRUST, UNNAMED_TRUST = (0.02, 0.2), (0.3, 0.6)

EmbedText: TypeAlias = Callable[[Sequence[str]], Tensor]  # phrases to SigLIP's unit vectors [N, D]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    names: tuple[str, ...]
    paths: tuple[tuple[str, ...], ...]  # each name's domain, family and perhaps kind, such as animal, bird, duck
    embeddings: Tensor  # [V, D]
    families: Tensor  # [V]: the number of each name's family
    nameable: Tensor  # [V], 0 or 1

    def members(self, name: str) -> Tensor | None:
        """[V], 1 for the names of the groups that `name` heads or is listed in: "dog" and "beagle" give all dogs."""
        for form in _spellings(name):
            heads = {path[: path.index(form) + 1] for path in self.paths if form in path}
            heads = heads or {path for path, listed in zip(self.paths, self.names, strict=True) if listed == form}
            if heads:
                return self.under(heads)
        return None

    def under(self, heads: set[tuple[str, ...]]) -> Tensor:
        """[V], 1 for the names whose paths begin with one of these."""
        return torch.tensor([any(path[: len(head)] == head for head in heads) for path in self.paths]) * self.nameable

    def posterior(self, objects: Tensor, extra: Tensor) -> Tensor:
        """Objects [N, D] to their probabilities [N, V + 1] over the names and one `extra` name [D]."""
        return (LOGIT_SCALE * torch.cat([objects @ self.embeddings.T, objects @ extra[:, None]], 1)).softmax(1)

    def family_shares(self, posterior: Tensor) -> Tensor:
        """[N, V + 1] to [N, V]: for each name, the probability of its whole family."""
        shares = posterior[:, :-1] * self.nameable
        return torch.zeros_like(shares).index_add(1, self.families, shares)[:, self.families]


@dataclass(frozen=True, eq=False)
class Concept:
    """A class in the vocabulary's terms."""

    membership: Tensor  # [V + 1] in 0..1: how far each name, and last the class's own, counts as the class
    name_embedding: Tensor  # [D]; zero unless the name counts and is not in the vocabulary

    def share(self, objects: Tensor) -> Tensor:
        """[N]: the probability that objects [N, D] are of the class, among all that the vocabulary holds."""
        return load_vocabulary().posterior(objects, self.name_embedding) @ self.membership

    def log_ratio(self, objects: Tensor) -> Tensor:
        """[N]: the log of that probability over that of the likeliest other family."""
        vocabulary = load_vocabulary()
        posterior = vocabulary.posterior(objects, self.name_embedding)
        rivals = 1 - self.membership
        if (
            vocabulary.under({("person",)}) * self.membership[:-1]
        ).max() > 0.5:  # people are often named by their dress
            rivals *= 1 - F.pad(vocabulary.under({("clothing",)}), (0, 1))
        rival = vocabulary.family_shares(posterior * rivals).amax(1)
        return ((posterior @ self.membership + MIN_SHARE) / (rival + MIN_SHARE)).log()


@dataclass(frozen=True, eq=False)
class KindClassifier(Concept):
    """A concept that has been fitted to examples."""

    examples: Tensor  # [K, D]
    trust: float  # in 0..1: the weight that `log_odds` deserves; 0 for what the vocabulary cannot name
    named: bool  # whether the examples bore the name out

    def log_odds(self, objects: Tensor) -> Tensor:
        """[N]: that objects [N, D] are of the class and not of a similar one, where both are equally common."""
        return RATIO_WEIGHT * self.log_ratio(objects) + COSINE_WEIGHT * (objects @ self.examples.T).amax(1) + BIAS


@cache
def load_vocabulary() -> Vocabulary:
    with safe_open(FILE, "pt") as file:
        names, paths = zip(*json.loads(file.metadata()["names"]), strict=True)
        embeddings = file.get_tensor("codes") * file.get_tensor("step") + file.get_tensor("mean")
    numbers: dict[tuple[str, ...], int] = {}
    families = torch.tensor([numbers.setdefault(tuple(path[:2]), len(numbers)) for path in paths])
    nameable = torch.tensor([path[0] != UNNAMEABLE for path in paths]).float()
    return Vocabulary(names, tuple(map(tuple, paths)), embeddings, families, nameable)


def concept_from_name(name: str, embed_text: EmbedText) -> Concept:
    """Take a name at its word. `embed_text` is called only for a name that the vocabulary lacks."""
    vocabulary = load_vocabulary()
    if (members := vocabulary.members(name)) is not None:
        return Concept(F.pad(members, (0, 1)), torch.zeros_like(vocabulary.embeddings[0]))
    embedding = embed_text([PROMPT.format(_spellings(name)[0])])[0]
    # Its nearest name, such as "dog" for "Hund", would otherwise be its strongest rival.
    nearest = vocabulary.paths[int((vocabulary.embeddings @ embedding).argmax())]
    return Concept(F.pad(vocabulary.under({nearest}), (0, 1), value=1), embedding)


def fit_kind_classifier(name: str, examples: Tensor, embed_text: EmbedText) -> KindClassifier:
    """Describe a class by its name and the embeddings [K, D] of one or more of its objects.

    `embed_text` is called only for a name that the vocabulary lacks and that may help.
    """
    vocabulary = load_vocabulary()
    no_name = torch.zeros_like(examples[0])
    posterior = vocabulary.posterior(examples, no_name)
    shares = vocabulary.family_shares(posterior)
    sure = shares.amax(0) ** SURE_EXAMPLE_POWER

    is_code = any(character.isdigit() for character in name)
    is_nameable = (posterior[:, :-1] @ vocabulary.nameable).mean() > 0.5
    if vocabulary.members(name) is not None or (is_nameable and not is_code):
        claimed = concept_from_name(name, embed_text)
        if (share := float(claimed.share(examples).mean())) > MIN_NAME_SHARE:
            # The name decides within its own families, so that examples of ducks do not bring in all birds.
            elsewhere = vocabulary.family_shares(claimed.membership[None])[0] == 0
            membership = claimed.membership.maximum(F.pad(sure * elsewhere, (0, 1)))
            return KindClassifier(membership, claimed.name_embedding, examples, _ramp(share, *NAMED_TRUST), named=True)

    common = shares.mean(0) / shares.mean(0).max()
    membership = sure.maximum(common**2)
    dressed = (membership * vocabulary.under({("clothing",)})).max()  # people are often named by their dress
    membership = F.pad(membership.maximum(dressed * vocabulary.under({("person",)})), (0, 1))
    trust = _ramp(float((posterior @ membership).mean()), *UNNAMED_TRUST)
    return KindClassifier(membership, no_name, examples, trust, named=False)


def _spellings(name: str) -> list[str]:
    """A name as the vocabulary would write it, then without a number and in the singular: "Dogs_2" ends as "dog"."""
    words = " ".join(name.casefold().replace("_", " ").split())
    stem = words.rstrip("0123456789- ")
    singulars = [stem.removesuffix("s"), stem.removesuffix("es"), re.sub("ies$", "y", stem)]
    return [words, stem, stem.replace("-", " "), *singulars]


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
