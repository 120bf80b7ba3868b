import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from glitchclust.base.neighbours import distances, nearest, nearest_others


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


@given(st.integers(0, 20), st.integers(0, 20), st.integers(1, 25), st.sampled_from([0, 1e6]))
def test_the_nearest_are_those_of_a_full_sort(n, m, count, offset):
    points = normal(0, n, 3) + offset
    among = normal(1, m, 3) + offset
    rows, lengths = nearest(points, among, count)
    np.testing.assert_array_equal(rows, np.argsort(cdist(points, among), axis=1)[:, :count])
    np.testing.assert_allclose(lengths, np.sort(cdist(points, among), axis=1)[:, :count], rtol=1e-4)


def test_more_points_than_fit_in_one_block():
    points = normal(0, 2000, 30)
    expected = np.sort(cdist(points, points), axis=1)[:, 1:6]
    np.testing.assert_allclose(nearest_others(points, 5)[1], expected, rtol=1e-4)


def test_an_allowance_changes_the_choice_but_not_the_distance():
    points = normal(0, 50, 4)
    among = normal(1, 80, 4)
    allowance = 3 * normal(2, 80) ** 2
    rows, lengths = nearest(points, among, 4, allowance)
    np.testing.assert_array_equal(rows, np.argsort(cdist(points, among) ** 2 - allowance, axis=1)[:, :4])
    np.testing.assert_allclose(lengths, np.take_along_axis(cdist(points, among), rows, axis=1), rtol=1e-4)


@pytest.mark.parametrize("n", [0, 1, 2, 30])
def test_no_point_is_its_own_neighbour_even_among_copies(n):
    rows, lengths = nearest_others(np.ones((n, 2)), 3)
    assert rows.shape == (n, np.clip(n - 1, 0, 3))
    assert (rows != np.arange(n)[:, None]).all()
    assert not lengths.any()


def test_distances_are_scipys():
    first = normal(0, 9, 5)
    second = np.r_[first[:2], normal(1, 4, 5)]
    np.testing.assert_allclose(distances(first, second), cdist(first, second), atol=1e-6)
