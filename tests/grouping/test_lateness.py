"""A clump that only the latest members of a family have."""

import numpy as np
import pytest
from clouds import cloud, depth_of
from scipy.stats import chi2_contingency

from glitchclust.grouping.lateness import _surprise, late_clumps

D = 12
DAILY = 50
ASIDE = 4.5 * np.eye(D)[0]


def days(*centres, seed=0):
    """The latest first. Each day is (DAILY, D) centres."""
    return cloud(np.concatenate(centres), seed)


def usual(newcomers=0):
    return np.outer(np.arange(DAILY) < newcomers, ASIDE)


def found(points):
    return [rows for rows, probability in late_clumps(points, DAILY, 1.0) if probability > 0.5]


@pytest.mark.parametrize("seed", range(3))
def test_a_clump_with_too_shallow_a_valley_is_found_because_it_is_late(seed):
    points = days(*[usual(8)] * 3, *[usual()] * 3, seed=seed)
    truth = np.flatnonzero((np.arange(6 * DAILY) % DAILY < 8) & (np.arange(6 * DAILY) < 3 * DAILY))
    assert depth_of(points, truth, np.setdiff1d(np.arange(6 * DAILY), truth)) < 1
    assert len(np.setxor1d(found(points)[0], truth)) <= 6


def test_a_deep_valley_makes_up_for_a_short_past():
    is_new = np.arange(DAILY + 25) < 16
    assert _surprise(np.arange(1, 17), np.array(DAILY), len(is_new))[-1] < 9
    assert sorted(found(cloud(np.outer(is_new, 3 * ASIDE), 0))[0]) == list(range(16))
    assert not found(cloud(np.outer(is_new, 0.8 * ASIDE), 0))


def test_a_clump_that_was_always_there_is_left():
    assert not any(found(days(*[usual(8)] * 6, seed=seed)) for seed in range(10))


@pytest.mark.parametrize("step", [0, 0.3, 1, 3])
def test_a_family_that_is_steady_or_drifts_as_a_whole_has_none(step):
    centres = [usual() + day * step * np.eye(D)[0] for day in range(6)]
    assert not any(found(days(*centres, seed=seed)) for seed in range(10))


@pytest.mark.parametrize("seed", range(3))
def test_a_drift_towards_a_clump_does_not_hide_its_deep_valley(seed):
    late = 3 * usual(8) + np.eye(D)[0]
    points = days(*[late] * 3, *[usual()] * 3, seed=seed)
    truth = [day * DAILY + place for day in range(3) for place in range(8)]
    assert len(np.setxor1d(found(points)[0], truth)) <= 1


def test_the_surprise_is_half_the_g_statistic():
    late = np.minimum(1 + np.arange(20), 19)
    table = [[19, 1], [100 - 19, 300 - 100 - 1]]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic / 2
    assert _surprise(late, np.array(100), 300)[-1] == pytest.approx(expected)
