import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from partition_enumeration import PRIORS, seating_weights, sizes_of, table_law
from scipy.special import binom, logsumexp, poch

from glitchclust import partitions as laws
from glitchclust.base.errors import GlitchclustError
from glitchclust.partitions import MixtureOfFiniteMixtures, PitmanYor
from glitchclust.partitions.priors import log_rising

each_prior = pytest.mark.parametrize("prior", PRIORS, ids=str)


def exactly(value):
    return pytest.approx(value, rel=1e-9, abs=1e-15)


@each_prior
def test_eppf_and_seating_match_enumeration(prior):
    for n in range(1, 8):
        chances = [math.exp(prior.log_eppf(sizes_of(labels))) for labels in table_law(prior, n)]
        assert chances == exactly(list(table_law(prior, n).values()))
        assert sum(chances) == exactly(1)
        for sizes in {tuple(sizes_of(labels)) for labels, chance in table_law(prior, n).items() if chance}:
            weights = np.array(seating_weights(prior, sizes))
            assert prior.seating_probabilities(sizes) == exactly(weights / weights.sum())


@each_prior
def test_an_empty_restaurant(prior):
    assert prior.log_eppf([]) == 0
    assert prior.seating_probabilities([]).tolist() == [1]
    assert laws.log_cluster_count_pmf(prior, 0).tolist() == [0]
    assert laws.cluster_count_moments(prior, 0) == (0, 0)


@each_prior
def test_multiplicities_and_cluster_counts_match_enumeration(prior):
    for n in range(1, 8):
        by_multiplicities, by_count = defaultdict(float), np.zeros(n + 1)
        for labels, chance in table_law(prior, n).items():
            by_multiplicities[tuple(np.bincount(sizes_of(labels))[1:])] += chance
            by_count[max(labels) + 1] += chance
        assert {key: math.exp(prior.log_multiplicities(key)) for key in by_multiplicities} == exactly(by_multiplicities)
        assert np.exp(laws.log_cluster_count_pmf(prior, n)) == exactly(by_count)
        assert np.exp(laws.log_cluster_count_pmf(prior, n, most=3)) == exactly(by_count[:4])
        mean = by_count @ np.arange(n + 1)
        assert laws.cluster_count_moments(prior, n) == exactly((mean, by_count @ (np.arange(n + 1) - mean) ** 2))


def test_the_ewens_pitman_formula_as_mano_prints_it():
    theta, alpha, n, k = 2, 0.3, 10, 4
    blocks = binom(alpha, 1) * binom(alpha, 2) ** 2 / 2 * binom(alpha, 5)
    printed = poch(theta / alpha, k) / poch(theta, n) * (-1) ** (n - k) * math.factorial(n) * blocks
    assert math.exp(PitmanYor(theta, alpha).log_multiplicities([1, 2, 0, 0, 1])) == exactly(printed)


def test_the_mixture_of_finite_mixtures_is_that_mixture():
    tail, sizes, components = 0.4, [5, 2, 1], np.arange(3, 100_000)
    log_prior = np.log(tail) + log_rising(1 - tail, components - 1) - log_rising(1, components)
    log_finite = log_rising(components - 2, 3) - log_rising(components, 8) + np.log(120 * 2)
    assert log_finite[2] == exactly(PitmanYor(5, -1).log_eppf(sizes))
    assert MixtureOfFiniteMixtures(tail).log_eppf(sizes) == exactly(logsumexp(log_prior + log_finite))


@given(
    prior=st.builds(PitmanYor, st.floats(1e-6, 1e12), st.floats(0, 0.999))
    | st.builds(MixtureOfFiniteMixtures, st.floats(0.01, 0.99)),
    n=st.integers(1, 100_000),
    share=st.floats(0, 1),
)
def test_weights_obey_their_recurrence_at_any_size(prior, n, share):
    k = max(round(share * n), 1)
    stay, found = np.exp(prior.log_v(n + 1, np.array([k, k + 1])) - prior.log_v(n, k))
    assert (n - k * prior.discount) * stay + found == pytest.approx(1, rel=1e-7)
    assert prior.new_cluster_probability(n, k) == pytest.approx(found, rel=1e-7)


@pytest.mark.parametrize("x", [0.3, 9_999.0, 10_001.0, 1e15])
def test_rising_factorials_keep_their_digits(x):
    assert log_rising(x, 3) == pytest.approx(math.log(x * (x + 1) * (x + 2)), abs=1e-10)


def test_a_tiny_discount_is_the_dirichlet_process():
    sizes = [60_000, 39_000, 990, 9, 1]
    assert PitmanYor(3, 1e-15).log_eppf(sizes) == pytest.approx(PitmanYor(3, 0).log_eppf(sizes), abs=1e-8)


@pytest.mark.parametrize("discount", [Fraction(0), Fraction(9, 10), Fraction(-1), Fraction(-50)])
def test_stirling_numbers_match_rational_arithmetic(discount):
    row = [Fraction(1)]
    for n in range(120):
        row = [
            left + (n - k * discount) * same for k, (left, same) in enumerate(zip([0, *row], [*row, 0], strict=True))
        ]
    expected = [math.log(value.numerator) - math.log(value.denominator) for value in row[1:]]
    assert laws.log_stirling(120, float(discount))[1:] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("prior", "n", "most"),
    [(PitmanYor(2, 0.2), 100_000, 600), (PitmanYor(5, 0.8), 3000, None), (MixtureOfFiniteMixtures(), 100_000, None)],
)
def test_the_law_of_the_cluster_count_holds_for_many_items(prior, n, most):
    pmf = np.exp(laws.log_cluster_count_pmf(prior, n, most))
    counts = np.arange(len(pmf))
    mean, variance = laws.cluster_count_moments(prior, n)
    assert (pmf.sum(), pmf @ counts, pmf @ (counts - mean) ** 2) == pytest.approx((1, mean, variance), rel=1e-7)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: PitmanYor(1, 1), "discount below 1"),
        (lambda: PitmanYor(0, 0), "concentration above"),
        (lambda: PitmanYor(math.nan, 0), "concentration above"),
        (lambda: PitmanYor(1, -0.4), "multiple"),
        (lambda: MixtureOfFiniteMixtures(1), "between 0 and 1"),
        (lambda: PitmanYor().log_eppf([2, 0]), "at least 1"),
        (lambda: PitmanYor().log_eppf([1.5]), "whole numbers"),
        (lambda: PitmanYor(2, -1).seating_probabilities([1, 1, 1]), "cannot give 3 clusters"),
        (lambda: laws.log_stirling(100_000, 0.5), "at most 25,000 clusters"),
        (lambda: laws.log_stirling(10**6, 0.5, 3), "200,000"),
        (lambda: laws.log_stirling(5, 1.0), "below 1"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(GlitchclustError, match=cause):
        call()
