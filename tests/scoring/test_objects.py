from hypothesis import given
from hypothesis import strategies as st

from fewvos.scoring.figures import METRICS, figure
from fewvos.scoring.objects import Matching, object_sums
from fewvos.scoring.scorer import Sums


def idf1(frames):
    matchings = [Matching(len(pairs), len(pairs), pairs) for pairs in frames]
    return figure(METRICS["IDF1"], [{"cell": sum(object_sums(matchings, tracked=True), Sums())}]).value


def test_a_swap_of_identities_costs_the_shorter_part():
    assert idf1([[(1, 7), (2, 8)]] * 3 + [[(1, 8), (2, 7)]]) == 3 / 4


@given(st.lists(st.permutations([1, 2, 3]), min_size=1, max_size=6), st.permutations([5, 6, 9]))
def test_idf1_does_not_depend_on_how_tracks_are_numbered(frames, names):
    renamed = [[(number, names[track - 1]) for number, track in enumerate(frame)] for frame in frames]
    assert idf1([list(enumerate(frame)) for frame in frames]) == idf1(renamed) >= 1 / 3
