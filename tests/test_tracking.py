import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewvos.assignment import best_pairs
from fewvos.records import Box, Instance
from fewvos.tracking import Tracker


def square(x, y, side=10, label=1, motion=(0, 0), width=None):
    box = Box(int(x), int(y), int(x) + (width or side), int(y) + side)
    return Instance(label, box, np.ones(box.shape, bool), 0.9, motion)


def linked(frames, rate=25):
    tracker = Tracker()
    return [tracker.link(objects, index / rate) for index, objects in enumerate(frames)]


@given(st.lists(st.lists(st.integers(0, 6), min_size=4, max_size=4), min_size=1, max_size=4))
def test_the_best_pairs_have_the_greatest_total(table):
    table = np.array(table) / 8
    rows, columns = best_pairs(*np.nonzero(table), table[np.nonzero(table)])
    best = max(table[range(len(table)), order].sum() for order in itertools.permutations(range(4), len(table)))
    assert table[rows, columns].sum() == best
    assert len(set(rows)) == len(set(columns)) == len(rows) and table[rows, columns].all()


def test_objects_that_cross_keep_their_tracks():
    assert linked([square(6 * now, 0), square(100 - 6 * now, 3)] for now in range(18)) == [[1, 2]] * 18


def test_small_objects_that_move_several_sizes_a_frame_keep_their_tracks():
    assert linked([square(40 * now, 0, 5), square(400 - 40 * now, 30, 5)] for now in range(10)) == [[1, 2]] * 10


def test_flow_carries_like_objects_past_each_other():
    row = [[square(15 * place + shift, 0, motion=(shift, 0)) for place in range(5)] for shift in (0, 15)]
    assert linked(row)[1] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("rate", "hidden", "track"), [(25, 25, 1), (120, 120, 1), (25, 40, 2), (0.01, 3, 1), (0.01, 6, 2)]
)
def test_a_track_lasts_through_a_second_or_a_few_sparse_frames(rate, hidden, track):
    frames = [[] if 6 <= now < 6 + hidden else [square(3 * now, 0, 20)] for now in range(7 + hidden)]
    assert linked(frames, rate)[-1] == [track]


def test_an_object_that_slides_behind_a_post_comes_out_with_its_track():
    def visible(left):
        start, end = (left, min(left + 40, 100)) if left < 100 else (max(left, 160), left + 40)
        return [square(start, 0, 40, width=end - start)] if end > start else []

    assert {track for tracks in linked(map(visible, range(0, 200, 4))) for track in tracks} == {1}


def test_objects_that_merge_for_a_moment_get_their_tracks_back():
    apart, one = [square(0, 0, 20), square(22, 0, 20, width=16)], [square(0, 0, 20, width=38)]
    assert linked([apart, apart, one, one, apart[::-1]])[-1] == [2, 1]


def test_no_track_crosses_a_cut_or_changes_its_class():
    tracker = Tracker()
    assert tracker.link([square(0, 0)], 0) == [1]
    assert tracker.link([square(0, 0, label=2)], 0.04) == [2]
    assert tracker.link([square(0, 0)], 0.08, cut=True) == [3]


def test_a_still_object_does_not_hand_its_track_to_one_far_away():
    assert linked([[square(0, 0)]] * 12 + [[square(70, 0)]])[-1] == [2]


def test_five_hundred_objects_all_keep_their_tracks():
    random = np.random.default_rng(0)
    grid = np.array(list(itertools.product(range(0, 500, 20), range(0, 400, 20))))
    frames = [[square(*place) for place in grid + 2 * now + random.integers(0, 4, grid.shape)] for now in range(4)]
    assert linked(frames) == [list(range(1, 501))] * 4


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.integers(1, 24), st.sampled_from([0.5, 5, 25]))
def test_a_tracker_rebuilt_from_the_frames_that_it_remembers_goes_on_alike(seed, stop, rate):
    random = np.random.default_rng(seed)
    places = random.uniform(0, 60, (5, 2)) + random.normal(0, 4, (28, 5, 2)).cumsum(0)
    frames = [[square(*place) for place in now if random.random() < 0.6] for now in places]
    whole = Tracker()
    states = [whole.update(objects, now / rate) for now, objects in enumerate(frames)]
    rebuilt = Tracker(last_track=max((state.track for frame in states[:stop] for state in frame), default=0))
    for now in range(stop):
        if rebuilt.remembers(stop - 1 - now, (stop - 1 - now) / rate):
            rebuilt.restore(frames[now], states[now], now / rate, False)
    assert [rebuilt.update(frames[now], now / rate) for now in range(stop, 28)] == states[stop:]


def test_plain_scenes_are_linked_without_importing_scipy():
    script = """
import sys, numpy as np
from fewvos.records import Box, Instance
from fewvos.tracking import Tracker
tracker = Tracker()
for now in range(5):
    tracker.link([Instance(1, Box(x + now, 0, x + now + 20, 20), np.ones((20, 20), bool), 1) for x in (0, 21)], now)
sys.exit(tracker.last_track != 2 or "scipy" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
