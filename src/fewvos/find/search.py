"""Searching footage for a few varied examples of each name."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from fewvos.backbones.runtime import Runtime
from fewvos.backbones.siglip import text_embedder
from fewvos.engine.vocabulary import concept_from_name
from fewvos.errors import FewvosError
from fewvos.find.labelling import MIN_HINT, Labeller, Scan
from fewvos.find.sampling import MIN_LOOKS, Plan, Sample, plan_nearby, plan_rounds, sample_frames
from fewvos.media.video import open_video
from fewvos.records import MAX_CLASSES, Example

DEFAULT_PER_NAME, DEFAULT_LOOKS = 5, 96
MAX_LOOKS = 1000  # the sampled frames and their patches then take 1.2 GB
KEY_FRAME_SHARE = 2 / 3  # of the looks, where the frames between key frames may need the rest
MAX_MISSES = 4  # frames in a round that promised a name and did not show it


@dataclass(frozen=True, eq=False)
class Proposal:
    """A frame that the models have labelled."""

    example: Example  # label 1 is the first name searched for; what may be a further object is void
    video: Path
    frame: int
    names: tuple[str, ...]  # those that it shows
    score: float  # in 0..1: how likely its least certain name is right


def find_examples(
    names: Sequence[str],
    videos: Sequence[Path],
    *,
    per_name: int = DEFAULT_PER_NAME,
    looks: int = DEFAULT_LOOKS,
    device: str | None = None,
    precision: str | None = None,
    weights: Path | str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> list[Proposal]:
    """Look through footage for whole objects of everyday kinds. A name that finds nothing is in no proposal.

    Args:
        names: What to look for, such as "dog" or "red deer".
        videos: Video files, stacks, folders of frames or photographs.
        per_name: Stop looking for a name once this many frames show it.
        looks: The most frames that are looked at, besides a few around the sightings of a rare name.
        weights: A folder that holds the pretrained networks.
        on_progress: Called with the steps done and their estimated total. What it raises ends the search.
    """
    _check(names, videos, per_name, looks)
    rounds = plan_rounds(list(map(Path, videos)), looks)
    labeller = Labeller(Runtime.choose(device, precision), str(weights) if weights else None)
    search = _Search(names, labeller, per_name, on_progress or (lambda done, total: None))
    for plan in rounds:
        left = looks - len(search.seen) if plan is rounds[-1] else math.ceil(KEY_FRAME_SHARE * looks)
        if left and (missing := [label for label in search.concepts if not search.sightings(label)]):
            search.run(plan, left, missing)
    for label in search.concepts:
        if 0 < len(search.sightings(label)) < per_name:
            search.run(plan_nearby(search.sightings(label)), MIN_LOOKS, [label])
    return search.proposals


class _Search:
    def __init__(
        self, names: Sequence[str], labeller: Labeller, per_name: int, on_progress: Callable[[int, int], None]
    ) -> None:
        self.names, self.labeller, self.per_name, self.on_progress = names, labeller, per_name, on_progress
        embed_text = text_embedder(labeller.runtime, labeller.weights)
        self.concepts = {label: concept_from_name(name, embed_text) for label, name in enumerate(names, 1)}
        self.proposals: list[Proposal] = []
        self.seen: list[Sample] = []
        self.tried: set[tuple[Path, int]] = set()
        self.done = self.total = 0

    def sightings(self, label: int) -> list[tuple[Path, int]]:
        return [(each.video, each.frame) for each in self.proposals if self.names[label - 1] in each.names]

    def step(self) -> None:
        self.done += 1
        self.on_progress(self.done, max(self.total, self.done))

    def run(self, plan: Plan, looks: int, labels: list[int]) -> None:
        decoded = sum(map(len, plan.values()))
        self.total = self.done + decoded + min(decoded, looks) + self.per_name * len(labels)
        samples, scans = sample_frames(plan, looks, self.step, self.seen), []
        self.seen += samples
        self.total = self.done + len(samples) + self.per_name * len(labels)
        for sample in samples:
            scans.append(self.labeller.scan(sample.picture))
            self.step()
        for label in labels if samples else ():
            self._collect(label, samples, scans)

    def _collect(self, label: int, samples: list[Sample], scans: list[Scan]) -> None:
        """Label the most promising frame, then those that are promising and least like the ones tried."""
        hints = torch.tensor([scan.hint(self.concepts[label]) for scan in scans])
        hints *= torch.tensor([(sample.video, sample.index) not in self.tried for sample in samples])
        distances, misses = torch.ones(len(samples)), 0
        while len(self.sightings(label)) < self.per_name and misses < MAX_MISSES and (hints >= MIN_HINT).any():
            best = int(torch.where(hints >= MIN_HINT, hints**2 * distances, -1).argmax())
            misses += label not in self._try(samples[best], scans[best])
            similarities = torch.stack([scan.embedding @ scans[best].embedding for scan in scans])
            hints[best], distances = 0, distances.minimum((1 - similarities).clamp(0).sqrt())
            self.step()

    def _try(self, sample: Sample, scan: Scan) -> dict[int, float]:
        self.tried.add((sample.video, sample.index))
        picture = open_video(sample.video).frame_at(sample.index).image
        example, scores = self.labeller.label(picture, scan, self.concepts)
        if any(len(self.sightings(label)) < self.per_name for label in scores):
            example = replace(example, name=f"{sample.video.stem}-{sample.index:05}", group=sample.video.name)
            names = tuple(self.names[label - 1] for label in sorted(scores))
            self.proposals.append(Proposal(example, sample.video, sample.index, names, min(scores.values())))
        return scores


def _check(names: Sequence[str], videos: Sequence[Path], per_name: int, looks: int) -> None:
    if isinstance(names, str) or not 0 < len(names) <= MAX_CLASSES or not all(name.strip() for name in names):
        raise FewvosError(f"Give a list of 1 to {MAX_CLASSES} names to look for, such as dog and goat.")
    if len({"background", *(name.casefold() for name in names)}) <= len(names):
        raise FewvosError(f"The names {list(names)} must differ from each other, and from background.")
    if isinstance(videos, str | Path) or not videos:
        raise FewvosError("Give a list of one or more videos to look through.")
    if per_name < 1 or not 1 <= looks <= MAX_LOOKS:
        raise FewvosError(f"Ask for 1 or more examples, and 1 to {MAX_LOOKS} looks; not {per_name} and {looks}.")
