import numpy as np
import pytest
from clouds import cloud, in_a_row
from glitchclust.grouping.families import families_of
from glitchclust.grouping.standing import standings
from glitchclust.grouping.valleys import between
from hypothesis import given
from hypothesis import strategies as st

from glitchclust.base.rows import rows_by_label
from glitchclust.grouping.known import learn_families
from glitchclust.grouping.labels import as_known, as_new
from glitchclust.grouping.tree import grow_tree
from glitchclust.scoring import scores


def grouped(points, components=None, known=None):
    known = known or learn_families(points.take(slice(0)), np.zeros(0, int))
    return families_of(points, known, 1.0, np.zeros(len(points), int) if components is None else components)


def test_slices_of_a_ridge_join_and_a_separate_hill_does_not():
    along, is_hill = np.random.default_rng(0).uniform(0, 20, 600), np.arange(600) < 100
    points = cloud(np.c_[np.where(is_hill, 10, along), 8 * is_hill, np.zeros(600)])
    assert scores(is_hill, grouped(points, np.where(is_hill, 5, along // 4).astype(int)))["misplaced"] < 0.01


def test_one_component_that_spans_forty_families_is_cut():
    truth = np.arange(1600) % 40
    assert scores(truth, grouped(in_a_row(9 * truth)))["misplaced"] < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_loop_is_one_family_but_three_hills_round_a_hole_are_three(seed):
    for angle, count in (np.random.default_rng(seed).uniform(0, 7, 900), 1), (np.arange(900) % 3 * 2.1, 3):
        points = cloud(np.c_[8 * np.cos(angle), 8 * np.sin(angle), np.zeros((900, 4))], seed)
        assert np.sum(np.bincount(grouped(points)) > 10) == count


def test_families_that_only_look_like_a_loop_in_one_plane_stay_apart():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 1200)
    quarter = (angle // (np.pi / 2)).astype(int)
    points = cloud(np.c_[12 * np.cos(angle), 12 * np.sin(angle), 8 * (quarter % 2), np.zeros((1200, 3))])
    assert scores(quarter, grouped(points))["misplaced"] < 0.02


def test_false_triggers_take_no_part():
    components = np.where(np.arange(100) < 10, -1, 0)
    np.testing.assert_array_equal(grouped(in_a_row(np.zeros(100)), components), components)


def test_known_families_take_their_own_and_never_join_each_other():
    truth = np.arange(600) % 3
    known = learn_families(in_a_row(np.arange(400) % 2 * 2.5, seed=1), np.arange(400) % 2)
    found = grouped(in_a_row(np.array([0, 2.5, 14])[truth]), known=known)
    assert set(found[truth == 2]) == {0}
    assert set(found[truth < 2]) == {-2, -3}


def test_a_rare_part_of_a_family_is_learnt_as_well_as_a_common_one():
    part = (np.arange(1004) < 4).astype(int)
    density = learn_families(in_a_row(40.0 * part), np.zeros(1004, int), part).log_density(
        in_a_row([0, 40] * 50, seed=1)
    )
    assert density[1::2].mean() == pytest.approx(density[::2].mean(), abs=2.5)


@given(st.lists(st.integers(-4, 3)))
def test_new_groups_pass_as_known_and_back(labels):
    labels = np.array(labels, int)
    assert (as_known(labels, 3) < 0).all()
    np.testing.assert_array_equal(as_new(as_known(labels, 3), 3), labels)


def test_the_tree_holds_measured_depths_and_each_family_whole():
    hill = np.arange(900) % 3
    points, families = in_a_row(np.array([0, 7, 30])[hill]), [np.flatnonzero(hill < 2), np.flatnonzero(hill == 2)]
    leaf, tree = grow_tree(points, families)
    leaves = leaf.max() + 1
    assert scores(hill == 2, tree.cut(leaves, leaves - 2)[leaf])["misplaced"] == 0
    assert scores(hill, tree.cut(leaves, tree.steps_within(0.99))[leaf])["misplaced"] < 0.01
    assert tree.depth[-1] == between(points, *families).depth


def test_a_family_that_hides_a_valley_or_has_none_beside_it_is_doubted():
    hill = np.arange(1200) % 4
    points = in_a_row(np.array([0, 6, 30, 60])[hill])
    family = np.where(hill == 3, 2 + (points.coordinates[:, 0] > 60), hill // 2)
    merged, right, half, _ = standings(points, list(rows_by_label(family).values()))
    assert merged.inner > 1 > right.inner
    assert sorted(np.mean(hill[rows]) for rows in merged.halves) == pytest.approx([0, 1], abs=0.02)
    assert right.outer > 2
    assert (half.neighbour, half.outer < 1) == (3, True)
    assert right.certainty(1, True)[0] > 0.99 > 0.01 > half.certainty(1, True)[0]
    assert merged.certainty(1, False) == (1, 0.5)
