"""The accuracy that a fit reports."""

from dataclasses import replace

import numpy as np
import pytest
from footage import example_set, scene
from hypothesis import given
from hypothesis import strategies as st

from fewvos.methods.protocol import Choice
from fewvos.records import VOID
from fewvos.segmenter.cross_validation import FOLDS, estimate_accuracy, fold_choice, related_groups, split_into_folds


def memorising(examples):
    """A method that is right on the videos that it was fitted on, and finds half of the square elsewhere."""

    def refit(rest, on_progress):
        on_progress(0.5)
        seen = {example.group for example in rest.examples}

        def predict(picture):
            example = next(each for each in examples if each.image is picture)
            return example.labels * (example.group in seen or np.arange(48)[:, None] < 12)

        return predict

    return refit


def test_whole_videos_are_left_out():
    examples = [replace(scene(index, index), group="abc"[index % 3]) for index in range(9)]
    shares = []
    accuracy = estimate_accuracy(example_set(*examples), memorising(examples), shares.append)
    assert (accuracy.j, accuracy.groups, accuracy.independent) == (0.5, 3, True)
    assert accuracy.interval[0] < 0.5 < accuracy.interval[1]
    assert shares == sorted(shares) and shares[-1] == 1


def test_the_forecast_tends_to_the_example_that_is_covered_best():
    examples = [scene(index, 3 * index) for index in range(4)]
    examples[0] = replace(examples[0], labels=examples[0].labels * (np.arange(48)[:, None] < 12))
    accuracy = estimate_accuracy(example_set(*examples), lambda *_: lambda picture: picture[..., 0] // 255)
    assert accuracy.j == 0.875 < accuracy.forecast[8] < accuracy.forecast[20] < 1


def test_only_the_engine_trains_more_briefly_in_the_folds():
    description = {"views": 8, "steps": 700, "patches": 64}
    assert fold_choice(Choice(settings={"patches": 64}), description).settings == description | {
        "views": 5,
        "steps": 280,
    }
    assert fold_choice(Choice("danet"), description) == Choice("danet")


def test_one_video_is_said_to_be_no_test_of_others():
    examples = [replace(scene(index, index), group="a") for index in range(4)]
    accuracy = estimate_accuracy(example_set(*examples), memorising(examples))
    assert accuracy.j == 1 and not accuracy.independent
    assert "may be lower" in accuracy.describe()[1] and "unlikely" in accuracy.describe()[2]


def test_corrections_of_a_video_and_near_duplicates_stay_together():
    darker = replace(scene(1), image=scene(1).image // 2)
    corrections = [replace(scene(seed, seed), video="v", frame=seed) for seed in (4, 8)]
    assert related_groups([scene(1), *corrections, darker, scene(2, 12)]) == ([[0, 3], [1, 2], [4]], True)


def test_a_folder_for_each_class_is_not_left_out_whole():
    examples = [replace(scene(n, 3 * n, (1 + n // 2,)), group=str(n // 2)) for n in range(4)]
    groups, _ = related_groups(examples)
    for fold in split_into_folds(examples, groups, FOLDS):
        assert len({examples[place].group for (place,) in fold}) == len(fold)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([None, "a", "b", "c"])), min_size=1, max_size=9))
def test_each_example_is_in_one_fold(kinds):
    examples = [replace(scene(n, n, (label,)), group=group) for n, (label, group) in enumerate(kinds)]
    folds = split_into_folds(examples, related_groups(examples)[0], FOLDS)
    assert len(folds) <= FOLDS
    assert sorted(place for fold in folds for group in fold for place in group) == list(range(len(examples)))


def test_negatives_and_look_alikes_do_not_change_the_estimate():
    halves = [replace(each, labels=each.labels * (np.arange(48)[:, None] < 12)) for each in (scene(1), scene(2, 9))]
    empty = scene(3, labels=())
    look_alike = replace(scene(4, 4), labels=np.uint8([VOID, 0])[scene(4, 4).labels], speaks_for=frozenset({1}))
    examples = example_set(*halves, empty, look_alike)
    accuracy = estimate_accuracy(examples, lambda *_: lambda picture: picture[..., 0] // 255)
    assert accuracy.scores == [0.5, 0.5, 1, 0] and accuracy.j == pytest.approx(0.5)


def test_one_example_gives_no_estimate_and_costs_no_fit(simple, simple_method):
    accuracy = simple.estimate_accuracy()
    assert (accuracy.j, accuracy.scores, len(simple_method)) == (None, [None], 1)
    assert "two pictures" in accuracy.describe()[0]
