"""What fitting leaves behind: enough to segment with, to save, and to fit again."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from fewvos.media.masks import encode_labels, encode_objects, read_labels, read_objects
from fewvos.methods.protocol import Choice, Method
from fewvos.records import Example, ExampleSet
from fewvos.results.drawings import Drawing

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Correction:
    video: str  # its identity
    frame: int
    speaks_for: frozenset[int] | None
    mask: bytes  # a PNG: a thousand corrections at 4K would not fit in memory as arrays
    objects: bytes | None  # a 16-bit PNG

    @classmethod
    def of(cls, example: Example) -> Self | None:
        if example.video is None or example.frame is None:
            return None
        objects = None if example.objects is None else encode_objects(example.objects)
        return cls(example.video, example.frame, example.speaks_for, encode_labels(example.labels), objects)

    def drawing(self) -> Drawing:
        return Drawing(read_labels(self.mask), self.speaks_for, read_objects(self.objects) if self.objects else None)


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
    signatures: tuple[str, ...]  # a thumbnail of each example
    sampled_from: int | None = None  # as in `ExampleSet`; only a new fit has it

    def fingerprint(self, runtime: str) -> str:
        """Equal fingerprints give equal masks. `runtime` names where the videos are segmented."""
        choice = self.choice
        facts = [self.digest, choice.method, choice.preset, choice.live, self.description, self.runtime, runtime]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


def description_of(method: Method[Any]) -> dict[str, Any]:
    """As it comes back from a file, so that the two compare equal."""
    return json.loads(json.dumps(dict(method.description)))
