"""From points to families, and the families that are known already."""

from dataclasses import replace

import numpy as np
import pytest
from clouds import cloud, depth_of, discovered, in_a_row, likelihood_of
from hypothesis import given
from hypothesis import strategies as st

from glitchclust.grouping.discover import References
from glitchclust.grouping.graph import DEEPEST
from glitchclust.grouping.known import learn_families
from glitchclust.grouping.labels import NO_SIGNAL, as_known, as_new, known_label
from glitchclust.grouping.tree import grow_tree
from glitchclust.scoring import confusion_table, scores


def references_at(places, each=200):
    family = np.arange(each * len(places)) % len(places)
    return References(in_a_row(np.array(places)[family], seed=1), family, np.zeros(len(family), int))


def test_the_components_of_a_ridge_join_and_a_separate_hill_does_not():
    along = np.random.default_rng(0).uniform(0, 1, 600)
    is_hill = np.arange(600) < 100
    ridge = np.c_[16 * along, 7 * np.sin(np.pi * along)]
    found = discovered(cloud(np.c_[np.where(is_hill[:, None], [8, 17], ridge), np.zeros((600, 4))]))
    assert len(set(found.posterior.labels[0, -1, ~is_hill])) > 1
    assert scores(is_hill, found.family)["misplaced"] < 0.01


def test_forty_narrow_families_in_a_row_are_told_apart():
    truth = np.arange(1600) % 40
    assert scores(truth, discovered(in_a_row(9 * truth - 175)).family)["misplaced"] < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_a_loop_is_one_family_but_three_hills_round_a_hole_are_three(seed):
    for angle, count in (np.random.default_rng(seed).uniform(0, 7, 900), 1), (np.arange(900) % 3 * 2.1, 3):
        points = cloud(np.c_[8 * np.cos(angle), 8 * np.sin(angle), np.zeros((900, 4))], seed)
        assert np.sum(np.bincount(discovered(points).family) > 10) == count


def test_families_that_only_look_like_a_loop_in_one_plane_stay_apart():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 1200)
    quarter = (angle // (np.pi / 2)).astype(int)
    points = cloud(np.c_[12 * np.cos(angle), 12 * np.sin(angle), 8 * (quarter % 2), np.zeros((1200, 3))])
    counts = confusion_table(quarter, discovered(points).family)
    assert counts.max().sum() > 0.98 * 1200
    assert (counts.max(axis=1) > 0.8 * counts.sum(axis=1)).all()


def test_false_triggers_take_no_part():
    is_false = np.arange(100) < 10
    points = replace(in_a_row(np.zeros(100)), atom_log_density=np.where(is_false, 20, -np.inf)[:, None])
    np.testing.assert_array_equal(discovered(points).family, np.where(is_false, NO_SIGNAL, 0))


def test_a_point_between_two_families_is_unsure_and_those_within_are_sure():
    places = np.r_[np.arange(400) % 2 * 9.0, [4.5] * 4]
    points = in_a_row(places)
    points.coordinates[400:, 0] = 4.5
    probability = discovered(points, sampler={"chains": 4}).probability
    assert np.median(probability[:400]) > 0.95
    assert probability[400:].mean() < 0.9


def test_the_setting_valley_says_how_deep_one_must_be():
    points = in_a_row(np.arange(600) % 2 * 6.0)
    sizes = [np.bincount(discovered(points, model={"valley": valley}).family) for valley in (1, 100)]
    assert [np.sum(size > 10) for size in sizes] == [2, 1]


def test_known_families_take_their_own_and_never_join_each_other():
    truth = np.arange(600) % 3
    found = discovered(in_a_row(np.array([0, 2.5, 14])[truth]), references_at([0, 2.5])).family
    assert set(found[truth == 2]) == {0}
    assert set(found[truth < 2]) == {-2, -3}
    assert np.mean(found[truth < 2] == known_label(truth[truth < 2])) > 0.85  # no rule could pass 0.894


def test_a_known_family_that_has_moved_a_little_keeps_its_name():
    references = references_at([0, 40])
    assert np.median(discovered(in_a_row(np.full(200, 5.0)), references).family) == known_label(0)
    assert np.median(discovered(in_a_row(np.full(200, 20.0)), references).family) == 0


def test_points_beyond_the_sample_go_to_the_same_families():
    truth = np.r_[np.arange(900) % 3, [3] * 4]
    points = in_a_row(np.array([0, 12, 24, -30])[truth])
    found = discovered(points, references_at([12]), sampler={"chains": 2, "max_glitches": 100})
    assert len(found.sampled) == 100
    assert scores(truth, found.family)["misplaced"] < 0.004
    assert np.median(found.family[truth == 1]) == known_label(0)


def test_a_rare_part_of_a_family_is_learnt_as_well_as_a_common_one():
    part = (np.arange(1004) < 4).astype(int)
    members = in_a_row(40.0 * part)
    known = learn_families(members, likelihood_of(members), np.zeros(1004, int), part)
    density = known.log_density(in_a_row([0, 40] * 50, seed=1))
    assert density[1::2].mean() == pytest.approx(density[::2].mean(), abs=2.5)


@given(st.lists(st.integers(-4, 3)))
def test_new_groups_pass_as_known_and_back(labels):
    labels = np.array(labels, int)
    assert (as_known(labels, 3) < 0).all()
    np.testing.assert_array_equal(as_new(as_known(labels, 3), 3), labels)


def test_the_tree_holds_measured_depths_and_each_family_whole():
    hill = np.arange(900) % 3
    points = in_a_row(np.array([0, 7, 30])[hill])
    families = [np.flatnonzero(hill < 2), np.flatnonzero(hill == 2)]
    leaf, tree = grow_tree(points, families, hill)
    leaves = leaf.max() + 1
    assert scores(hill == 2, tree.cut(leaves, tree.whole)[leaf])["misplaced"] == 0
    assert scores(hill, tree.cut(leaves, tree.steps_within(0.99))[leaf])["misplaced"] < 0.01
    between = depth_of(points, np.flatnonzero(hill == 0), np.flatnonzero(hill == 1))
    assert tree.depth[-2:] == pytest.approx([between, DEEPEST], rel=0.05)
    assert scores(hill[hill < 2], tree.halves(leaf[hill < 2]))["misplaced"] < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_five_families_of_six_stay_apart(seed):
    truth = np.arange(30) % 5
    assert scores(truth, discovered(cloud(12 * np.eye(8)[truth], seed), seed=seed).family)["misplaced"] < 0.05
