import numpy as np
import pytest
from formats_support import label_maps
from hypothesis import given, settings
from hypothesis import strategies as st

from fewvos.formats import rle


def test_the_two_orders_of_runs():
    mask = np.array([[0, 1, 1], [0, 1, 0]], bool)
    assert (rle.decode({"size": [2, 3], "counts": [2, 3, 1]}, 2, 3) == mask).all()
    assert rle.pixels_of([0, 3, 1], 4).tolist() == mask[:, 1:].ravel().tolist()


@settings(derandomize=True, deadline=None)
@given(label_maps(1), st.tuples(*[st.sampled_from([0, 0, 1, 40])] * 4))
def test_what_is_encoded_is_decoded(crop, margins):
    top, bottom, left, right = margins
    whole = np.pad(crop, ((top, bottom), (left, right)))
    assert (rle.decode(rle.encode(whole > 0), *whole.shape) == whole).all()


def test_polygons_are_united():
    mask = rle.decode([[0, 0, 4, 0, 4, 4, 0, 4], [2, 2, 6, 2, 6, 6, 2, 6], [1, 1, 7, 7]], 8, 8)
    assert mask.sum() == 16 + 16 - 4


@pytest.mark.parametrize(
    "segmentation",
    [
        {"size": [2, 3], "counts": [2, 3]},
        {"size": [2, 3], "counts": [9, -3]},
        {"size": [3, 2], "counts": [6]},
        {"size": [2, 3], "counts": "oooooooooooooooo"},
        [[0, 0, 1e12, 0, 1, 1]],
        [[0, 0, float("nan"), 0, 1, 1]],
    ],
)
def test_what_does_not_fit_the_picture_is_refused(segmentation):
    with pytest.raises(ValueError, match=r"mask|shape"):
        rle.decode(segmentation, 2, 3)
