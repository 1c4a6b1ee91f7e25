"""Laying a drawn mask over a frame's objects."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from fewvos.assignment import best_pairs
from fewvos.errors import FewvosError
from fewvos.media.labels import values_in
from fewvos.records import VOID, Estimate, Instance, Labels, ObjectMap
from fewvos.results.components import Numbers, connected_objects, label_map, object_map, regions, with_objects
from fewvos.results.presence import without_labels


class Drawing(NamedTuple):
    """A correction's masks."""

    labels: Labels
    speaks_for: frozenset[int] | None  # the labels that it decides; None is all
    objects: ObjectMap | None = None


def corrected(estimate: Estimate, drawings: Sequence[Drawing]) -> Estimate:
    """Each drawing decides the classes that it speaks for, except at its void pixels. Drawn objects score 1.

    A look-alike, which is 0 on a thing and void elsewhere, takes out whole each object that it covers half of.
    """
    for drawing in (Drawing(*each) for each in drawings):
        if drawing.labels.shape != estimate.labels.shape:
            sizes = (f"{shape[1]}x{shape[0]}" for shape in (drawing.labels.shape, estimate.labels.shape))
            raise FewvosError("A correction is {} but its frame is {}; draw it again.".format(*sizes))
        estimate = with_objects(estimate)
        if values_in(drawing.labels) == [0, VOID]:
            estimate = without_objects(estimate, [each for each in estimate.objects or () if _rules_out(drawing, each)])
        else:
            estimate = _with_drawing(estimate, drawing)
    return estimate


def without_objects(estimate: Estimate, unwanted: Collection[Instance]) -> Estimate:
    objects = tuple(each for each in estimate.objects or () if each not in unwanted)
    presence = _presence(estimate.presence, objects, {each.label for each in unwanted})
    return Estimate(label_map(objects, estimate.labels.shape), presence, objects, estimate.cut)


def inherited_tracks(
    instances: Sequence[Instance],
    shape: tuple[int, ...],
    frames: Sequence[tuple[Sequence[Instance], Sequence[int]]],
    last_track: int,
) -> list[int]:
    """The tracks of a corrected frame's objects: of those that they overlap in `frames`, in that order, or new ones."""
    tracks = [0] * len(instances)
    for others, their_tracks in frames:
        numbers = object_map(others, shape)
        pairs = [
            (place, other, shared / (each.area + others[other].area - shared))
            for place, each in enumerate(instances)
            for other, shared in _overlaps(each, numbers, others)
            if not tracks[place] and their_tracks[other] not in tracks
        ]
        table = np.array(pairs).reshape(-1, 3)
        for place, other in zip(
            *best_pairs(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]), strict=True
        ):
            tracks[place] = their_tracks[other]
    unused = iter(range(last_track + 1, last_track + 1 + len(tracks)))
    return [track or next(unused) for track in tracks]


def _with_drawing(estimate: Estimate, drawing: Drawing) -> Estimate:
    drawn, old, presence = drawing.labels, estimate.objects or (), estimate.presence
    spoken = sorted(range(1, len(presence) + 1) if drawing.speaks_for is None else drawing.speaks_for - {0})
    is_drawn = np.isin(drawn, spoken)
    labels = np.where(
        is_drawn, drawn, np.where(drawn == VOID, estimate.labels, without_labels(estimate.labels, spoken))
    )
    before = object_map(old, drawn.shape)
    new = _drawn_objects(drawn * is_drawn, drawing.objects, before, old)

    # What is left of an old object under void pixels belongs to the drawn object that covers most of the rest.
    heirs, covered = np.arange(len(old) + 1), np.zeros(len(old), int)
    for place, each in enumerate(new):
        for other, shared in (overlaps := _overlaps(each, before, old)):
            if shared > covered[other]:
                heirs[other + 1], covered[other] = len(old) + 1 + place, shared
        if overlaps:
            new[place] = replace(each, motion=old[max(overlaps, key=lambda pair: pair[1])[0]].motion)
    after = np.where(is_drawn, len(old) + object_map(new, drawn.shape), heirs[before] * (labels != 0))
    everyone = [*old, *new]
    objects = tuple(replace(everyone[number - 1], box=box, box_mask=mask) for number, box, mask in regions(after))
    presence = _presence(presence, objects, {*spoken, *(each.label for each in old)})
    return Estimate(labels, presence, objects, estimate.cut)


def _rules_out(look_alike: Drawing, instance: Instance) -> bool:
    covered = int(np.count_nonzero(look_alike.labels[instance.box.slices][instance.box_mask] == 0))
    return (look_alike.speaks_for is None or instance.label in look_alike.speaks_for) and 2 * covered >= instance.area


def _presence(earlier: Sequence[float], objects: Sequence[Instance], changed: Collection[int]) -> tuple[float, ...]:
    """A class whose objects have changed has the score of its best one."""
    return tuple(
        max((each.score for each in objects if each.label == label), default=0.0) if label in changed else score
        for label, score in enumerate(earlier, 1)
    )


def _drawn_objects(
    labels: Labels, objects: ObjectMap | None, before: Numbers, old: Sequence[Instance]
) -> list[Instance]:
    """The objects that were drawn as such, and the connected parts of the other pixels, parted as the old ones were."""
    found = []
    if objects is not None:
        for _, box, mask in regions(objects * (labels != 0)):
            window = labels[box.slices]
            found += [Instance(label, box, mask & (window == label), 1.0) for label in np.unique(window[mask]).tolist()]
        labels = labels * (objects == 0)
    for part in connected_objects(labels, [1.0] * VOID):
        inside = [other + 1 for other, shared in _overlaps(part, before, old) if 2 * shared > old[other].area]
        if len(inside) < 2:
            found.append(part)
            continue
        seeds = before[part.box.slices] * np.isin(before[part.box.slices], inside) * part.box_mask
        nearest = cv2.distanceTransformWithLabels(
            (seeds == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )[1]
        owners = seeds[seeds != 0][nearest - 1] * part.box_mask
        found += [
            replace(part, box=box.moved(part.box.left, part.box.top), box_mask=mask) for _, box, mask in regions(owners)
        ]
    return found


def _overlaps(instance: Instance, numbers: Numbers, others: Sequence[Instance]) -> list[tuple[int, int]]:
    """The place among `others`, which `numbers` maps, of each of its class that it overlaps, and the shared pixels."""
    found, counts = np.unique(numbers[instance.box.slices][instance.box_mask], return_counts=True)
    return [
        (number - 1, count)
        for number, count in zip(found.tolist(), counts.tolist(), strict=True)
        if number and others[number - 1].label == instance.label
    ]
