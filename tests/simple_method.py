"""A method that costs nothing, and whose every mask depends on all of its window.

The tests of chunking, resuming and storing run it hundreds of times; any frame too many or too few in a window
changes its answer. The tests through the command line use the real engine.
"""

from dataclasses import replace

import numpy as np
import torch

from fewvos.methods.protocol import Chunking, ignore_progress
from fewvos.records import Estimate
from fewvos.results.components import connected_objects


class NearestColour:
    def __init__(self, choice=None, runtime=None, chunking=None):
        self.chunking = chunking or (Chunking(1, before=1) if choice.live else Chunking(4, before=2, after=3))
        self.description = {"backbone": "none", "settings": dict(choice.settings) if choice else {}}
        self.colours = torch.tensor([[0.0, 0, 0], [255, 255, 255]])
        self.fitted_on = None

    def fit(self, examples, on_progress=ignore_progress):
        self.fitted_on = examples
        on_progress(0.5)
        pixels = np.concatenate([example.image.reshape(-1, 3) for example in examples.examples])
        labels = np.concatenate([example.labels.ravel() for example in examples.examples])
        means = [pixels[labels == label].mean(0) for label in range(len(examples.classes) + 1)]
        self.colours = torch.tensor(np.array(means), dtype=torch.float32)

    def state(self):
        return {"colours": self.colours}

    def restore(self, state):
        self.colours = state["colours"]

    def encode(self, frame):
        return frame.image

    def predict(self, window, wanted):
        colours = self.colours.numpy()
        context = sum((place + 1) * int(image.sum()) for place, image in enumerate(window))
        for image in window[wanted]:
            labels = ((image[..., None, :] - colours) ** 2).sum(-1).argmin(-1).astype(np.uint8)
            rest = (context + int(image.sum())) % 997 / 997
            shares = [(labels == label).mean() for label in range(1, len(colours))]
            yield Estimate(labels, tuple(0.6 * min(3 * share, 1) + 0.4 * rest for share in shares))


class BrightObjects(NearestColour):
    """Answers with objects: each blob, with its brightness as its score. A white top left pixel marks a cut."""

    def predict(self, window, wanted):
        for image in window[wanted]:
            labels = np.select([image[..., 2] > 0, image[..., 0] > 0, image[..., 1] > 0], [0, 1, 2]).astype(np.uint8)
            objects = tuple(
                replace(each, score=image[each.box.slices][each.box_mask].max() / 255, motion=(np.float32(1 / 3), 0))
                for each in connected_objects(labels, [0, 0])
            )
            presence = [max((each.score for each in objects if each.label == label), default=0) for label in (1, 2)]
            yield Estimate(labels, tuple(presence), objects, cut=image[0, 0, 2] == 255)
