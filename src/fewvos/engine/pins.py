"""Examples that are frames of the very video, as corrections are, and how their masks reach the frames around them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from fewvos.engine.moments import Moment
from fewvos.engine.motion import Step
from fewvos.engine.planes import Plane, Planes, scaled
from fewvos.media.labels import values_in
from fewvos.records import VOID, ExampleSet, Frame

THUMBNAIL = (48, 48)
SAME_PICTURE = 4  # grey levels by which no cell of two thumbnails differs; JPEG stays below it, a moved object not
LABELS_SHAPE = (320, 320)
EMPHASIS = 4  # a mistake starts this many times stronger than is needed to overturn a mask, and fades from there
PERSISTENCE = 1.3  # a mistake lasts this much better along the flow than a mask does


@dataclass(frozen=True)
class Pins:
    """The examples' thumbnails and labels. A frame is known by its looks, as examples need not name their video."""

    thumbnails: Tensor  # [K, *THUMBNAIL]
    labels: Tensor  # [K, *LABELS_SHAPE]
    spoken: Tensor  # [K, C], bool

    @classmethod
    def fit(cls, examples: ExampleSet, most_pixels: int) -> "Pins":
        classes = range(1, len(examples.classes) + 1)
        thumbnails = [_thumbnail(Moment.of(Frame(0, 0, example.image), most_pixels)) for example in examples.examples]
        labels = [scaled(example.labels, LABELS_SHAPE, cv2.INTER_NEAREST_EXACT) for example in examples.examples]
        spoken = [[label in (example.speaks_for or classes) for label in classes] for example in examples.examples]
        return cls(*(torch.from_numpy(np.array(part)) for part in (thumbnails, labels, spoken)))

    def example_of(self, moment: Moment) -> int | None:
        differences = np.abs(self.thumbnails.numpy() - _thumbnail(moment)).max((1, 2))
        return int(differences.argmin()) if differences.min() <= SAME_PICTURE else None

    def truth(self, example: int, shape: tuple[int, ...]) -> tuple[Planes, Plane]:
        """The planes of the classes that the example shows and speaks for, and where it is not void."""
        labels = self.labels[example].numpy()
        shown = [label for label in values_in(labels) if label not in (0, VOID) and self.spoken[example, label - 1]]
        planes = {label: scaled((labels == label).astype(np.float32), shape) for label in shown}
        return planes, scaled((labels != VOID).astype(np.float32), shape)

    def mistakes(self, example: int, found: Planes, shape: tuple[int, ...]) -> Planes:
        """What must be added to the planes, in solid patches, for them to agree with the example."""
        labels, mistakes = self.labels[example].numpy(), {}
        for label in found.keys() | set(values_in(labels)) - {0, VOID}:
            unsaid = labels == VOID if self.spoken[example, label - 1] else labels % VOID == 0
            inside, outside = (
                scaled(mask.astype(np.float32), shape) for mask in (labels == label, ~unsaid & (labels != label))
            )
            plane = found.get(label, np.float32(0))
            mistakes[label] = EMPHASIS * (_solid(inside - plane) * inside - _solid(outside + plane - 1) * outside)
        return mistakes


def carried_mistakes(mistakes: Sequence[Planes | None], steps: Sequence[Step]) -> Iterator[Planes]:
    """For each frame, the mistakes of the last example at or before it, for as far as the flow holds."""
    carried = mistakes[0] or {}
    yield carried
    for own, step in zip(mistakes[1:], steps, strict=True):
        if own is not None or step.cut:
            carried = own or {}
        elif carried:
            kept = np.minimum(step.memory * PERSISTENCE, 1)
            carried = {label: plane * kept for label, plane in step.carry_all(carried).items()}
        yield carried


def mended(planes: Planes, mistakes: Planes) -> Planes:
    return planes | {label: (planes.get(label, 0) + plane.clip(-1, 1)).clip(0, 1) for label, plane in mistakes.items()}


def _solid(excess: np.ndarray) -> Plane:
    """Without the thin rims that any two outlines leave between them, and that no flow would keep in place."""
    square = np.ones((3, 3), np.uint8)
    return np.asarray(cv2.dilate(cv2.erode(excess.clip(0), square), square, iterations=2))


def _thumbnail(moment: Moment) -> np.ndarray:
    return scaled(moment.grey, THUMBNAIL, cv2.INTER_AREA).astype(np.int16)
