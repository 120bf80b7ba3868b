import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glitchclust.grouping.draws import Offshoot, chance_of_parting, doubts, level_at, quantiles, support, with_offshoots
from glitchclust.grouping.labels import NO_SIGNAL

FAMILY = np.repeat([0, 1, 2], [20, 20, 10])


def draws_with(share, rows, label):
    """Twenty draws of FAMILY, in a share of which these rows have this label."""
    draws = np.tile(FAMILY, (20, 1))
    draws[: round(20 * share), rows] = label
    return draws


@given(st.floats(0.01, 0.99), st.floats(0.1, 10))
def test_a_valley_parts_as_often_as_the_level_is_drawn_below_it(quantile, valley):
    assert chance_of_parting(level_at(quantile, valley), valley) == pytest.approx(quantile)
    assert level_at(0.5, valley) == pytest.approx(valley)


def test_the_quantiles_are_even_and_end_in_the_middle():
    assert sorted(quantiles(5)) == pytest.approx([0.1, 0.3, 0.5, 0.7, 0.9])
    assert quantiles(5)[-1] == 0.5


@pytest.mark.parametrize("probability", [0, 0.3, 0.8, 1])
@pytest.mark.parametrize("label", [None, -4])
def test_an_offshoot_stands_apart_as_often_as_it_is_probable(probability, label):
    before = np.tile(FAMILY, (2, 10, 1))
    after = with_offshoots(before, [Offshoot(np.arange(4), probability, label)])
    assert np.mean(after[..., :4] == (3 if label is None else label)) == pytest.approx(probability)
    np.testing.assert_array_equal(after[..., 4:], before[..., 4:])
    assert (before == FAMILY).all()


def test_support_is_the_share_of_draws_that_agree_whatever_their_numbering():
    rng = np.random.default_rng(0)
    draws = np.array([rng.permutation(9)[draw] for draw in draws_with(0.3, [0, 1], 2)])
    assert support(draws, FAMILY) == pytest.approx([0.7] * 2 + [1] * 48)


def test_a_small_family_that_draws_merge_into_a_large_one_is_the_unsure_one():
    assert support(draws_with(0.4, FAMILY == 2, 1), FAMILY) == pytest.approx([1] * 40 + [0.6] * 10)


@pytest.mark.parametrize(
    ("draws", "several", "partners"),
    [
        (draws_with(0, [], 0), [False] * 3, [-1] * 3),
        (draws_with(0.4, np.arange(10), 7), [True, False, False], [-1] * 3),
        (draws_with(0.05, np.arange(10), 7), [False] * 3, [-1] * 3),
        (draws_with(1, [0], 7), [False] * 3, [-1] * 3),
        (draws_with(1, np.arange(10), NO_SIGNAL), [False] * 3, [-1] * 3),
        (draws_with(0.4, FAMILY == 2, 1), [False] * 3, [-1, 2, 1]),
    ],
    ids=["clear", "often halved", "once halved", "one stray", "half noise", "often joined"],
)
def test_a_family_is_in_doubt_where_many_draws_differ(draws, several, partners):
    assert [one.tolist() for one in doubts(draws, FAMILY, 3)] == [several, partners]


def test_an_offshoot_with_a_host_takes_whatever_label_most_of_the_host_has_in_each_draw():
    draws = np.array([[[0, 0, 1, 2, 2]], [[4, 3, 3, 0, 1]]])
    moved = with_offshoots(draws, [Offshoot(np.array([3, 4]), 1.0, host=np.arange(3))])
    assert moved.tolist() == [[[0, 0, 1, 0, 0]], [[4, 3, 3, 3, 3]]]
