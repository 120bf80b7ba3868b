import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from glitchclust.families.space import unit_prior
from glitchclust.grouping.borders import settle_borders
from glitchclust.grouping.gaps import cut_at_gaps
from glitchclust.grouping.points import Points
from glitchclust.grouping.valleys import FREE, Clouds, family_tree, group_clouds


def clouds(means, sizes=1e4):
    means = np.array(means, float)
    count, d = means.shape
    return Clouds(np.full(count, sizes, float), means, np.tile(np.eye(d), (count, 1, 1)), np.full(count, 1e3))


def naive_depth(pair):
    axis = np.linalg.solve(pair.shape.sum(axis=0), pair.mean[1] - pair.mean[0])
    grid = np.linspace(*(pair.mean @ axis), 2001)
    density = sum(
        size * stats.t.pdf(grid, dof, mean @ axis, np.sqrt(axis @ shape @ axis))
        for size, mean, shape, dof in zip(*pair, strict=True)
    )
    rims = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    return np.log(rims / density).max()


@given(st.integers(0, 10_000))
def test_the_depth_is_that_of_the_projected_density(seed):
    rng = np.random.default_rng(seed)
    roots = np.eye(4) + 0.2 * rng.standard_normal((2, 4, 4))
    pair = Clouds(rng.uniform(1e5, 1e6, 2), rng.normal(0, 2, (2, 4)), roots @ roots.mT, rng.uniform(5, 50, 2))
    assert family_tree(pair, np.arange(2), 0.0).depth[0] == pytest.approx(naive_depth(pair), rel=0.1, abs=0.1)


def test_slices_of_a_ridge_join_and_a_separate_hill_does_not():
    ridge_and_hill = clouds([[0, 0], [2.5, 0], [5, 0], [7.5, 0], [10, 0], [5, 7]])
    assert group_clouds(ridge_and_hill, np.full(6, FREE), np.arange(6), 1.0).tolist() == [0, 0, 0, 0, 0, 5]


def test_a_few_members_need_a_deeper_valley_than_many():
    assert group_clouds(clouds([[0.0], [4.2]]), np.full(2, FREE), np.arange(2), 1.0).tolist() == [0, 1]
    assert group_clouds(clouds([[0.0], [4.2]], sizes=2), np.full(2, FREE), np.arange(2), 1.0).tolist() == [0, 0]


def test_known_families_never_join_each_other():
    assert group_clouds(clouds([[0.0], [1.0], [1.1]]), np.array([0, 1, FREE]), np.arange(3), 1.0).tolist() == [0, 1, 1]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=8))
def test_the_tree_cut_at_the_valley_gives_the_families(families):
    families = np.array(families)
    tree = family_tree(clouds(np.random.default_rng(0).normal(0, 3, (len(families), 2))), families, 1.0)
    groups = tree.cut(len(families), tree.steps_within(1.0))
    assert ((groups[:, None] == groups) == (families[:, None] == families)).all()
    assert len(set(tree.cut(len(families), len(tree.depth)))) == 1


def cut(points):
    return cut_at_gaps(points, np.argsort(points.T.copy(), axis=1), np.zeros(len(points), int))


def test_a_gap_in_one_of_many_features_is_cut():
    points = np.random.default_rng(0).standard_normal((60, 11))
    points[:15, 4] += 9
    assert cut(points).tolist() == [1] * 15 + [0] * 45


def test_a_gaussian_is_not_cut():
    assert not cut(np.random.default_rng(1).standard_normal((500, 11))).any()


@pytest.mark.parametrize("start", [1.5, 4.5])
def test_a_border_moves_to_the_valley_from_either_side(start):
    truth = np.arange(1000) % 2
    points = np.random.default_rng(0).standard_normal((1000, 3)) + np.outer(truth, [6, 0, 0])
    families = np.where(points[:, 0] > start, 7, 3)
    families[:10] = -1
    settled = settle_borders(Points(points, np.ones(1000), np.zeros(1000)), unit_prior(np.zeros(3)), families)
    assert np.mean(families[10:] != 3 + 4 * truth[10:]) > 0.025
    assert np.mean(settled[10:] != 3 + 4 * truth[10:]) < 0.005
    assert (settled[:10] == -1).all()


def test_sheets_that_cross_stay_apart_though_no_axis_shows_a_valley():
    pair = clouds([[0, 0, 0, 0], [0.5, 0, 0, 0]])
    crossed = pair._replace(shape=np.array([np.diag([1, 1, 1e-3, 1e-3]), np.diag([1e-3, 1e-3, 1, 1])]))
    assert group_clouds(pair, np.full(2, FREE), np.arange(2), 1.0, True).tolist() == [0, 0]
    assert group_clouds(crossed, np.full(2, FREE), np.arange(2), 1.0, True).tolist() == [0, 1]
