import numpy as np
import pytest
from bursty_times import DAY, steady, stepped
from scipy import stats

from glitchclust.histories.series import follow
from glitchclust.timing.rates import count_interval, live_clock, tally, wall_clock

WEEK = list(DAY * (np.arange(7.0)[:, None, None] + [0, 1]))


@pytest.mark.parametrize(
    "kind", ["Poisson", "trains of 5", "heavy-tailed bursts", "cascades", "storms", "day and night"]
)
def test_steady_bursts_seldom_show_a_change(kind):
    rng = np.random.default_rng(0)
    assert sum(len(follow(steady(kind, rng, daily, 7), WEEK, 0.01).chances) > 0 for daily in [10, 100, 1000] * 20) <= 4


@pytest.mark.parametrize(("before", "after", "within"), [(0, 40, 1), (40, 0, 1), (60, 240, 6)])
def test_a_change_is_placed_within_a_few_glitches(before, after, within):
    rng, missed_by = np.random.default_rng(1), []
    for when in rng.uniform(2 * DAY, 5 * DAY, 21):
        times = stepped("Poisson", rng, before, after, when, 7)
        edges = follow(times, WEEK, 0.01).edges
        missed_by.append(np.ptp(times.searchsorted([when, edges[1]])) if len(edges) == 3 else np.inf)
    assert np.median(missed_by) <= within


def test_the_scatter_of_clumps_is_their_size():
    counts = 5 * np.random.default_rng(2).poisson(3, 4000)
    assert tally(counts, np.ones(4000)).scatter(0, 4000, 1000) == (pytest.approx(5, rel=0.2), 999)


@pytest.mark.parametrize("count", [1, 7, 300])
def test_the_interval_leaves_poisson_s_tails(count):
    low, high = count_interval(np.array(count), np.array(1.0), 0.9)
    assert [stats.poisson.sf(count - 1, low), stats.poisson.cdf(count, high)] == pytest.approx([0.05, 0.05])


def test_the_clocks_skip_gaps():
    live = np.array([[10.0, 20], [50, 55]])
    assert live_clock(live, np.array([0, 12, 30, 51, 99])).tolist() == [0, 2, 10, 11, 15]
    assert wall_clock(live, np.array([0, 2, 10, 11, 15])).tolist() == [10, 12, 50, 51, 55]
