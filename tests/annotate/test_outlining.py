import numpy as np
import pytest

from fewvos.annotate.outlining import Outliner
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

    def outline(points, box=None, **more):
        mask, shapes = outliner.outline("man", lambda: decoded.append(1) or example.image, points, box=box, **more)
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


@pytest.mark.parametrize("point", [(85, 60), (130, 120), (50, 125)])
def test_one_click_anywhere_on_the_man_gives_all_of_him(outline, point):
    assert outline([(*point, True)])[0] > 0.85


def test_a_click_that_takes_away_means_a_part(outline):
    assert outline([(85, 60, True)], part=True)[0] < 0.5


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
