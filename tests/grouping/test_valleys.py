"""Valleys between groups, by the graph, and within one."""

from dataclasses import replace

import numpy as np
import pytest
from clouds import cloud, depth_of, in_a_row, pair

from glitchclust.base.rows import rows_by_label
from glitchclust.grouping.cutting import dips, valley_within
from glitchclust.grouping.graph import graph_of
from glitchclust.grouping.joining import FREE, join, roots


def halves(points, border):
    beyond = points.coordinates[:, 0] > border
    return np.flatnonzero(~beyond), np.flatnonzero(beyond)


@pytest.mark.parametrize("count", [60, 300, 2000])
def test_no_valley_parts_the_halves_of_one_hill(count):
    hills = [in_a_row(np.zeros(count), seed=seed) for seed in range(10)]
    assert max(depth_of(hill, *halves(hill, 0)) for hill in hills) < 1


def test_a_valley_deepens_with_the_distance_and_is_the_same_from_either_side():
    depths = []
    for distance in 0, 4, 6, 20:
        points = pair(1000, distance)[0]
        first, second = halves(points, distance / 2)
        depths.append(depth_of(points, first, second))
        assert depth_of(points, second, first) == pytest.approx(depths[-1], rel=0.05)
    assert depths[0] < depths[1] < depths[2] <= depths[3]
    assert depths[0] < 1 < depths[2]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_stands_apart_only_if_it_is_far(count):
    for place, is_apart in (2, False), (25, True):
        points = in_a_row(np.r_[np.zeros(300), [place] * count])
        assert (depth_of(points, np.arange(300), 300 + np.arange(count)) > 1) == is_apart


@pytest.mark.parametrize("count", [12, 400])
def test_a_valley_is_deeper_between_two_classes_than_within_one_and_no_class_says_nothing(count):
    points, first, second = pair(count, 4)

    def depth(classes):
        return depth_of(replace(points, chances=np.eye(3)[np.resize(classes, count)]), first, second)

    assert depth([0, 0]) < depth([2, 2]) < depth([0, 1]) == depth([0, 2])
    assert depth([2, 2]) == pytest.approx(depth_of(points, first, second))


def test_a_valley_between_faint_groups_counts_for_less():
    points, first, second = pair(100, 5)
    assert depth_of(replace(points, noise=np.full(100, 3)), first, second) < depth_of(points, first, second)


@pytest.mark.parametrize(
    ("pitch", "other_shape", "other_class", "factor"),
    [
        (np.arange(60), 0, 0, 0.3),
        (np.arange(60), 2, 0, 1),
        (np.arange(60), 0, 1, 1),
        (np.arange(60) + 15 * (np.arange(60) >= 30), 0, 0, 1),
        (np.arange(60) // 15, 0, 0, 1),
    ],
    ids=["end to end", "of two shapes", "of two classes", "with a break", "a comb of narrow families"],
)
def test_a_valley_counts_for_less_only_between_stretches_of_a_broad_family(pitch, other_shape, other_class, factor):
    side = np.arange(60) // 30
    points = replace(in_a_row(4 * side), seen=pitch[:, None] / 10, chances=np.eye(3)[other_class * side])
    with_shape = replace(points, shape=1.0 * other_shape * side[:, None])
    groups = np.arange(30), np.arange(30, 60)
    assert depth_of(with_shape, *groups) / depth_of(points, *groups) == pytest.approx(factor)


def slices_of_hills(places, slices=3):
    """The graph, the rows of each slice of each hill, and the hill of each slice."""
    hill = np.arange(300 * len(places)) % len(places)
    points = in_a_row(np.array(places)[hill])
    piece = np.digitize(points.coordinates[:, 1], np.linspace(-1, 1, slices + 1)[1:-1])
    return graph_of(points), list(rows_by_label(slices * hill + piece).values()), np.arange(len(places)).repeat(slices)


def test_slices_join_into_their_hills_and_no_further():
    graph, groups, hill = slices_of_hills([0, 7, 30])
    steps = join(graph, groups, 1.0)
    assert max(step.depth for step in steps) <= 1
    whole = roots(len(groups), steps)
    np.testing.assert_array_equal(whole[:, None] == whole, hill[:, None] == hill)


def test_at_any_level_all_join_and_the_nearer_hills_first():
    graph, groups, hill = slices_of_hills([0, 40, 60, 200])
    steps = join(graph, groups, np.inf)
    assert len(set(roots(len(groups), steps))) == 1
    three = roots(len(groups), steps[:-2])
    assert len(set(three[(hill == 1) | (hill == 2)])) == 1


def test_groups_of_two_owners_never_join_and_keep_what_joins_them():
    graph, groups, _ = slices_of_hills([0], slices=4)
    whole = roots(4, join(graph, groups, np.inf, np.array([FREE, -2, -3, FREE])))
    assert set(whole) == {1, 2}


@pytest.mark.parametrize("count", [40, 300, 2000])
def test_one_hill_is_seldom_cut(count):
    hills = [cloud(np.zeros((count, 13)), seed).coordinates for seed in range(40)]
    assert sum(valley_within(hill, hill).depth > 1 for hill in hills) <= 2


@pytest.mark.parametrize("oblique", [False, True])
def test_the_border_within_a_group_is_at_its_valley(oblique):
    points, first, _ = pair(1000, 7)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0] if oblique else np.eye(6)
    features = (points.coordinates * [1, 2, 1, 1, 1, 1]) @ turn
    valley = valley_within(features, features)
    assert valley.depth > 1
    wrong = len(np.setxor1d(np.flatnonzero(valley.beyond(features)), first))
    assert min(wrong, 1000 - wrong) <= 15


@pytest.mark.parametrize(("gap", "is_cut"), [(3.2, False), (4.3, True)])
def test_a_large_family_is_not_cut_at_a_dip_that_is_sure_but_slight(gap, is_cut):
    for seed in range(5):
        features = np.random.default_rng(seed).normal(size=(1000, 12))
        features[:500, 0] += gap
        assert (valley_within(features, features).depth > 1) == is_cut


def test_a_ring_dips_along_every_axis_but_is_not_cut():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 3000)
    ring = cloud(np.c_[20 * np.cos(angle), 20 * np.sin(angle), np.zeros((3000, 2))]).coordinates
    assert dips(ring[:, :2])[0].min() > 5
    assert valley_within(ring, ring).depth < 1


def test_a_dip_is_counted_in_standard_deviations():
    """Of the difference between the roots of two Poisson counts."""
    rim, floor = 900, 400
    values = np.r_[np.linspace(0, 1, rim), np.linspace(1, 2, floor), np.linspace(2, 3, rim)]
    z, place = dips(np.c_[values, np.linspace(0, 3, len(values))])
    assert 0.7 < z[0] / (np.sqrt(2) * (np.sqrt(rim) - np.sqrt(floor))) <= 1
    assert 1 < place[0] < 2
    assert z[1] < 0.5
