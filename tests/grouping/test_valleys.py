import numpy as np
import pytest
from clouds import cloud, pair
from glitchclust.grouping.counting import deepest_valley
from glitchclust.grouping.valleys import between, fisher_axis, within
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from glitchclust.mixture.points import Points

RESOLUTION, CROWDING = 0.1, 4.0


def ladder(most):
    counts = [1]
    while counts[-1] < most:
        counts.append(min(counts[-1] * 3 // 2 + 1, most))
    return counts


def naive_z(values):
    """Every valley and rim on the same ladder of sizes, with the binomial likelihood ratio from scipy."""

    def rim(outwards, inside, width):
        ratios = [0]
        for count in ladder(len(outwards)):
            span, total = abs(outwards[count - 1] - outwards[0]) + RESOLUTION * (1 + CROWDING / count), count + inside
            if count / span > inside / width:
                ratios.append(
                    binom.logpmf(count, total, count / total) - binom.logpmf(count, total, span / (span + width))
                )
        return max(ratios)

    best = 0
    for steps in [steps for steps in ladder(len(values)) if steps <= len(values) // 2]:
        for first in range(0, len(values) - steps, max(1, steps // 3)):
            if (width := values[first + steps] - values[first] - RESOLUTION) > 0:
                sides = values[first::-1], values[first + steps :]
                best = max(best, min(rim(side, steps - 1, width) for side in sides))
    return np.sqrt(2 * best)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_for_a_valley_finds_what_a_naive_one_does(seed):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.standard_normal(24) + seed * rng.integers(2, size=24))
    assert deepest_valley(values[None], -np.inf, np.inf, RESOLUTION, CROWDING)[0] == pytest.approx(naive_z(values))


@given(st.integers(0, 1000))
def test_the_axis_is_fishers_once_the_members_outweigh_the_ridge(seed):
    rng = np.random.default_rng(seed)
    root, step = np.eye(3) + 0.2 * rng.standard_normal((3, 3)), rng.normal(0, 3, 3)
    first, second = rng.standard_normal((2, 2000, 3)) @ root
    axis, exact = fisher_axis(first, second + step, np.full(3, 1e-3))[0], np.linalg.solve(root.T @ root, step)
    assert axis @ exact > 0.97 * np.linalg.norm(axis) * np.linalg.norm(exact)


@pytest.mark.parametrize("count", [40, 300, 2000])
def test_one_hill_is_seldom_cut(count):
    depths = [within(cloud(np.zeros((count, 13)), seed), np.arange(count)).depth for seed in range(40)]
    assert np.sum(np.array(depths) > 1) <= 2


def test_the_same_valley_counts_among_many_and_not_among_few():
    for count, share in (3000, 1), (30, 0):
        verdicts = [between(*pair(count, 3.8, seed)).depth > 1 for seed in range(20)]
        assert np.mean(verdicts) == pytest.approx(share, abs=0.3)


@pytest.mark.parametrize("start", [1.5, 4.5])
def test_the_border_is_at_the_valley_from_either_side(start):
    points, first, _ = pair(1000, 6)
    beyond = points.coordinates[:, 0] > start
    valley = between(points, np.flatnonzero(~beyond), np.flatnonzero(beyond))
    assert len(np.setxor1d(valley.sides(points, np.arange(1000))[0], first)) <= 15


def test_precise_points_show_a_valley_that_faint_ones_fill():
    side, is_faint = np.arange(1200) % 2 * 2.0 - 1, np.arange(1200) % 4 < 2
    noise = np.where(is_faint, 0.8, 0.2)
    coordinates = np.random.default_rng(0).standard_normal((1200, 4)) * noise[:, None]
    coordinates[:, 0] += side * np.where(is_faint, 0.1, 0.5)
    groups, none = (np.flatnonzero(side < 0), np.flatnonzero(side > 0)), np.zeros((1200, 0))
    assert between(Points(coordinates, noise**-2, none), *groups).depth > 1
    assert between(Points(coordinates, np.ones(1200), none), *groups).depth < 1
