import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fewvos.annotate.uncertain_frames import suggest_frames
from fewvos.results.rows import Row


def rows(scores, corrected=(), every=1, threshold=0.5):
    return [
        Row(n * every, n * every / 25, "", {"dog": score}, {"dog": 400 * (score >= threshold)}, n in corrected)
        for n, score in enumerate(scores)
    ]


def square(row, left=10, width=20):
    labels = np.zeros((40, 200), np.uint8)
    labels[10:30, left : left + width] = row.area["dog"] > 0
    return labels


def suggested(scores, labels_of=square, **options):
    return suggest_frames(rows(scores, **options), labels_of, 0.5)


def frames(*arguments, **options):
    return [suggestion.frame for suggestion in suggested(*arguments, **options)]


def test_a_steady_clip_gets_one_suggestion_in_each_third():
    assert sorted(frame // 30 for frame in frames([0.99] * 90)) == [0, 1, 2]


def test_a_gap_in_a_sighting_comes_first():
    first = suggested([0.99] * 60 + [0.4] * 12 + [0.99] * 18)[0]
    assert 60 <= first.frame < 72
    assert first.reason == "May have been missed"


def test_a_mask_that_wobbles_comes_first_but_one_that_moves_does_not():
    def labels_of(row):
        return square(row, width=20 + 15 * (row.index % 3)) if 10 <= row.index < 22 else square(row, 2 * row.index)

    first = suggested([0.99] * 90, labels_of)[0]
    assert 10 <= first.frame < 22
    assert first.reason == "Mask changes shape"


def test_a_long_video_is_sampled():
    read = []
    assert len(frames([0.99] * 15_000, lambda row: read.append(row) or square(row))) == 3
    assert len(read) <= 600


def test_a_glimpse_in_a_long_empty_video_is_found():
    assert 9000 <= frames([0.01] * 9000 + [0.9] * 3 + [0.01] * 6000)[0] < 9003


def test_a_surely_empty_video_has_nothing_to_check():
    assert frames([0.0] * 100) == []
    assert frames([]) == []


def test_suggestions_keep_away_from_corrections():
    assert abs(frames([0.99] * 90, corrected=[45])[0] - 45) > 15


def test_a_doubtful_video_is_worth_more_than_a_sure_one():
    doubtful, sure = (suggested([score] * 60)[0].worth for score in (0.55, 0.99))
    assert doubtful > 2 * sure


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(0, 1), max_size=40), st.sets(st.integers(0, 39)), st.sampled_from([0, 0.5, 1]))
def test_suggestions_are_distinct_uncorrected_frames_of_the_results(scores, corrected, threshold):
    given = rows(scores, corrected=corrected, every=5, threshold=threshold)
    chosen = [suggestion.frame for suggestion in suggest_frames(given, square, threshold)]
    assert len(set(chosen)) == len(chosen) <= 3
    assert set(chosen) <= {row.index for row in given if not row.corrected}
