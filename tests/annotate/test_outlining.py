import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fewvos.annotate.outlining import Outliner, with_object
from fewvos.backbones.small_regions import remove_small_regions
from fewvos.demo import demo_examples
from fewvos.metrics import region_similarity


def box(top, left, bottom, right):
    mask = np.zeros((100, 100), bool)
    mask[top:bottom, left:right] = True
    return mask


@pytest.fixture(scope="module")
def outline():
    example, outliner, decoded = demo_examples().examples[0], Outliner(), []

    def outline(points, box=None, choices=()):
        mask, shapes = outliner.outline("man", lambda: decoded.append(1) or example.image, points, box, choices)
        assert len(decoded) == 1, "a picture is embedded once"
        return region_similarity(mask, example.labels == 1), shapes

    return outline


def test_two_clicks_outline_the_man(outline):
    assert outline([(85, 60, True), (130, 120, True)])[0] > 0.9


def test_a_loose_box_outlines_the_man(outline):
    assert outline([], (5, 15, 175, 143))[0] > 0.8


def test_one_click_offers_both_the_face_and_the_whole_man(outline):
    _, shapes = outline([(85, 60, True)])
    scores = [outline([(85, 60, True)], choices=[shape])[0] for shape in range(shapes + 1)]
    assert min(scores) < 0.5 < 0.85 < max(scores)
    assert scores[-1] == scores[0]


def test_a_further_click_refines_the_shape_that_was_chosen(outline):
    face, seat = (85, 60, True), (20, 60, False)
    chosen = [outline([face], choices=[shape])[0] for shape in range(outline([face])[1])]
    assert outline([face, seat], choices=[np.argmax(chosen)])[0] > 0.85
    assert outline([face, seat], choices=[np.argmin(chosen)])[0] < 0.6


def test_specks_and_pinholes_go_but_real_parts_and_holes_stay():
    wanted = (box(10, 10, 70, 70) & ~box(30, 30, 50, 50)) | box(80, 80, 95, 95)
    assert (remove_small_regions((wanted | box(2, 90, 4, 92)) & ~box(15, 15, 17, 17)) == wanted).all()


def test_a_speck_that_was_clicked_on_stays():
    mask = (box(10, 10, 70, 70) | box(2, 90, 4, 92)) & ~box(15, 15, 17, 17)
    assert (remove_small_regions(mask, [(90.5, 2.5, True), (15, 15, False)]) == mask).all()


def test_replacing_drops_the_rough_outline_of_that_object_only():
    rough, other, exact = box(10, 10, 50, 50), box(60, 60, 90, 90), box(12, 12, 45, 45)
    labels = (rough | other).astype(np.uint8)
    assert (with_object(labels, exact, 1, "replace") == (exact | other)).all()
    assert (with_object(labels, exact, 1, "add") == labels).all()


def test_a_missed_part_adds_to_the_object():
    body, tail = box(10, 10, 50, 50), box(45, 45, 60, 60)
    assert (with_object(body.astype(np.uint8), tail, 1, "replace") == (body | tail)).all()


def test_removing_takes_a_part_or_the_whole_patch():
    body, spill = box(10, 10, 50, 50), box(10, 50, 20, 60)
    labels = (body | spill).astype(np.uint8)
    assert (with_object(labels, spill, 1, "remove", [(55, 15, True)]) == body).all()
    assert not with_object(labels, box(12, 12, 48, 48), 1, "remove").any()
    assert not with_object(labels, box(0, 0, 0, 0), 1, "remove", [(55, 15, True)]).any()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    arrays(np.uint8, (6, 7), elements=st.sampled_from([0, 1, 2, 255])),
    arrays(bool, (6, 7)),
    st.sampled_from(["add", "replace", "remove"]),
)
def test_other_classes_are_untouched_outside_the_object(labels, mask, effect):
    result = with_object(labels, mask, 1, effect, [(3, 3, True)])
    others = (labels != 1) & (~mask | (effect == "remove"))
    assert (result[others] == labels[others]).all()
    assert ((result[mask] == 1) == (effect != "remove")).all()
