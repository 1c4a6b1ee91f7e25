"""A picture's annotation as a list of objects: three-way merging of edits, and conversion to label maps."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from fewvos.backbones.small_regions import connected_parts
from fewvos.formats.notes import Lookalike, Note
from fewvos.formats.spans import Spans, mask_to_spans, spans_by_value, to_pixels, to_spans
from fewvos.media.labels import values_in
from fewvos.records import VOID, Labels, ObjectMap

Kind = Literal["member", "lookalike", "void"]

MAX_OBJECT_ID = int(np.iinfo(np.uint16).max)
_MAX_PARTS = 2000  # a class with more connected components is a texture, and is edited as one object


@dataclass(frozen=True)
class DrawnObject:
    """A member of a class, a look-alike for one, or the void pixels of a mask from another tool (with both ids 0)."""

    id: int  # its value in objects/x.png
    class_id: int
    kind: Kind
    spans: Spans


@dataclass(frozen=True)
class Drawing:
    objects: tuple[DrawnObject, ...] = ()  # where members overlap, the later one has the pixels
    absent: tuple[int, ...] = ()  # the classes that are marked as not here

    @property
    def present(self) -> set[int]:
        return self.classes_with("member")

    @property
    def labelled(self) -> set[int]:
        """The classes that are labelled exhaustively. A look-alike alone leaves the rest of its picture unlabelled."""
        return self.present | set(self.absent)

    @property
    def class_ids(self) -> set[int]:
        return self.labelled | self.classes_with("lookalike")

    def classes_with(self, kind: Kind) -> set[int]:
        return {each.class_id for each in self.objects if each.kind == kind}

    def only(self, class_ids: Collection[int]) -> "Drawing":
        """The part of the drawing that concerns these classes."""
        objects = (each for each in self.objects if each.class_id in class_ids or each.kind == "void")
        return Drawing(tuple(objects), tuple(each for each in self.absent if each in class_ids))

    def as_json(self) -> dict[str, Any]:
        return {"objects": [vars(each) for each in self.objects], "absent": self.absent}


@dataclass(frozen=True)
class Edit:
    """The objects and marks that one action changed, as its tab had them before and after."""

    before: Drawing = Drawing()
    after: Drawing = Drawing()
    # The first edit of a predicted class takes over all its predicted objects, or the others would teach "not this".
    adopted: tuple[DrawnObject, ...] = ()
    undo: bool = False


def merge_edit(drawing: Drawing, edit: Edit) -> Drawing:
    """Three-way merge, pixel by pixel, so that what another tab has drawn meanwhile is kept."""
    objects = {each.id: each for each in drawing.objects}
    if not edit.undo:
        labelled = drawing.labelled
        objects = {each.id: each for each in edit.adopted if each.class_id not in labelled} | objects
    before, after = _by_id(edit.before.objects), _by_id(edit.after.objects)
    for object_id in before | after:
        changed = _merge_object(objects.pop(object_id, None), before.get(object_id), after.get(object_id), edit.undo)
        if changed and changed.spans:
            objects[object_id] = changed
    if edit.undo:
        for each in _reverted_adoptions(edit.adopted, objects.values()):
            del objects[each.id]
    added, removed = set(edit.after.absent) - set(edit.before.absent), set(edit.before.absent) - set(edit.after.absent)
    result = Drawing(tuple(objects.values()))
    return replace(result, absent=tuple(sorted({*drawing.absent, *added} - removed - result.present)))


def _by_id(objects: Iterable[DrawnObject]) -> dict[int, DrawnObject]:
    return {each.id: each for each in objects}


def _merge_object(
    current: DrawnObject | None, before: DrawnObject | None, after: DrawnObject | None, undo: bool
) -> DrawnObject | None:
    if current == before:
        return after
    if current is None:  # another tab has deleted it: new work brings it back, an undo does not
        return None if undo else after
    old, new, pixels = (to_pixels(each.spans if each else ()) for each in (before, after, current))
    pixels = np.union1d(np.setdiff1d(pixels, np.setdiff1d(old, new)), np.setdiff1d(new, old))
    if after and (not before or (before.class_id, before.kind) != (after.class_id, after.kind)):
        current = after
    return replace(current, spans=to_spans(pixels))


def _reverted_adoptions(adopted: Collection[DrawnObject], objects: Iterable[DrawnObject]) -> list[DrawnObject]:
    """The adopted objects of classes that are exactly as predicted again, which turn back into predictions."""
    members = {each for each in objects if each.kind == "member"}
    changed = {each.class_id for each in members ^ set(adopted)}
    return [each for each in adopted if each.class_id not in changed]


def to_label_maps(
    drawing: Drawing, class_ids: Sequence[int], size: tuple[int, int], note: Note
) -> tuple[Labels, ObjectMap, Note]:
    """Label 1 is `class_ids[0]`; other classes are left out. The note gains `speaks_for` and the look-alikes."""
    drawing = drawing.only(class_ids)
    label_of = {class_id: label for label, class_id in enumerate(class_ids, 1)}
    labels, objects = np.full(size, 0 if drawing.labelled else VOID, np.uint8), np.zeros(size, np.uint16)
    for each in drawing.objects:
        if each.kind != "lookalike":
            pixels = to_pixels(each.spans)
            labels.ravel()[pixels] = VOID if each.kind == "void" else label_of[each.class_id]
            objects.ravel()[pixels] = each.id
    lookalikes = []
    for each in drawing.objects:
        if each.kind == "lookalike":
            label, pixels = label_of[each.class_id], to_pixels(each.spans)
            if spans := to_spans(pixels[labels.ravel()[pixels] != label]):
                lookalikes.append(Lookalike(each.id, label, spans))
    speaks_for = frozenset(label_of[class_id] for class_id in drawing.labelled)
    return labels, objects, replace(note, speaks_for=speaks_for, lookalikes=tuple(lookalikes))


def from_label_maps(labels: Labels, objects: ObjectMap | None, note: Note, class_ids: Sequence[int]) -> Drawing:
    """Labelled pixels that belong to no object become one object for each connected part."""
    label_values = values_in(labels)
    speaks_for = [each for label, each in enumerate(class_ids, 1) if label in _labelled_for(note, class_ids)]
    found = [DrawnObject(each.id, class_ids[each.label - 1], "lookalike", each.spans) for each in note.lookalikes]
    if label_values == [0, VOID] and objects is None and note.speaks_for and not found:  # a look-alike of version 1
        spans = mask_to_spans(labels == 0)
        return Drawing(tuple(DrawnObject(each, each, "lookalike", spans) for each in speaks_for))

    used = {each.id for each in found}
    unnumbered = []
    for label in (label for label in label_values if 0 < label < VOID):
        remaining = labels == label
        if objects is not None:
            for object_id, spans in spans_by_value(np.where(remaining, objects, 0)).items():
                if object_id in used:  # as where each class numbers its objects from 1
                    unnumbered.append((label, spans))
                else:
                    found.append(DrawnObject(object_id, class_ids[label - 1], "member", spans))
                    used.add(object_id)
            remaining &= objects == 0
        if remaining.any():
            parts = list(spans_by_value(connected_parts(remaining)[0]).values())
            unnumbered += [
                (label, spans) for spans in (parts if len(parts) <= _MAX_PARTS else [mask_to_spans(remaining)])
            ]
    free = (object_id for object_id in range(1, MAX_OBJECT_ID + 1) if object_id not in used)
    found += [
        DrawnObject(object_id, class_ids[label - 1], "member", spans)
        for (label, spans), object_id in zip(unnumbered, free, strict=False)
    ]
    if VOID in label_values and speaks_for:
        found.append(DrawnObject(0, 0, "void", mask_to_spans(labels == VOID)))
    drawing = Drawing(tuple(sorted(found, key=lambda each: each.id)))
    return replace(drawing, absent=tuple(sorted(set(speaks_for) - drawing.present)))


def _labelled_for(note: Note, class_ids: Sequence[int]) -> frozenset[int]:
    return frozenset(range(1, len(class_ids) + 1)) if note.speaks_for is None else note.speaks_for
