import numpy as np
import pytest
from bursty_times import DAY, steady, stepped
from judged_times import change_times, judged, told
from scipy import stats

from glitchclust.timing.changes import Mean, between_rates
from glitchclust.timing.rates import count_interval, live_clock, wall_clock
from glitchclust.timing.storms import BINS, clump_size, find_peaks


@pytest.mark.parametrize("kind", ["Poisson", "trains of 5", "cascades", "day and night", "each day its own, ±30%"])
def test_steady_families_are_seldom_said_to_change(kind):
    rng = np.random.default_rng(0)
    weeks = [told(judged([steady(kind, rng, daily, 7) for daily in (10, 50, 100, 1000)], 7)) for _ in range(10)]
    assert sum(what in ("rise", "fall", "absent") for items in weeks for _, _, what in items) <= 3


@pytest.mark.parametrize(("before", "after", "within"), [(0, 40, 1), (40, 0, 1), (60, 360, 6)])
def test_a_change_is_placed_within_a_few_glitches(before, after, within):
    rng = np.random.default_rng(1)
    missed_by = []
    for when in rng.uniform(3 * DAY, 5 * DAY, 11):
        times = stepped("Poisson", rng, before, after, when, 7)
        placed = change_times(times, judged([times], 7))
        missed_by.append(np.ptp(times.searchsorted([when, placed[0]])) if len(placed) == 1 else np.inf)
    assert np.median(missed_by) <= within


def test_a_family_that_always_swings_is_held_to_its_own_standard():
    rng = np.random.default_rng(3)
    swinging = [100, 400, 50, 300, 80, 500, 60, 200, 100, 150, 600]
    counts = swinging, [150] * 10 + [600]
    families = [np.concatenate([DAY * (day + rng.random(n)) for day, n in enumerate(one)]) for one in counts]
    assert [item for item in told(judged(families, 11)) if item[0] > 5] == [(10, 1, "rise")]


@pytest.mark.parametrize("scatter", [0.1, 0.3, 1.0])
@pytest.mark.parametrize(("count", "expected"), [(0, 10), (3, 45), (9, 1), (120, 20), (900, 3000)])
def test_the_tail_of_a_count_is_that_of_poisson_s_about_a_log_normal_rate(count, expected, scatter):
    deviations = np.linspace(-20, 20, 20001)
    rates = expected * np.exp(scatter * deviations)
    tails = stats.poisson.cdf(count, rates) if count < expected else stats.poisson.sf(count - 1, rates)
    exact = stats.norm.isf(np.average(tails, weights=stats.norm.pdf(deviations)))
    square, _ = between_rates(Mean(*np.array([count, 1.0, 1])), Mean(*np.array([expected, 1e-9, 0])), scatter)
    assert np.sqrt(square) == pytest.approx(exact, rel=0.05, abs=0.25)


def test_the_peak_is_the_likeliest_block_above_the_rest():
    counts = np.random.default_rng(4).poisson(3, (5, BINS))

    def likelihood(row, start, stop):
        inside = np.isin(np.arange(BINS), range(start, stop))
        rates = np.where(inside, row[inside].mean(), row[~inside].mean())
        return stats.poisson.logpmf(row, rates).sum() if rates[start] > row.mean() else -np.inf

    blocks = [(start, stop) for stop in range(BINS + 1) for start in range(stop) if stop - start < BINS]
    peaks = find_peaks(counts)
    for row, start, stop in zip(counts, peaks.start, peaks.stop, strict=True):
        assert likelihood(row, start, stop) == pytest.approx(max(likelihood(row, *block) for block in blocks))


def test_the_scatter_of_clumps_is_their_size():
    assert clump_size(5 * np.random.default_rng(2).poisson(3, 4000)) == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("count", [1, 7, 300])
def test_the_interval_leaves_poisson_s_tails(count):
    low, high = count_interval(np.array(count), np.array(1.0), 0.9)
    assert [stats.poisson.sf(count - 1, low), stats.poisson.cdf(count, high)] == pytest.approx([0.05, 0.05])


def test_the_clocks_skip_gaps():
    live = np.array([[10.0, 20], [50, 55]])
    assert live_clock(live, np.array([0, 12, 30, 51, 99])).tolist() == [0, 2, 10, 11, 15]
    assert wall_clock(live, np.array([0, 2, 10, 11, 15])).tolist() == [10, 12, 50, 51, 55]
