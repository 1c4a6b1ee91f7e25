"""What a user has said about one picture, and the three-way merge by which an edit changes it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from fewvos.formats.spans import Spans, to_pixels, to_spans

Kind = Literal["member", "lookalike", "void"]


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
    def shown(self) -> set[int]:
        return self.classes_with("member")

    @property
    def labelled(self) -> set[int]:
        """The classes of which the picture shows nothing but their members. A look-alike says nothing of the rest."""
        return self.shown | set(self.absent)

    @property
    def class_ids(self) -> set[int]:
        return self.labelled | self.classes_with("lookalike")

    def classes_with(self, kind: Kind) -> set[int]:
        return {each.class_id for each in self.objects if each.kind == kind}

    def only(self, class_ids: Collection[int]) -> "Drawing":
        """What it says about these classes."""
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


def merged(drawing: Drawing, edit: Edit) -> Drawing:
    """Apply an edit pixel by pixel, so that what another tab has drawn meanwhile stays."""
    objects = {each.id: each for each in drawing.objects}
    if not edit.undo:
        labelled = drawing.labelled
        objects = {each.id: each for each in edit.adopted if each.class_id not in labelled} | objects
    before, after = _by_id(edit.before.objects), _by_id(edit.after.objects)
    for object_id in before | after:
        changed = _merged_object(objects.pop(object_id, None), before.get(object_id), after.get(object_id), edit.undo)
        if changed and changed.spans:
            objects[object_id] = changed
    if edit.undo:
        for each in _unchanged_classes(edit.adopted, objects.values()):
            del objects[each.id]
    added, removed = set(edit.after.absent) - set(edit.before.absent), set(edit.before.absent) - set(edit.after.absent)
    result = Drawing(tuple(objects.values()))
    return replace(result, absent=tuple(sorted({*drawing.absent, *added} - removed - result.shown)))


def _by_id(objects: Iterable[DrawnObject]) -> dict[int, DrawnObject]:
    return {each.id: each for each in objects}


def _merged_object(
    current: DrawnObject | None, before: DrawnObject | None, after: DrawnObject | None, undo: bool
) -> DrawnObject | None:
    if current == before:
        return after
    if current is None:  # another tab has deleted it: new work brings it back, an undo does not
        return None if undo else after
    was, wanted, pixels = (to_pixels(each.spans if each else ()) for each in (before, after, current))
    pixels = np.union1d(np.setdiff1d(pixels, np.setdiff1d(was, wanted)), np.setdiff1d(wanted, was))
    if after and (not before or (before.class_id, before.kind) != (after.class_id, after.kind)):
        current = after
    return replace(current, spans=to_spans(pixels))


def _unchanged_classes(adopted: Collection[DrawnObject], objects: Iterable[DrawnObject]) -> list[DrawnObject]:
    """The adopted objects of the classes that are exactly as predicted again, and so go back to being predictions."""
    members = {each for each in objects if each.kind == "member"}
    changed = {each.class_id for each in members ^ set(adopted)}
    return [each for each in adopted if each.class_id not in changed]
