"""What fitting leaves behind: enough to segment with, to save, and to fit again."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fewvos.methods.protocol import Choice, Method
from fewvos.records import ExampleSet

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Correction:
    video: str  # its identity
    frame: int
    speaks_for: frozenset[int] | None
    mask: bytes  # a PNG: a thousand corrections at 4K would not fit in memory as arrays


@dataclass(frozen=True, eq=False)
class Fit:
    choice: Choice
    description: Mapping[str, Any]  # the method's own, with its backbone
    runtime: str  # the device and precision that it was fitted at
    classes: tuple[str, ...]
    taught: tuple[str, ...]  # the classes that some example shows; the method knows only these
    digest: str  # of the examples
    state: Mapping[str, "Tensor"]
    corrections: Sequence[Correction]
    examples: Callable[[], ExampleSet]  # a loaded fit decodes them only when they are asked for
    sampled_from: int | None = None  # as in `ExampleSet`; only a new fit has it

    def fingerprint(self, runtime: str) -> str:
        """Equal fingerprints give equal masks. `runtime` names where the videos are segmented."""
        choice = self.choice
        facts = [self.digest, choice.method, choice.preset, choice.live, self.description, self.runtime, runtime]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


def description_of(method: Method[Any]) -> dict[str, Any]:
    """As it comes back from a file, so that the two compare equal."""
    return json.loads(json.dumps(dict(method.description)))
