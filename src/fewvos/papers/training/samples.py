"""Training samples. Each depends only on the seed and its number, so resuming and sharing out change none of them."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import cycle, islice
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from fewvos.errors import FewvosError
from fewvos.papers.cache import BoundedCache
from fewvos.papers.datasets.clips import LabelledClip
from fewvos.papers.datasets.composites import composite_clips
from fewvos.papers.datasets.tasks import Shots, sample_shots
from fewvos.papers.training.augmentation import Pair, augment, preprocess
from fewvos.papers.training.data import TrainingData
from fewvos.papers.training.recipes import Recipe
from fewvos.records import VOID

# pictures [N, H, W, 3], labels [N, H, W] of the base classes, keys [N] that are equal where the encodings may be
# shared, and, in an episode, the label that it is about
Sample = dict[str, Tensor]
CACHED_PIXELS = 50_000_000  # of preprocessed pictures in each worker: 200 MB, and all of a small data set
ABSENT_SHARE = 0.15  # of composite episodes, whose class is drawn without regard to the query
SAME_OBJECT_SHARE = 0.5  # of the others, whose support shows the query's own object, as users' examples often do


class Samples(Dataset[Sample]):
    def __init__(self, data: TrainingData, recipe: Recipe, *, validating: bool = False) -> None:
        self.data, self.recipe, self.validating = data, recipe, validating
        self.source = data.validation if validating else data.training
        self.canvas = recipe.canvas
        self.style = "none" if validating else recipe.augmentation
        self._numbers = {clip: number for number, clip in enumerate([*data.training.clips, *data.validation.clips])}
        pixels = CACHED_PIXELS * (4 if recipe.cache_features else 1)  # reading is then most of a step
        self._cache: BoundedCache[Pair] = BoundedCache(0 if self.style == "crop" else pixels)

    def random(self, *purpose: object) -> Random:
        return Random(f"{self.recipe.seed} {self.validating} {purpose}")

    def augment_group(self, shots: Shots, random: Random, *, warp_first: bool = False) -> Sample:
        """Frames that are augmented together."""
        mirror = self.style != "none" and random.random() < 0.5
        pairs = [self._cache.get(shot, partial(self._read, *shot), lambda pair: pair[1].size) for shot in shots]
        pairs = augment(pairs, self.style, self.canvas, random, mirror=mirror, warp_first=warp_first)
        pictures, labels = (torch.from_numpy(np.stack(part)) for part in zip(*pairs, strict=True))
        keys = torch.tensor([self._numbers[clip] << 32 | frame << 1 | mirror for clip, frame in shots])
        return {"pictures": pictures, "labels": labels, "keys": keys}

    def episode(self, name: str, support: Shots, query: Shots, random: Random) -> Sample:
        sample = _concatenate(self.augment_group(support, random), self.augment_group(query, random))
        return sample | {"label": torch.tensor(self.data.classes.index(name) + 1)}

    def _read(self, clip: LabelledClip, frame: int) -> Pair:
        ignored = self.data.left_out if self.recipe.novel_pixels == "ignored" else ()
        example = clip.example(frame, self.data.classes + ignored)
        picture, labels = preprocess(example.image, example.labels, self.style, self.canvas)
        return picture, np.where(labels > len(self.data.classes), np.uint8(VOID), labels)


class FrameSamples(Samples):
    """For base training: some frames of one clip. For the contrastive loss, a neighbour of the first comes last."""

    def __getitem__(self, number: int) -> Sample:
        passes, index = divmod(number, len(self.source.clips))
        clip = self.source.clips[_order(len(self.source.clips), f"{self.recipe.seed} {passes}")[index]]
        random = self.random(number)
        shown = sorted(
            {frame for name, frames in clip.class_frames.items() if name in self.data.classes for frame in frames}
        )
        frames = shown[:: self.recipe.frame_gap]
        chosen = (random.sample(frames, len(frames)) * self.recipe.frames)[: self.recipe.frames]
        sample = self.augment_group([(clip, frame) for frame in chosen], random)
        if self.validating or not self.recipe.contrastive_weight:
            return sample
        first = frames.index(chosen[0])
        neighbour = random.choice(frames[max(first - 1, 0) : first] + frames[first + 1 : first + 2] or frames)
        return _concatenate(sample, self.augment_group([(clip, neighbour)], random, warp_first=True))

    @property
    def available(self) -> int:
        return len(self.source.clips)


class EpisodeSamples(Samples):
    """For meta-training: the support's pictures, then consecutive query frames. Every class is as likely."""

    def __init__(self, data: TrainingData, recipe: Recipe, *, validating: bool = False) -> None:
        super().__init__(data, recipe, validating=validating)
        self.classes = [name for name in data.classes if self.source.clips_by_class[name] and self._has_support(name)]
        if not (self.classes or validating):
            raise FewvosError("No base class is shown in two photographs or frames, as an episode needs. Add data.")

    def __getitem__(self, number: int) -> Sample:
        random = self.random(number)
        name = random.choice(self.classes)
        return self.episode(name, *self.draw(name, random), random)

    def draw(self, name: str, random: Random) -> tuple[Shots, Shots]:
        """The query's video is never in the support, unless it is the class's only one."""
        clip, count = random.choice(self.source.clips_by_class[name]), self.recipe.frames
        shown = clip.class_frames[name]
        start = random.randrange(max(len(shown) - count, 0) + 1)
        query = [(clip, shown[min(start + offset, len(shown) - 1)]) for offset in range(count)]
        if others := [other for other in self.data.training.clips_by_class[name] if other is not clip]:
            return self._filled(sample_shots(random, others, name, self.recipe.shots)), query
        middle = query[count // 2][1]
        distant = sorted(shown, key=lambda frame: -abs(frame - middle))[: max(len(shown) // 3, 1)]
        return [(clip, frame) for frame in random.choices(distant, k=self.recipe.shots)], query

    @property
    def available(self) -> int:
        return 4 * sum(len(self.source.clips_by_class[name]) for name in self.classes)  # each query with a few supports

    def _filled(self, shots: Shots) -> Shots:
        """The episodes of a batch must be of one size, so too few frames are repeated."""
        return list(islice(cycle(shots), self.recipe.shots))

    def _has_support(self, name: str) -> bool:
        frames = sum(len(clip.class_frames[name]) for clip in self.data.training.clips_by_class[name])
        return frames >= (1 if self.validating else 2)  # in training, the query is one of them


class CompositeSamples(Samples):
    """Episodes on synthetic clips, each of which holds several classes, so that only the support says which to mark."""

    def __init__(self, data: TrainingData, recipe: Recipe) -> None:
        super().__init__(data, recipe)
        self.clips = composite_clips(
            data.training, data.classes, count=recipe.composites, frames=recipe.frames, shape=self.canvas.shape
        )
        self._numbers = {clip: -1 - number for number, clip in enumerate(self.clips)}  # apart from the real clips'
        self._showing = {name: [clip for clip in self.clips if name in clip.class_frames] for name in data.classes}
        if sum(map(bool, self._showing.values())) < 2:
            raise FewvosError("Composites need two base classes. Add data, or set composites=0.")

    def __getitem__(self, number: int) -> Sample:
        random = self.random(number)
        query = random.choice(self.clips)
        class_source = random.choice(self.clips) if random.random() < ABSENT_SHARE else query
        name = random.choice(list(class_source.class_frames))
        others = [clip for clip in self._showing[name] if clip is not query] or [query]
        same, origins = random.random() < SAME_OBJECT_SHARE, query.origins(name)
        fitting = [clip for clip in others if origins.isdisjoint(clip.origins(name)) != same]
        support = [(clip, 0) for clip in random.choices(fitting or others, k=self.recipe.shots)]
        return self.episode(name, support, [(query, frame) for frame in range(len(query))], random)


@lru_cache(2)
def _order(count: int, seed: str) -> Sequence[int]:
    return Random(seed).sample(range(count), count)


def _concatenate(first: Sample, second: Sample) -> Sample:
    return {name: torch.cat([first[name], second[name]]) for name in first}
