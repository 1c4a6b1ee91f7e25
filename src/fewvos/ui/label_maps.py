"""Between a drawing and the label map, object map and note that an examples folder holds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewvos.backbones.small_regions import connected_parts
from fewvos.formats.notes import Lookalike, Note
from fewvos.formats.spans import mask_to_spans, spans_by_value, to_pixels, to_spans
from fewvos.media.labels import values_in
from fewvos.records import VOID, Labels, ObjectMap
from fewvos.ui.drawing import Drawing, DrawnObject

MAX_OBJECT_ID = int(np.iinfo(np.uint16).max)
_MAX_PARTS = 2000  # a class in more pieces than this is a texture, and is edited as one object


def to_maps(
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


def from_maps(labels: Labels, objects: ObjectMap | None, note: Note, class_ids: Sequence[int]) -> Drawing:
    """Labelled pixels that belong to no object become one object for each connected part."""
    label_values = values_in(labels)
    speaks_for = [each for label, each in enumerate(class_ids, 1) if label in _spoken(note, class_ids)]
    found = [DrawnObject(each.id, class_ids[each.label - 1], "lookalike", each.spans) for each in note.lookalikes]
    if label_values == [0, VOID] and objects is None and note.speaks_for and not found:  # a look-alike of version 1
        spans = mask_to_spans(labels == 0)
        return Drawing(tuple(DrawnObject(each, each, "lookalike", spans) for each in speaks_for))

    used = {each.id for each in found}
    unnumbered = []
    for label in (label for label in label_values if 0 < label < VOID):
        loose = labels == label
        if objects is not None:
            for object_id, spans in spans_by_value(np.where(loose, objects, 0)).items():
                if object_id in used:  # as where each class numbers its objects from 1
                    unnumbered.append((label, spans))
                else:
                    found.append(DrawnObject(object_id, class_ids[label - 1], "member", spans))
                    used.add(object_id)
            loose &= objects == 0
        if loose.any():
            parts = list(spans_by_value(connected_parts(loose)[0]).values())
            unnumbered += [(label, spans) for spans in (parts if len(parts) <= _MAX_PARTS else [mask_to_spans(loose)])]
    free = (object_id for object_id in range(1, MAX_OBJECT_ID + 1) if object_id not in used)
    found += [
        DrawnObject(object_id, class_ids[label - 1], "member", spans)
        for (label, spans), object_id in zip(unnumbered, free, strict=False)
    ]
    if VOID in label_values and speaks_for:
        found.append(DrawnObject(0, 0, "void", mask_to_spans(labels == VOID)))
    drawing = Drawing(tuple(sorted(found, key=lambda each: each.id)))
    return replace(drawing, absent=tuple(sorted(set(speaks_for) - drawing.shown)))


def _spoken(note: Note, class_ids: Sequence[int]) -> frozenset[int]:
    return frozenset(range(1, len(class_ids) + 1)) if note.speaks_for is None else note.speaks_for
