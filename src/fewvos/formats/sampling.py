"""Choosing a few varied examples from a large data set, with only a few of its pictures decoded."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewvos.formats.dataset import IGNORED, Dataset, Entry, is_background, shuffled
from fewvos.formats.documents import reading
from fewvos.media.images import opened

Shown = dict[str, float]  # the classes that an entry outlines, each with the share of its largest shape

_CANDIDATES = 3  # for each example that is wanted, so many pictures are compared
_NEGATIVES = 8  # at most one example in so many shows none of the classes
_CLEAR_SHARE = 0.01  # a smaller object fills only a few patches, so it is taken last
_THUMBNAIL = (8, 8)


def survey(dataset: Dataset, picked: Collection[str], limit: int | None) -> dict[Entry, Shown]:
    """What the entries show: all of a small set, and of a large one a fair sample and every correction.

    For classes that were picked by name, the search goes on until there are enough of each.
    """
    found: dict[Entry, Shown] = {}
    counts: Counter[str] = Counter()
    declared = [name for name in picked if name in dataset.classes or not dataset.classes]
    for place, entry in enumerate(shuffled(dataset.entries)):
        needed = limit is None or place < dataset.survey or any(counts[name] < limit / len(picked) for name in declared)
        if needed or entry.video is not None:
            with reading(entry.origin):
                shapes = [shape for shape in entry.shapes() if not is_background(shape.name)]
            outlined = sorted((shape for shape in shapes if shape.has_area), key=lambda shape: shape.share)
            if outlined or not shapes:  # one with only points or tags is neither an example nor a negative one
                found[entry] = {shape.name: shape.share for shape in outlined if shape.name != IGNORED}
                counts.update(found[entry].keys())
    return {entry: found[entry] for entry in dataset.entries if entry in found}


def choose(shown: Mapping[Entry, Shown], classes: Sequence[str], limit: int | None) -> list[Entry]:
    """Every correction, and `limit` others (more if it takes more to show each class), in the set's own order."""
    others = [entry for entry in shown if entry.video is None]
    if limit is None or len(others) <= limit:
        return list(shown)
    others = shuffled(others)
    pools = {name: pool for name in classes if (pool := [entry for entry in others if name in shown[entry]])}
    negatives = [entry for entry in others if shown[entry].keys().isdisjoint(pools)]
    spare = min(len(negatives), limit // _NEGATIVES)
    count = max(limit - spare, len(pools))
    window = _CANDIDATES * math.ceil(count / len(pools))

    looks: dict[Entry, NDArray[np.float32]] = {}
    chosen: list[Entry] = []
    # The classes choose in turn, the rarest first.
    for name in islice(cycle(sorted(pools, key=lambda name: len(pools[name]))), count * len(pools)):
        if len(chosen) < count and (left := [entry for entry in pools[name] if entry not in chosen]):
            clear = [entry for entry in left if shown[entry][name] >= _CLEAR_SHARE]
            chosen.append(_most_unlike((clear or left)[:window], chosen, looks))
    kept = {*chosen, *negatives[:spare]}
    return [entry for entry in shown if entry in kept or entry.video is not None]


def _most_unlike(candidates: list[Entry], chosen: list[Entry], looks: dict[Entry, NDArray[np.float32]]) -> Entry:
    """The one whose colours and layout are farthest from all that are chosen, so that near-copies are passed over."""
    if not chosen or len(candidates) == 1:
        return candidates[0]
    for entry in (*candidates, *chosen):
        if entry not in looks:
            looks[entry] = _look(entry)
    taken = np.stack([looks[entry] for entry in chosen])
    return max(candidates, key=lambda entry: np.abs(taken - looks[entry]).sum(axis=1).min())


def _look(entry: Entry) -> NDArray[np.float32]:
    with reading(entry.origin):
        source = entry.picture()
    if isinstance(source, np.ndarray):
        return np.asarray(Image.fromarray(source).resize(_THUMBNAIL, Image.Resampling.BOX), np.float32).ravel()
    with opened(source) as image:
        image.draft("RGB", _THUMBNAIL)  # a JPEG is then decoded at an eighth of its size
        return np.asarray(image.convert("RGB").resize(_THUMBNAIL, Image.Resampling.BOX), np.float32).ravel()
