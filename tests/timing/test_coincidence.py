import numpy as np
import pytest
from auxiliary_days import SECONDS, START, steady
from scipy import stats

from glitchclust.timing import coincidence
from glitchclust.timing.bursts import active_segments, number_bursts
from glitchclust.timing.coincidence import Trial, Triggers, best_trial, members_within, sees, shift_test

ALWAYS = np.array([[0, 2e9]])


def family(times, episodes=None, known=ALWAYS):
    return members_within(times, number_bursts(times, np.arange(len(times)) if episodes is None else episodes), known)


def channel(times):
    return Triggers(np.sort(times), np.full(len(times), 6.0))


def p_value(members, triggers):
    best = best_trial(members, triggers, 1.0)
    return best[1] if best else 1.0


def test_lone_glitches_follow_the_binomial_law():
    times = START + 100.0 * np.arange(50)
    triggers = channel(times + np.where(np.arange(50) < 12, 0.1, 9))
    expected = stats.binom.sf(11, 50, 0.5 / (2 * coincidence.SURROUNDINGS))
    assert shift_test(family(times), triggers, Trial(0, 0, 0.5)) == pytest.approx(expected, rel=1e-4)


def test_bursts_follow_the_law_of_random_shifts():
    rng = np.random.default_rng(0)
    starts = START + 200.0 * np.arange(30)
    times = (starts[:, None] + [0, 2, 4]).ravel()
    others = (starts + rng.uniform(-20, 20, 30))[:, None] + [0, 0.3, 2, 4]
    members = family(times)
    triggers = channel(np.r_[others.ravel(), times[:4]])
    trial = Trial(0, 0, 1.0)
    shifts = rng.uniform(-coincidence.SURROUNDINGS, coincidence.SURROUNDINGS, (20_000, 30)).repeat(3, axis=1)
    counts = sees(times + shifts, triggers, trial).sum(axis=1)
    expected = (counts >= sees(times, triggers, trial).sum()).mean()
    assert shift_test(members, triggers, trial) == pytest.approx(expected, abs=0.015)
    assert coincidence.chance_share(members, triggers, trial) == pytest.approx(counts.mean() / 90, rel=0.05)


def test_the_quick_scores_are_those_of_plain_counting():
    rng = np.random.default_rng(1)
    times = steady(rng, 150)
    others = np.sort(np.r_[steady(rng, 3000), times[::2] + rng.normal(0.7, 0.1, 75), times[::2] + 0.75])
    members = family(times)
    triggers = Triggers(others, rng.uniform(5, 25, len(others)))
    weights = coincidence._LOG_WEIGHTS
    scores, chosen = coincidence._quick_scores(times, members.earliest, members.latest, others, triggers.snr, weights)
    for scale, (threshold, position) in enumerate(chosen):
        width = coincidence.WIDTHS[scale]
        trial = Trial(coincidence.THRESHOLDS[threshold], (position + 1) * width / 2 - coincidence.REACH, width)
        near = sees(times, triggers, Trial(trial.threshold, 0, 2 * coincidence.SURROUNDINGS)).sum()
        seen = sees(times, triggers, trial).sum()
        mean = 150 * coincidence.chance_share(members, triggers, trial)
        exponent = near * stats.entropy([seen, near - seen], [mean, near - mean])
        assert scores[scale] == pytest.approx(exponent + weights[scale, position])


def test_the_trials_share_one_false_alarm():
    shares = [
        np.exp(row[:count]).sum() for row, count in zip(coincidence._LOG_WEIGHTS, coincidence._POSITIONS, strict=True)
    ]
    assert sum(shares) * len(coincidence.THRESHOLDS) == pytest.approx(1)


def test_one_train_is_one_piece_of_evidence():
    train = START + 15.0 * np.arange(40)
    assert p_value(family(train), channel(train)) < 1e-20
    assert p_value(family(train, np.zeros(40)), channel(train)) > 0.01


def trains(rng):
    """In the same restless minutes, and with the same period."""
    starts = START + 1000 * rng.integers(0, 20, 60) + rng.uniform(0, 300, 60)
    return np.sort((starts[:, None] + 2.5 * np.arange(8)).ravel())


def on_a_grid(rng):
    return np.round(steady(rng, 3000) * 4) / 4


def in_tenths(rng):
    return steady(rng, 4000).round(1)


def in_storms(rng):
    return np.sort(START + 5000 * rng.integers(0, 4, 400) + rng.normal(0, 200, 400))


@pytest.mark.parametrize("source", [trains, on_a_grid, in_tenths, in_storms])
def test_unrelated_times_with_the_same_habits_are_not_significant(source):
    rng = np.random.default_rng(2)
    p_values = np.array([p_value(family(source(rng)), channel(source(rng))) for _ in range(12)])
    assert p_values.min() > 1e-5
    assert (p_values < 0.05).sum() <= 4


def test_the_edges_of_the_data_are_no_evidence():
    rng = np.random.default_rng(3)
    starts = START + 100.0 * np.arange(200)
    known = np.c_[starts, starts + 6]
    members = family(starts + rng.uniform(0, 6, 200), known=known)
    assert p_value(members, channel(starts + rng.uniform(0, 6, 200))) > 1e-4


def test_bursts_are_cut_by_gaps_and_minutes_but_never_within_an_episode():
    times = np.r_[0, 5, 100, np.arange(200, 330, 5), 1000, 1500, 2000]
    episodes = np.r_[np.arange(len(times) - 3), -1, -2, -1]
    assert np.bincount(number_bursts(times, episodes)).tolist() == [2, 1, 12, 12, 2, 3]


def test_only_improbable_silences_are_missing_time():
    times = steady(np.random.default_rng(4), 2000)
    assert len(active_segments(times)) == len(active_segments(times[::100])) == 1
    segments = active_segments(times[np.abs(times - START - SECONDS / 2) > 3000]) - START
    assert segments.ravel() == pytest.approx([0, 7000, 13_000, SECONDS], abs=250)
