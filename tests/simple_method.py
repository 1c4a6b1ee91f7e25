"""A method that costs nothing, and whose every mask depends on all of its window.

The tests of chunking, resuming and storing run it hundreds of times; any frame too many or too few in a window
changes its answer. The tests through the command line use the real engine.
"""

import numpy as np
import torch

from fewvos.methods.protocol import Chunking, ignore_progress
from fewvos.records import Estimate


class NearestColour:
    encoder_key = "colour"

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
