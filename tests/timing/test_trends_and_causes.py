from itertools import product

import numpy as np
import pandas as pd
import pytest
from auxiliary_days import smooth, wandering
from scipy import stats

from glitchclust.timing.causes import clearest_difference, see_different
from glitchclust.timing.shifts import shifted_chance
from glitchclust.timing.trends import live_bins, rank_correlations
from glitchclust.timing.value_ranges import Arrivals, Quantiles, range_p_value


def rank_correlation(first, second):
    return [column[0] for column in rank_correlations(first, second[None])]


def test_the_correlation_is_spearmans_over_the_shared_bins():
    rng = np.random.default_rng(0)
    slow = wandering(rng, 300, 0.8)
    rate = rng.poisson(3 * np.exp(slow)).astype(float)
    rate[40:90] = np.nan
    slow[200:210] = np.nan
    correlation, p_value, bins, worth = rank_correlation(rate, slow)
    assert correlation == pytest.approx(stats.spearmanr(rate, slow, nan_policy="omit").statistic)
    assert bins == 240 and worth < 160 and p_value < 1e-4


@pytest.mark.parametrize(("memory", "mean"), [(0.98, 10), (0.9, 0.03), (0, 3)])
def test_unrelated_slow_series_are_seldom_significant(memory, mean):
    rng = np.random.default_rng(1)
    pairs = [(rng.poisson(mean * np.exp(wandering(rng, 200, memory))), wandering(rng, 200, memory)) for _ in range(200)]
    assert sum(rank_correlation(*pair)[1] < 0.05 for pair in pairs) <= 24


def test_a_rate_is_per_live_second():
    bins = live_bins(np.array([[0.0, 6040], [6100, 12_000]]))
    rate = bins.rate(np.r_[np.arange(0.5, 6040), np.arange(6100.5, 12_000)])
    assert np.flatnonzero(np.isnan(rate)).tolist() == [101]
    assert np.delete(rate, 101) == pytest.approx(1)


def test_the_difference_is_that_of_the_rank_sum_test():
    rng = np.random.default_rng(2)
    first, second = (pd.DataFrame({"a": rng.random(n), "b": rng.poisson(m, n), "c": 1}) for n, m in ((30, 2), (50, 6)))
    expected = stats.mannwhitneyu(first.b, second.b, use_continuity=False, method="asymptotic").pvalue
    assert clearest_difference(first, second) == ("b", pytest.approx(2 * expected))


def test_a_weaker_witness_of_the_same_glitches_is_no_second_cause():
    rows = np.arange(1000)
    assert see_different(rows < 300, rows >= 950, (0.001, 0.001))
    assert not see_different(rows < 300, rows < 50, (0.001, 0.001))
    assert not see_different(rows < 300, (rows < 50) | (rows % 5 == 0), (0.001, 0.2))


def test_the_chance_of_a_total_is_that_of_enumeration():
    counts = np.random.default_rng(3).poisson(0.4, (7, 3))
    totals = np.array([sum(choice) for choice in product(*counts)])
    for total in 0, 3, totals.max():
        assert shifted_chance(counts, total) == pytest.approx((totals >= total).mean())


@pytest.mark.parametrize("width", [10, 150])
def test_unrelated_episodes_seldom_keep_to_a_range(width):
    rng = np.random.default_rng(4)
    channels = [Quantiles(smooth(rng, 1024, width)) for _ in range(10)]
    families = [rng.poisson(3 * (np.abs(smooth(rng, 1024, width)) < 0.2)) for _ in range(15)]
    assert sum(range_p_value(one, Arrivals(counts), 0.05) < 0.05 for one in channels for counts in families) <= 4
