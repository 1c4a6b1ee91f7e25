import itertools
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simple_method import NearestColour
from support import noise

from fewvos.errors import FewvosError
from fewvos.methods.protocol import Chunking
from fewvos.methods.streaming import frames_needed, stream
from fewvos.records import Frame

chunkings = st.builds(Chunking, st.integers(1, 6), st.integers(0, 7), st.integers(0, 7))


def frames(indices):
    return (Frame(index, index / 10, noise(index, 2, 3)) for index in indices)


def answers(chunking, source, **options):
    estimates = stream(NearestColour(chunking=chunking), source, **options)
    return [(stamp.index, estimate.presence) for stamp, estimate in estimates]


@given(chunkings, st.integers(0, 40), st.integers(1, 3))
def test_each_chunk_is_predicted_from_itself_and_its_margins(chunking, count, every):
    taken = list(frames(range(0, count, every)))
    expected = []
    for first in range(0, len(taken), chunking.length):
        opening = max(first - chunking.before, 0)
        window = [frame.image for frame in taken[opening : first + chunking.length + chunking.after]]
        wanted = slice(first - opening, first - opening + chunking.length)
        expected += [estimate.presence for estimate in NearestColour(chunking=chunking).predict(window, wanted)]
    assert answers(chunking, frames(range(count)), every=every) == list(
        zip(range(0, count, every), expected, strict=True)
    )


@given(chunkings, st.integers(0, 45), st.none() | st.integers(1, 30), st.integers(1, 4))
def test_a_part_equals_that_part_of_the_whole(chunking, start, length, every):
    stop = length and start + length
    whole = answers(chunking, frames(range(40)), every=every)
    first, end = frames_needed(chunking, start, stop, every)
    part = answers(chunking, frames(range(first, min(end or 40, 40), every)), start=start, stop=stop, every=every)
    assert part == [answer for answer in whole if start <= answer[0] < (stop or 40)]


@given(chunkings)
def test_an_endless_video_is_read_no_further_than_the_lookahead_and_let_go(chunking):
    alive, read = weakref.WeakValueDictionary(), []

    def endless():
        for frame in frames(itertools.count()):
            alive[frame.index] = frame.image
            read.append(frame.index)
            yield frame

    for stamp, _ in itertools.islice(stream(NearestColour(chunking=chunking), endless()), 60):
        assert read[-1] - stamp.index <= chunking.lookahead
        assert len(alive) <= chunking.before + chunking.length + chunking.after + 1


def test_no_window_spans_a_change_of_size():
    small, large = [noise(0, 2, 3)] * 3, [noise(1, 4, 5)] * 2
    method = NearestColour(chunking=Chunking(8, 2, 2))
    mixed = [estimate for _, estimate in stream(method, (Frame(n, n, image) for n, image in enumerate(small + large)))]
    apart = [*method.predict(small, slice(None)), *method.predict(large, slice(None))]
    assert [(each.labels.shape, each.presence) for each in mixed] == [
        (each.labels.shape, each.presence) for each in apart
    ]


def test_frames_before_a_fault_are_estimated_first():
    def cut_short():
        yield from frames(range(6))
        raise FewvosError("cut short")

    seen = []
    with pytest.raises(FewvosError, match="cut short"):
        seen.extend(stamp.index for stamp, _ in stream(NearestColour(chunking=Chunking(4, 0, 3)), cut_short()))
    assert seen == list(range(6))
    assert len(answers(Chunking(4, 0, 3), cut_short(), stop=5)) == 5


def test_frames_out_of_order_are_refused():
    with pytest.raises(FewvosError, match="Frame 1 follows frame 2"):
        answers(Chunking(1), frames([0, 2, 1]))
