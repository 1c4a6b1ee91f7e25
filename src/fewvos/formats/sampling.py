"""Choosing the examples from a data set that has more than can be used, without decoding any picture."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest

from fewvos.formats.dataset import IGNORED, Dataset, Entry, is_background, shuffled
from fewvos.formats.documents import reading

Shown = dict[str, float]  # the classes that an entry outlines, each with the share of its largest shape

_NEGATIVES = 8  # at most one example in so many shows none of the classes
_CLEAR_SHARE = 0.01  # a smaller object fills only a few patches, so it is taken last


def scan(dataset: Dataset, picked: Collection[str], limit: int | None) -> dict[Entry, Shown]:
    """What the entries show: all of a small set, and of a large one a fair sample and every correction.

    For classes that were picked by name, the search goes on until there are enough of each.
    """
    found: dict[Entry, Shown] = {}
    counts: Counter[str] = Counter()
    declared = [name for name in picked if name in dataset.classes or not dataset.classes]
    for place, entry in enumerate(shuffled(dataset.entries)):
        needed = (
            limit is None or place < dataset.scan_limit or any(counts[name] < limit / len(picked) for name in declared)
        )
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
    others = shuffled([entry for entry in shown if entry.video is None])
    if limit is None or len(others) <= limit:
        return list(shown)
    pools: dict[str, list[Entry]] = {name: [] for name in classes}
    negatives = []
    for entry in others:
        for name in shown[entry].keys() & pools.keys():
            pools[name].append(entry)
        negatives += [entry] if shown[entry].keys().isdisjoint(pools) else []
    # The classes choose in turn, the rarest first.
    queues = sorted((_clear_first(pool, name, shown) for name, pool in pools.items()), key=len)
    turns = chain.from_iterable(zip_longest(*queues))
    positives = list(dict.fromkeys(filter(None, turns)))
    spare = min(len(negatives), limit // _NEGATIVES)
    kept = {*positives[: max(limit - spare, len(pools))], *negatives[:spare]}
    return [entry for entry in shown if entry in kept or entry.video is not None]


def _clear_first(pool: list[Entry], name: str, shown: Mapping[Entry, Shown]) -> list[Entry]:
    return sorted(pool, key=lambda entry: shown[entry][name] < _CLEAR_SHARE)
