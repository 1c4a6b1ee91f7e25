"""Examples as a fit keeps them, and as its method gets them."""

import hashlib
import json
from dataclasses import replace

import numpy as np

from fewvos.errors import FewvosError
from fewvos.formats import select_classes
from fewvos.media.labels import values_in
from fewvos.media.resizing import resized, resized_example, scaled_shape
from fewvos.records import MAX_CLASSES, MAX_OBJECTS, VOID, Example, ExampleSet, Labels, ObjectMap

MAX_SIDE = 2048  # more than any network here looks at, and small enough to keep in a saved fit


def prepared(examples: ExampleSet, *, copy: bool = False) -> ExampleSet:
    """Check the examples and shrink the large ones. A correction's masks keep their size, to stand in the results.

    `copy` is for arrays that their owner may go on to change.
    """
    classes = tuple(examples.classes)
    if not 0 < len(classes) <= MAX_CLASSES or len(set(classes)) < len(classes):
        raise FewvosError(f"Give 1 to {MAX_CLASSES} classes, each with its own name, not {list(classes)}.")
    shrunk = tuple(_shrunk(_checked(example, len(classes), copy)) for example in examples.examples)
    examples = replace(examples, classes=classes, examples=shrunk)
    if not taught_classes(examples):
        names = " or ".join(classes)
        raise FewvosError(f"No example has a labelled pixel of {names}; outline it in at least one of them.")
    return examples


def taught_classes(examples: ExampleSet) -> tuple[str, ...]:
    """The classes that have a labelled pixel."""
    shown = {label for example in examples.examples for label in values_in(example.labels)}
    return tuple(name for label, name in enumerate(examples.classes, 1) if label in shown)


def for_method(examples: ExampleSet, taught: tuple[str, ...]) -> ExampleSet:
    """Only the taught classes, numbered from 1, with every mask at its picture's size."""
    if taught != examples.classes:
        examples = select_classes(examples, taught)
    spoken = (example for example in examples.examples if example.speaks_for != frozenset())
    return at_picture_size(ExampleSet(taught, tuple(spoken)))


def at_picture_size(examples: ExampleSet) -> ExampleSet:
    sized = (resized_example(each, *each.image.shape[:2]) for each in examples.examples)
    return replace(examples, examples=tuple(sized))


def digest(examples: ExampleSet) -> str:
    """A hash of all that can change a mask. The names of files and groups cannot; which examples share a group can."""
    summary = hashlib.sha256(json.dumps(examples.classes).encode())
    groups: dict[str, int] = {}
    for example in examples.examples:
        spoken = None if example.speaks_for is None else sorted(example.speaks_for)
        facts = [example.image.shape, example.labels.shape, spoken, example.video, example.frame]
        if example.group is not None:
            facts.append(groups.setdefault(example.group, len(groups)))
        for part in (json.dumps(facts).encode(), example.image.data, example.labels.data):
            summary.update(part)
        if example.objects is not None:
            summary.update(example.objects.data)
    return summary.hexdigest()


def _checked(example: Example, class_count: int, copy: bool) -> Example:
    image, labels, name = np.asarray(example.image), np.asarray(example.labels), example.name or "An example"
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise FewvosError(f"{name} has a {image.dtype} picture of shape {image.shape}; give uint8 [height, width, 3].")
    shrunk_before = example.video is not None and labels.ndim == 2 and image.shape[:2] == _stored_shape(labels)
    if not (labels.shape == image.shape[:2] or shrunk_before) or labels.dtype.kind not in "bui":
        raise FewvosError(f"{name} has {labels.dtype} labels of shape {labels.shape}; give integers {image.shape[:2]}.")
    if (unknown := labels[(labels < 0) | (labels > class_count) & (labels != VOID)]).size:
        raise FewvosError(f"{name} has the label {unknown[0]}, but only {class_count} classes are named; name it too.")
    spoken = example.speaks_for
    if spoken is not None:
        spoken = frozenset(int(label) for label in spoken if 0 < label <= class_count)
    image, labels = image.astype(np.uint8, "C", copy=copy), labels.astype(np.uint8, "C", copy=copy)
    objects = None if example.objects is None else _checked_objects(np.asarray(example.objects), labels, name)
    return replace(example, image=image, labels=labels, speaks_for=spoken, objects=objects)


def _checked_objects(objects: np.ndarray, labels: Labels, name: str) -> ObjectMap:
    """Only a class's pixels belong to objects."""
    if objects.shape != labels.shape or objects.dtype.kind not in "bui":
        raise FewvosError(f"{name} has {objects.dtype} objects of shape {objects.shape}; give integers {labels.shape}.")
    if objects.min() < 0 or objects.max() > MAX_OBJECTS:
        raise FewvosError(
            f"{name} numbers its objects from {objects.min()} to {objects.max()}; use 0 to {MAX_OBJECTS}."
        )
    return np.ascontiguousarray(objects * ((labels != 0) & (labels != VOID)), np.uint16)


def _stored_shape(labels: Labels) -> tuple[int, int]:
    return scaled_shape(labels.shape, min(MAX_SIDE / max(*labels.shape, 1), 1))


def _shrunk(example: Example) -> Example:
    if (shape := _stored_shape(example.labels)) == example.image.shape[:2]:
        return example
    if example.video is None:
        return resized_example(example, *shape)
    return replace(example, image=resized(example.image, *shape))
