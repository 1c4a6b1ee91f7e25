"""What the examples themselves decide: the scale, each class's kind and size, and which expert suits a frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fewvos.backbones.dinov2 import Dinov2
from fewvos.backbones.layers import cpu_product
from fewvos.engine.augmentation import UNKNOWN_OBJECT, View
from fewvos.engine.config import Config
from fewvos.engine.features import at_area, patch_features
from fewvos.engine.instances import object_cores, object_depths
from fewvos.engine.matching import background_bank
from fewvos.engine.types import T, scaled
from fewvos.engine.vocabulary import load_vocabulary
from fewvos.engine.workers import Map
from fewvos.media.labels import values_in
from fewvos.records import VOID, Example, ExampleSet, Picture

PROBE_PATCHES = 144  # enough to tell what kind of scene a picture shows
MEASURED_EXAMPLES = 16  # of each class


@dataclass(frozen=True)
class ClassShapes:
    """What each class's objects are like. Every field is [C]."""

    area: Tensor  # of a typical object, as a share of its picture
    least_area: Tensor  # of the smallest but for the odd speck
    radius: Tensor  # of a typical object's thickest part, as a share of the root of its picture's area
    count: Tensor  # of the objects in a typical picture that shows any
    is_stuff: Tensor  # one region, such as road or sky, that is not counted
    is_compact: Tensor  # each object has one core, so several cores are several objects

    @classmethod
    def fit(cls, examples: ExampleSet, each: Map) -> "ClassShapes":
        shown = [set(values_in(example.labels)) for example in examples.examples]
        rows = []
        for label in range(1, len(examples.classes) + 1):
            showing = [example for example, labels in zip(examples.examples, shown, strict=True) if label in labels]
            showing = evenly(showing, MEASURED_EXAMPLES)
            measured = list(each(_measure, showing, [label] * len(showing)))
            area, radius, cores = np.concatenate(measured, axis=1)
            # By area, so that stray pixels and objects at the picture's edge count for little.
            typical, thickness = (np.quantile(x, 0.5, weights=area**0.5, method="inverted_cdf") for x in (area, radius))
            least = np.quantile(area, 0.05, weights=area**0.5, method="inverted_cdf")
            is_stuff = _is_stuff(showing, label, examples.classes[label - 1])
            count = np.median([np.count_nonzero(own[0] > typical / 10) for own in measured])
            rows.append((typical, least, thickness, count, is_stuff, np.average(cores == 1, weights=area**0.5) > 0.6))
        *sizes, is_stuff, is_compact = torch.tensor(np.array(rows, np.float32)).T.contiguous()
        return cls(*sizes, is_stuff > 0, is_compact > 0)  # type: ignore[call-arg]

    def min_areas(self, config: Config) -> np.ndarray:
        """[C], as shares of the frame. Large objects may be far smaller in the footage, so 0.2% is never noise.

        Thin and branching things are found in pieces, which are kept down to a tenth of that.
        """
        areas = torch.minimum(config.min_relative_area * self.area, self.least_area / 2).clamp(max=0.002)
        return areas.where(self.is_compact, areas / 10).numpy()

    def working_pixels(self, examples: ExampleSet, config: Config) -> int:
        """The specialist's size: enough for the thinnest class to be 6 px thick, but no more than the examples have."""
        native = float(np.median([example.labels.size for example in examples.examples]))
        needed = min((3 / float(self.radius.min())) ** 2, native, config.max_specialist_pixels)
        return int(max(needed, config.specialist_pixels))


@dataclass(frozen=True)
class Familiarity:
    """How much nearer a picture's patches lie to the examples' than to those of everyday photographs."""

    patches: Tensor  # [E, P, D]: of each example
    shows: Tensor  # [C, E], bool

    @classmethod
    def fit(cls, examples: ExampleSet, dinov2: Dinov2, each: Map) -> "Familiarity":
        count = min(max(10_000 // len(examples.examples), 8), PROBE_PATCHES)

        def sample(example: Example) -> Tensor:
            patches = probe(dinov2, example.image)
            return patches[torch.linspace(0, len(patches) - 1, count).long()]

        shown = [values_in(example.labels) for example in examples.examples]
        shows = [[label in labels for labels in shown] for label in range(1, len(examples.classes) + 1)]
        return cls(torch.stack(list(each(sample, examples.examples))), torch.tensor(shows))

    def margin(self, patches: Tensor, left_out: int | None = None) -> float:
        """For a picture's patches [N, D]: over 0.3 on the examples' own kind of footage, under 0.15 on other scenes.

        Each class must be shown in such a picture, or the specialist would know it from other scenes only.
        """
        nearest = cpu_product(patches, self.patches.flatten(0, 1)).unflatten(1, (len(self.patches), -1)).amax(2)
        if left_out is not None:
            nearest[:, left_out] = 0
        everyday = _mean_nearest(patches, background_bank().patches)
        by_class = min(float((nearest * shows).amax(1).mean()) for shows in self.shows) - everyday
        return min(float(nearest.amax(1).mean()) - everyday, 1.5 * by_class)

    def among_examples(self) -> float:
        """The median margin of an example to the others."""
        numbers = evenly(range(len(self.patches)), MEASURED_EXAMPLES)
        return float(np.median([self.margin(self.patches[number], left_out=number) for number in numbers]))

    def is_everyday(self, config: Config) -> bool:
        """Whether the examples resemble ordinary photographs, as scans, micrographs and close-ups of soil do not."""
        needed = 0.46 if self.among_examples() > config.familiarity_threshold else 0.35
        return _mean_nearest(F.normalize(self.patches.flatten(0, 1)), background_bank().patches) > needed


def probe(dinov2: Dinov2, picture: Picture) -> Tensor:
    return patch_features(dinov2, picture, PROBE_PATCHES).flatten(0, 1)


def view_of(example: Example, pixels: int, shapes: ClassShapes) -> View:
    """An example at the specialist's size, with its objects numbered."""
    image = at_area(example.image, pixels)
    labels = scaled(example.labels, image.shape, cv2.INTER_NEAREST_EXACT)
    objects = np.zeros(labels.shape, np.int32)
    for label in set(values_in(labels)) - {0, VOID}:
        mask = labels == label
        if shapes.is_stuff[label - 1]:
            objects[mask] = UNKNOWN_OBJECT
        else:
            own = objects_of(example, mask)[mask]
            objects[mask] = np.where(own > 0, own + max(objects.max(), 0), UNKNOWN_OBJECT)
    return View(image, labels, objects, example.speaks_for)


def evenly(items: Sequence[T], count: int) -> list[T]:
    """At most that many, spread over the sequence."""
    return list(items[:: max(math.ceil(len(items) / count), 1)])


def objects_of(example: Example, mask: np.ndarray) -> np.ndarray:
    """The numbered objects in one class's mask, at any size. Without numbers, its connected parts."""
    if example.objects is not None:
        given = scaled(example.objects, mask.shape, cv2.INTER_NEAREST_EXACT).astype(np.int32) * mask
        if given.any():
            return given
    return np.asarray(cv2.connectedComponents(mask.view(np.uint8))[1])


def _measure(example: Example, label: int) -> np.ndarray:
    """[3, N]: the relative area and radius of each of a class's objects, and its number of cores."""
    objects = objects_of(example, example.labels == label)
    size = objects.size
    left, top, width, height = cv2.boundingRect((objects > 0).view(np.uint8))
    objects = objects[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    areas, radii = np.bincount(objects.ravel()), object_depths(objects)[1] + 0.5
    _, cores, stats, _ = cv2.connectedComponentsWithStats((object_cores(objects) == 1).view(np.uint8), connectivity=4)
    owners = np.zeros(len(stats), np.intp)
    owners[cores[cores > 0]] = objects[cores > 0]
    counts = np.bincount(owners, stats[:, cv2.CC_STAT_AREA] > 0.02 * areas[owners], len(areas))
    return np.stack([areas / size, radii / size**0.5, counts])[:, 1:][:, areas[1:] > 0]


def _is_stuff(examples: Sequence[Example], label: int, name: str) -> bool:
    """Whether a class without numbered objects covers a quarter of a side in most of the pictures.

    So does the subject of a portrait. So a class that is not named as scenery must reach a second side too, and one
    that is named as a kind of thing is never stuff.
    """
    vocabulary = load_vocabulary()
    members = vocabulary.members(name)
    domains = set() if members is None else {vocabulary.paths[number][0] for number in members.nonzero()}
    is_scenery = bool(domains & {"scenery", "plant"})

    def spreads(example: Example) -> bool:
        mask = example.labels == label
        if example.objects is not None and len(np.unique(example.objects[mask])) > 1:
            return False
        inset = min(mask.shape) // 50  # labels often stop short of the edge
        sides = sorted(side.mean() for side in (mask[inset], mask[-1 - inset], mask[:, inset], mask[:, -1 - inset]))
        return sides[-1] > 0.25 and (is_scenery or sides[-2] > 0.1)

    return (is_scenery or not domains) and bool(np.mean([spreads(example) for example in examples]) > 0.7)


def _mean_nearest(patches: Tensor, others: Tensor) -> float:
    return float(cpu_product(patches, others).amax(1).mean())
