import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glitchclust.base.intervals import coalesce, contains
from glitchclust.timing.rates import live_seconds
from glitchclust.timing.recurrence import recurrence

START = 1.25e9
SPAN = 20_000


def segments(period, length):
    starts = START + np.arange(0, SPAN, period)
    return np.column_stack([starts, starts + length])


LIVE = {
    "whole": segments(SPAN, SPAN),
    "short regular gaps": segments(100, 60),
    "long regular gaps": segments(1024, 300),
    "far apart": segments(SPAN - 1500, 1500),
}
RATES = {
    "steady": np.ones_like,
    "rising": lambda x: x**3,
    "step": lambda x: x > 0.95,
    "two slow swells": lambda x: np.sin(2 * np.pi * x) ** 2,
    "one storm": lambda x: 0.02 + np.exp(-(((x - 0.04) / 0.02) ** 2)) * 0.98,
}


def arrivals(rng, rate, live, count):
    x = rng.uniform(size=100 * count)
    times = START + SPAN * x[rng.uniform(size=len(x)) < rate(x)]
    return np.sort(times[contains(live, times)][:count])


def assert_no_period(tests):
    chances = np.array([found.p for found in tests])
    assert chances.min() > 1e-3
    assert np.mean(chances < 0.05) <= 0.15


@pytest.mark.parametrize("live", LIVE)
@pytest.mark.parametrize("rate", RATES)
def test_gaps_and_changes_of_rate_fake_no_period(live, rate):
    rng = np.random.default_rng(0)
    assert_no_period(recurrence(arrivals(rng, RATES[rate], LIVE[live], n), LIVE[live]) for n in [60, 1500] * 8)


def test_gaps_that_are_not_declared_do_show_as_a_period():
    times = arrivals(np.random.default_rng(0), RATES["steady"], LIVE["short regular gaps"], 500)
    found = recurrence(times, LIVE["whole"])
    assert found.periodic
    assert found.period == pytest.approx(100, rel=0.005)


def test_bursts_at_random_times_fake_no_period():
    rng = np.random.default_rng(1)
    bursts = (rng.uniform(0, SPAN, (40, 1)) + rng.normal(0, 15, (40, 20)) for _ in range(20))
    assert_no_period(recurrence(np.sort(START + times.ravel()), LIVE["whole"]) for times in bursts)


def test_times_rounded_to_seconds_fake_no_period():
    rng = np.random.default_rng(2)
    live = np.array([[START, START + 350_000]])
    assert_no_period(recurrence(np.unique(START + rng.integers(350_000, size=20_000)), live) for _ in range(2))


@pytest.mark.parametrize("live", LIVE)
@pytest.mark.parametrize("period", [3.7, 16.0, 27.3])
@pytest.mark.parametrize(("jitter", "kept", "strays"), [(0, 1, 0), (0.05, 0.7, 15)])
def test_a_real_period_is_found_and_not_its_harmonics(live, period, jitter, kept, strays):
    rng = np.random.default_rng(3)
    ticks = np.arange(0.3, SPAN / period)
    ticks = ticks[rng.uniform(size=len(ticks)) < kept]
    times = START + period * (ticks + jitter * rng.normal(size=len(ticks)))
    found = recurrence(np.sort(np.r_[times, arrivals(rng, RATES["steady"], LIVE[live], strays)]), LIVE[live])
    assert found.periodic
    assert found.period == pytest.approx(period, rel=0.02)


@pytest.mark.parametrize("count", [24, 40, 100])
def test_a_slow_clock_is_found(count):
    found = recurrence(START + (np.arange(count) + 0.4) * SPAN / count, LIVE["whole"])
    assert found.periodic
    assert found.period == pytest.approx(SPAN / count, rel=0.02)


@pytest.mark.parametrize("live", ["whole", "far apart"])
@pytest.mark.parametrize(("jitter", "kept", "strays"), [(0.1, 1, 0), (0.2, 1, 0), (0.1, 0.8, 20)])
def test_jittered_intervals_give_their_mean_and_scatter(live, jitter, kept, strays):
    rng = np.random.default_rng(4)
    times = START + np.cumsum(rng.normal(20, 20 * jitter, SPAN // 20))
    times = np.r_[times[rng.uniform(size=len(times)) < kept], arrivals(rng, RATES["steady"], LIVE[live], strays)]
    found = recurrence(np.sort(times), LIVE[live])
    assert found.periodic
    assert found.period == pytest.approx(20, rel=0.06)
    assert found.scatter == pytest.approx(20 * jitter, rel=0.35)


def test_a_dead_time_after_each_glitch_is_no_recurrence():
    times = START + np.cumsum(8 + np.random.default_rng(5).exponential(12, 900))
    assert not recurrence(times, LIVE["whole"]).periodic


def test_too_few_glitches_are_not_tested():
    assert recurrence(START + 100.0 * np.arange(15), LIVE["whole"]) is None


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 9)), min_size=1), st.sets(st.integers(-5, 75), min_size=2))
def test_live_seconds_equal_a_count_of_seconds(pieces, edges):
    live = coalesce([(start, start + length) for start, length in pieces])
    edges = np.array(sorted(edges))
    seconds = {second for start, length in pieces for second in range(start, start + length)}
    expected = [len(seconds & set(range(low, high))) for low, high in zip(edges, edges[1:], strict=False)]
    assert live_seconds(live, edges) == pytest.approx(expected)
