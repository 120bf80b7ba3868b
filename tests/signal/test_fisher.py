from fractions import Fraction
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

from glitchclust.signal.fisher import fisher_test
from glitchclust.signal.periodogram import periodogram, spectrogram


def exact_p(power):
    g, n = Fraction(int(max(power)), int(sum(power))), len(power)
    return float(sum((-1) ** (k - 1) * comb(n, k) * (1 - k * g) ** (n - 1) for k in range(1, int(1 / g) + 1)))


def test_periodogram_is_schusters_sum():
    x = np.random.default_rng(0).standard_normal(31)
    sums = np.exp(-2j * np.pi * np.outer(np.arange(16), np.arange(31)) / 31) @ x
    np.testing.assert_allclose(periodogram(x), np.abs(sums) ** 2 / 31)


def test_spectrogram_averages_to_welchs_estimate():
    x = np.random.default_rng(0).standard_normal(1000)
    welch = signal.welch(x, fs=2, nperseg=100, detrend=False)[1]
    np.testing.assert_allclose(spectrogram(x, 100, 50).mean(axis=0)[1:-1], welch[1:-1])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 1000), min_size=2, max_size=150))
def test_p_is_the_sum_in_exact_arithmetic(power):
    p, peak = fisher_test(np.array([power], float))
    assert p[0] == pytest.approx(exact_p(power), rel=1e-6)
    assert power[peak[0]] == max(power)


@pytest.mark.parametrize("peak", [2, 4, 5, 8, 200])
def test_p_is_exact_where_the_sum_cancels(peak):
    power = [1] * 999 + [peak]
    assert fisher_test(np.array([power], np.float32))[0][0] == pytest.approx(exact_p(power), rel=1e-6)


@pytest.mark.parametrize(("rows", "bins"), [(3000, 5), (1000, 4000), (30, 300_000)])
def test_p_is_uniform_for_white_noise(rows, bins):
    p, _ = fisher_test(np.random.default_rng(1).standard_exponential((rows, bins), np.float32))
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_degenerate_rows():
    assert fisher_test(np.array([[0.0, 0, 0], [1, 1, 1], [0, 5, 0]]))[0] == pytest.approx([1, 1, 0])
    assert fisher_test(np.array([[3.0]]))[0] == [1]
