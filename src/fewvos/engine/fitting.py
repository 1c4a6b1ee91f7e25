"""From examples to trained decoders: which views are encoded, and how long they train."""

import copy
import hashlib
import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from fewvos.engine.augmentation import View, augmented
from fewvos.engine.calibration import ClassShapes, evenly, view_of
from fewvos.engine.config import Config
from fewvos.engine.decoder import Decoder
from fewvos.engine.features import CELL, Backbones
from fewvos.engine.training import CROP, EncodedView, encode_view, raw_levels, train
from fewvos.engine.workers import beside_the_pool, workers
from fewvos.methods.protocol import OnProgress
from fewvos.records import Example

CORRECTIONS_AT_ONCE = 4  # every so many corrections the decoder is trained afresh; in between it is fine-tuned
MAX_VIEWS = 220  # each takes about 4 MB
MAX_SIDE = 832  # of a view, within what Hiera takes
FINE_TUNING = 0.2  # of the configured views and steps


@dataclass(frozen=True)
class _Trained:
    decoders: list[Decoder]
    replay: Sequence[Future[EncodedView]]  # a sample of their views, so that fine-tuning does not forget them


_last_base: dict[tuple[object, ...], _Trained] = {}  # so that one more correction costs only the fine-tuning


@dataclass(frozen=True)
class DecoderFitter:
    backbones: Backbones
    shapes: ClassShapes
    pixels: int
    leads: bool  # a decoder that only amends the general expert's masks trains for a third as long
    config: Config

    def fit(self, examples: Sequence[Example], late: Sequence[Example], on_progress: OnProgress) -> list[Decoder]:
        """Train on `examples`, then briefly on `late` ones. The result does not depend on what is cached."""
        share = 0.8 if late else 1
        key = self.backbones, self.pixels, self.leads, self.config, _digest(examples, self.shapes)
        if not (trained := _last_base.get(key)):
            effort = max((min(len(examples), 50) / 5) ** 0.6 / (1 if self.leads else 3), FINE_TUNING)
            trained = self._train(None, examples, effort, lambda done: on_progress(share * done))
            _last_base.clear()
            _last_base[key] = trained
        if late:
            effort = FINE_TUNING * len(late) ** 0.3
            trained = self._train(trained, late, effort, lambda done: on_progress(share + (1 - share) * done))
        return trained.decoders

    def _train(
        self, base: _Trained | None, examples: Sequence[Example], effort: float, on_progress: OnProgress
    ) -> _Trained:
        """`effort` scales the configured views and steps."""
        runtime, classes = self.backbones.dinov2.runtime, len(self.shapes.area)
        count = min(max(round(effort * self.config.views), 2), MAX_VIEWS)
        steps = max(round(effort * self.config.steps / max(classes / 16, 1)), 10)  # each class makes a step dearer
        pool = workers(runtime.device)
        # Shuffled, since training begins before the last views are there.
        examples = [examples[number] for number in np.random.default_rng(self.config.seed).permutation(len(examples))]
        donors = list(pool.map(lambda example: view_of(example, self.pixels, self.shapes), examples[:16]))
        # With more examples than views each gets a smaller one, so that memory stays bounded.
        total, zoom = max(count, len(examples)), min(count / len(examples), 1) ** 0.5

        def levels(number: int) -> tuple[View, list[torch.Tensor]]:
            own = number % len(examples)
            view = donors[own] if own < len(donors) else view_of(examples[own], self.pixels, self.shapes)
            random = np.random.default_rng([self.config.seed, number])
            if number >= min(len(examples), count // 3) or max(view.labels.shape) > MAX_SIDE:
                view = augmented(view, donors, self._window(view, zoom), random)
            return view, raw_levels(self.backbones, view)

        first = list(pool.map(levels, range(min(6, total))))
        members = [replace(self.config, seed=(self.config.seed + n) % 2**32) for n in range(self.config.decoders)]
        samples = [each for _, each in first]
        decoders = copy.deepcopy(base.decoders) if base else [_new_decoder(classes, samples, each) for each in members]

        def encoded(number: int) -> EncodedView:
            return encode_view(*(first[number] if number < len(first) else levels(number)), decoders[0])

        views = [*(base.replay if base else ()), *(pool.submit(encoded, number) for number in range(total))]
        exact = runtime.dtype == torch.float32
        jobs = [partial(train, one, views, steps, own, exact=exact) for one, own in zip(decoders, members, strict=True)]
        try:
            beside_the_pool(jobs, on_progress)
        finally:
            for view in views:
                view.cancel()
        return _Trained(decoders, evenly(views, 24))

    def _window(self, view: View, zoom: float) -> tuple[int, int]:
        """The picture's own shape, since DINOv2's features depend on the context, at no more than the usual size."""
        height, width = view.labels.shape
        scale = zoom * min(self.config.specialist_pixels / (height * width), 1) ** 0.5
        rows, columns = (np.clip(round(side * scale / CELL), CROP // 2, MAX_SIDE // CELL) for side in (height, width))
        return int(rows) * CELL, int(columns) * CELL


def split_corrections(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """The examples that a decoder is trained on, and the latest corrections, which it is fine-tuned on."""
    corrections = [example for example in examples[1:] if example.video is not None]
    late = corrections[len(corrections) - len(corrections) % CORRECTIONS_AT_ONCE :]
    return [example for example in examples if example not in late], late


def _new_decoder(classes: int, samples: Sequence[Sequence[torch.Tensor]], config: Config) -> Decoder:
    """Seeded apart from PyTorch's global generator, and standardised on these views' levels."""
    decoder, generator = Decoder(classes), torch.Generator().manual_seed(config.seed)
    for weight in decoder.parameters():
        bound = weight[0].numel() ** -0.5 if weight.ndim > 1 else 0
        torch.nn.init.uniform_(weight, -bound, bound, generator)
    for_statistics = [
        torch.cat([level.flatten(0, 1)[:: math.ceil(len(level) ** 2 / 1000) | 1].cpu().float() for level in levels])
        for levels in zip(*samples, strict=True)
    ]
    decoder.mean.copy_(torch.cat([level.mean(0) for level in for_statistics]))
    decoder.deviation.copy_(
        torch.cat([level.std(0).clamp(min=0.05 * float(level.std()) + 1e-3) for level in for_statistics])
    )
    return decoder


def _digest(examples: Sequence[Example], shapes: ClassShapes) -> bytes:
    digest = hashlib.sha256(shapes.is_stuff.numpy().tobytes())
    for example in examples:
        digest.update(repr((example.labels.shape, example.speaks_for, example.objects is None)).encode())
        for array in (example.image, example.labels, example.objects):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    return digest.digest()
