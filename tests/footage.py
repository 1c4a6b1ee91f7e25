"""Synthetic footage with known masks: red and green squares that slide over a dark texture."""

import numpy as np
from support import noise, scaled, write_frames

from fewvos.media.masks import write_labels
from fewvos.records import Example, ExampleSet

COLOURS = np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0]])


def scene(seed, index=0, labels=(1,)):
    """One frame as an example. Each seed has a background of its own, and each label a row of its own."""
    mask = np.zeros((48, 64), np.uint8)
    for row, label in enumerate(labels):
        mask[4 + 22 * row :][:16, 2 + 3 * index :][:, :16] = label
    background = scaled(noise(seed, 6, 8) // 4, 64, 48)
    return Example(np.where(mask[..., None], COLOURS[mask], background), mask, f"{seed}-{index}")


def example_set(*examples, classes=("red",)):
    return ExampleSet(classes, examples)


def write_clip(folder, seed, count=8, labels=(1,), name="{:05}.png"):
    """A folder of frames. Returns their masks."""
    frames = [scene(seed, index, labels) for index in range(count)]
    write_frames(folder, [frame.image for frame in frames], name)
    return [frame.labels for frame in frames]


def write_masks(folder, masks, name="{:05}.png", first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number, mask in enumerate(masks, first):
        write_labels(folder / name.format(number), mask)
    return folder
