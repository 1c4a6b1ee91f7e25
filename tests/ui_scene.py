"""Coloured boxes that drift to the right, and a method that finds them by colour: the page's tests need no engine."""

from dataclasses import replace

import numpy as np
import torch

from fewvos.methods.protocol import Chunking, ignore_progress
from fewvos.records import Estimate
from fewvos.results.components import connected_objects

SIZE = 120, 160
RED, GREEN, BLUE = (230, 30, 30), (30, 220, 30), (40, 40, 240)
# Colour, left, top, width and height in frame 0. The goat has the dog's colour, and so is a false alarm.
THINGS = {
    "dog": (RED, 10, 10, 40, 30),
    "goat": (RED, 90, 10, 24, 24),
    "car": (GREEN, 10, 70, 50, 30),
    "person": (BLUE, 100, 60, 20, 50),
}


def mask_of(thing, frame=0):
    _, left, top, width, height = THINGS[thing]
    mask = np.zeros(SIZE, bool)
    mask[top : top + height, left + 2 * frame : left + 2 * frame + width] = True
    return mask


def centre_of(thing, frame=0):
    _, left, top, width, height = THINGS[thing]
    return left + 2 * frame + width / 2, top + height / 2


def scene(frame):
    picture = np.full((*SIZE, 3), 40, np.uint8)
    for thing, (colour, *_) in THINGS.items():
        picture[mask_of(thing, frame)] = colour
    return picture


class ByColour:
    """Marks what has a class's mean colour. A small object, such as the goat, scores 0.7 and any other 0.9."""

    chunking = Chunking(1)
    on_fit = on_frame = staticmethod(lambda: None)

    def __init__(self, choice, runtime):
        self.description = {"backbone": "none"}

    def fit(self, examples, on_progress=ignore_progress):
        on_progress(0.4)
        self.on_fit()
        labels = range(1, len(examples.classes) + 1)
        pixels = [np.concatenate([each.image[each.labels == label] for each in examples.examples]) for label in labels]
        self.colours = np.array([each.mean(axis=0) for each in pixels])

    def state(self):
        return {"colours": torch.from_numpy(self.colours)}

    def restore(self, state):
        self.colours = state["colours"].numpy()

    def encode(self, frame):
        self.on_frame()
        return frame.image

    def labels_of(self, image):
        distances = np.linalg.norm(image[..., None, :] - self.colours, axis=-1)
        return np.where(distances.min(axis=-1) < 90, distances.argmin(axis=-1) + 1, 0).astype(np.uint8)

    def predict(self, window, wanted):
        for image in window[wanted]:
            labels, count = self.labels_of(image), len(self.colours)
            objects = connected_objects(labels, [0.9] * count)
            objects = tuple(replace(each, score=0.7) if each.area < 700 else each for each in objects)
            scores = [[each.score for each in objects if each.label == label + 1] for label in range(count)]
            yield Estimate(labels, tuple(max(each, default=0.0) for each in scores), objects)
