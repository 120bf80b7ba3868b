"""Points among classes that are given by their members."""

import numpy as np
import pytest
from clouds import cloud

from glitchclust.grouping.classes import class_chances, lone_chances

D = 8
CENTRES = np.array([np.zeros(D), 6 * np.eye(D)[0], np.full(D, 15), 15 * (-1) ** np.arange(D)])
LABEL = np.arange(400) % 4
MEMBERS = CENTRES[LABEL] + 2 * np.random.default_rng(1).standard_normal((400, D))
NONE = 4


def around(centres, spread=2.0):
    return centres + spread * cloud(np.zeros(np.shape(centres))).coordinates


def chances(points, family=None):
    return class_chances(points, np.zeros(len(points), int) if family is None else family, MEMBERS, LABEL, 2)


def test_classes_that_share_a_family_are_named_nearly_as_well_as_by_their_true_densities():
    truth = np.arange(600) % 2
    points = around(CENTRES[truth])
    found = chances(points)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert np.mean(found.argmax(axis=1) == truth) > np.mean((points[:, 0] > 3) == truth) - 0.03
    sure = found.max(axis=1) > 0.9
    assert np.mean(found.argmax(axis=1)[sure] == truth[sure]) > 0.95


@pytest.mark.parametrize("count", [1, 3, 100])
def test_a_family_far_from_every_class_is_of_none(count):
    family = np.r_[np.zeros(100, int), np.ones(count, int)]
    named = chances(around(np.array([CENTRES[2], np.full(D, -30)])[family]), family).argmax(axis=1)
    assert np.mean(named[:100] == 2) > 0.97
    assert (named[100:] == NONE).all()


def test_a_point_on_a_border_takes_after_its_family():
    family = np.arange(202) % 2
    points = around(CENTRES[family])
    points[:2] = CENTRES[:2].mean(axis=0)
    assert chances(points, family)[:2].argmax(axis=1).tolist() == [0, 1]


def test_a_class_follows_members_that_are_a_little_off():
    truth = np.arange(600) % 2
    points = around(CENTRES[truth]) + 1.5 * np.eye(D)[0]
    assert np.mean(chances(points).argmax(axis=1) == truth) > np.mean((points[:, 0] > 3) == truth)


def test_points_have_chances_before_they_have_families_and_strangers_drag_no_class_away():
    truth = np.arange(500) % 5
    points = around(np.r_[CENTRES, [np.full(D, -30)]][truth])
    found = lone_chances(points, MEMBERS, LABEL, 2)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert np.mean(found[truth < NONE, :NONE].argmax(axis=1) == truth[truth < NONE]) > 0.93
    assert found[truth == NONE, NONE].min() > 0.5
    assert np.median(found[truth < NONE, NONE]) < 0.5
