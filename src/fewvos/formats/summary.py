"""One line that says what a set of examples was understood to hold."""

import numpy as np

from fewvos.media.labels import values_in
from fewvos.records import VOID, Example, ExampleSet
from fewvos.text import counted

_CLASSES_SHOWN = 12


def summarize(examples: ExampleSet) -> str:
    """Such as "Examples: 5 pictures (1 negative); dog: 7 objects in 4 pictures, 12% of the pixels"."""
    pixels = np.array([np.bincount(each.labels.ravel(), minlength=256) for each in examples.examples]).reshape(-1, 256)
    is_empty = ~pixels[:, 1:VOID].any(axis=1)
    is_lookalike = is_empty & (pixels[:, VOID] > 0) & [each.speaks_for is not None for each in examples.examples]
    remarks = {
        f"{(is_empty & ~is_lookalike).sum():,} negative": True,
        counted(is_lookalike.sum(), "look-alike"): is_lookalike.any(),
        f"a sample of the {examples.sampled_from or 0:,} labelled": examples.sampled_from,
        f"{examples.unlabelled:,} more left out as unlabelled": examples.unlabelled,
    }
    pictures = counted((~is_lookalike).sum(), "picture")
    parts = [f"Examples: {pictures} ({', '.join(remark for remark, holds in remarks.items() if holds)})"]

    objects = np.array([_objects_by_class(each) for each in examples.examples]).reshape(-1, 256)
    has_objects = np.array([each.objects is not None for each in examples.examples])
    all_pixels = max(pixels[~is_lookalike].sum(), 1)
    shown = [(label, name) for label, name in enumerate(examples.classes, start=1) if pixels[:, label].any()]
    for label, name in shown[:_CLASSES_SHOWN]:
        holding = pixels[:, label] > 0
        how_many = counted(objects[:, label].sum(), "object" if has_objects[holding].all() else "region")
        share = np.format_float_positional(100 * pixels[:, label].sum() / all_pixels, 3, fractional=False, trim="-")
        parts.append(f"{name}: {how_many} in {counted(holding.sum(), 'picture')}, {share}% of the pixels")
    if len(shown) > _CLASSES_SHOWN:
        parts.append(f"and {len(shown) - _CLASSES_SHOWN} more")
    return "; ".join(parts)


def _objects_by_class(example: Example) -> np.ndarray:
    """[256]. Where only the classes are known, their connected regions are all_pixels."""
    import cv2

    if example.objects is not None and example.objects.shape == example.labels.shape:
        class_of = np.zeros(1 << 16, np.uint8)
        class_of[example.objects] = example.labels
        return np.bincount(class_of[1:], minlength=256)
    counts = np.zeros(256, np.int64)
    for label in set(values_in(example.labels)) - {0, VOID}:
        counts[label] = cv2.connectedComponents((example.labels == label).view(np.uint8))[0] - 1
    return counts
