import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from glitchclust.base.intervals import coalesce, contains, intersect, subtract

segment_lists = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=6)


def seconds(segments):
    return {second for start, end in segments for second in range(int(start), int(end))}


@given(segment_lists, segment_lists)
def test_operations_agree_with_sets_of_seconds(first, second):
    a, b = seconds(first), seconds(second)
    for result, expected in [(coalesce(first), a), (intersect(first, second), a & b), (subtract(first, second), a - b)]:
        assert seconds(result) == expected
        assert result.shape[1] == 2
        assert (np.diff(result.ravel()) > 0).all()
    assert contains(first, range(-1, 22)).tolist() == [time in a for time in range(-1, 22)]


def test_small_gaps_are_closed_on_request():
    assert coalesce([(0, 1), (1.1, 2), (3, 4)], gap=0.2).tolist() == [[0, 2], [3, 4]]
