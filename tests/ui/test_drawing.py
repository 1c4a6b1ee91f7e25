import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fewvos.formats.notes import Note
from fewvos.formats.spans import mask_to_spans, spans_by_value, spans_to_mask
from fewvos.ui.drawing import Drawing, DrawnObject, Edit, from_label_maps, merge_edit, to_label_maps

SIZE = 5, 6
masks = arrays(bool, SIZE)


def dog(*spans, id=1):
    return DrawnObject(id, 1, "member", spans)


def change(before, after, **more):
    return Edit(Drawing(tuple(before)), Drawing(tuple(after)), **more)


def undone(edit):
    return Edit(edit.after, edit.before, edit.adopted, undo=True)


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 3)))
def test_spans_round_trip(values):
    found = spans_by_value(values)
    for value in range(1, 4):
        assert found.get(value, ()) == mask_to_spans(values == value)
        assert np.array_equal(spans_to_mask(found.get(value, ()), *values.shape), values == value)


@given(arrays(np.uint8, SIZE, elements=st.integers(0, 4)), masks, st.booleans())
def test_a_drawing_comes_back_from_its_files(numbers, marked, absent):
    class_ids = [7, 3, 5]
    members = [
        DrawnObject(n, class_ids[n % 2], "member", spans) for n, spans in sorted(spans_by_value(numbers).items())
    ]
    lookalikes = [DrawnObject(9, 5, "lookalike", mask_to_spans(marked))] if marked.any() else []
    drawing = Drawing((*members, *lookalikes), (5,) if absent else ())
    labels, objects, note = to_label_maps(drawing, class_ids, SIZE, Note())
    assert from_label_maps(labels, objects, note, class_ids) == drawing


@given(masks, masks, masks)
def test_undo_takes_back_one_tabs_stroke_and_leaves_the_others(base, ours, theirs):
    base[0, 0], theirs = True, theirs & ~ours
    start = dog(*mask_to_spans(base))
    our_edit, their_edit = (change([start], [dog(*mask_to_spans(base | stroke))]) for stroke in (ours, theirs))
    both = merge_edit(merge_edit(Drawing((start,)), our_edit), their_edit)
    assert both.objects == (dog(*mask_to_spans(base | ours | theirs)),)
    assert merge_edit(both, undone(our_edit)).objects == (dog(*mask_to_spans(base | theirs)),)


def test_undo_gives_adopted_objects_back_only_if_nobody_has_built_on_them():
    first, second = dog(0, 4), dog(10, 4, id=2)
    ours = change([first], [dog(0, 5)], adopted=(first, second))
    theirs = change([second], [dog(10, 2, id=2)], adopted=(first, second))
    assert merge_edit(merge_edit(Drawing(), ours), undone(ours)) == Drawing()
    both = merge_edit(merge_edit(Drawing(), ours), theirs)
    assert set(both.objects) == {dog(0, 5), dog(10, 2, id=2)}
    assert set(merge_edit(both, undone(ours)).objects) == {first, dog(10, 2, id=2)}


def test_undo_does_not_bring_back_what_another_tab_deleted_but_new_work_does():
    stroke = change([dog(0, 4)], [dog(0, 5)])
    assert merge_edit(Drawing(), undone(stroke)) == Drawing()
    assert merge_edit(Drawing(), stroke).objects == (dog(0, 5),)


def test_a_member_overrules_a_mark_that_its_class_is_not_here():
    assert merge_edit(Drawing(absent=(1, 2)), change([], [dog(0, 4)])).absent == (2,)
