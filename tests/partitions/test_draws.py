from collections import Counter

import numpy as np
import pytest
from partition_enumeration import PRIORS, canonical, dish_law, table_law
from scipy import special, stats

from glitchclust import partitions as laws
from glitchclust.base.errors import GlitchclustError
from glitchclust.partitions import PitmanYor


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_follows(draw, law, draws=2500):
    seen = Counter(canonical(draw()) for _ in range(draws))
    possible = [labels for labels, chance in law.items() if chance]
    assert set(seen) <= set(possible)
    if len(possible) > 1:
        assert stats.chisquare([seen[key] for key in possible], [draws * law[key] for key in possible]).pvalue > 1e-3


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_the_restaurant_follows_the_law(prior, rng):
    assert_follows(lambda: laws.draw_crp(prior, 5, rng), table_law(prior, 5), draws=10_000)


@pytest.mark.parametrize("prior", [prior for prior in PRIORS if isinstance(prior, PitmanYor)], ids=str)
def test_stick_breaking_follows_the_law(prior, rng):
    assert_follows(lambda: laws.draw_labels(laws.draw_sticks(prior, 200, rng), 4, rng), table_law(prior, 4))


def test_the_gamma_process_has_its_jumps_and_gives_the_dirichlet_process(rng):
    assert_follows(lambda: laws.draw_labels(laws.draw_gamma_process(1.7, rng)[0], 4, rng), table_law(PRIORS[0], 4))
    largest, totals = zip(
        *((w[0], t) for w, t in (laws.draw_gamma_process(1.7, rng) for _ in range(2000))), strict=True
    )
    assert stats.kstest(totals, stats.gamma(1.7).cdf).pvalue > 1e-3
    assert stats.kstest(np.multiply(largest, totals), lambda x: np.exp(-1.7 * special.exp1(x))).pvalue > 1e-3
    assert laws.draw_gamma_process(1e-6, rng)[0].tolist() == [1]


def test_dishes_follow_the_merged_law(rng):
    prior, atoms = PRIORS[1], (0.3, 0.2)
    law = dish_law(table_law(prior, 4), atoms)
    assert_follows(lambda: laws.draw_dishes(laws.draw_crp(prior, 4, rng), atoms, rng), law)


def cluster_sizes(prior, n, atoms, rng, runs):
    dishes = (laws.draw_dishes(laws.draw_crp(prior, n, rng), atoms, rng) for _ in range(runs))
    return [np.unique(served, return_counts=True)[1] for served in dishes]


@pytest.mark.parametrize("atoms", [[], [0.3, 0.1]])
def test_clusters_and_clusters_of_each_size_grow_as_the_theorems_say(atoms, rng):
    prior, n = PitmanYor(8, 0.7), 10_000
    runs = cluster_sizes(prior, n, atoms, rng, 60)
    assert np.mean([len(sizes) for sizes in runs]) == pytest.approx(laws.asymptotic_clusters(prior, n, atoms), rel=0.06)
    for size in (1, 2, 5):
        expected = laws.asymptotic_clusters_of_size(prior, n, size, atoms)
        assert np.mean([np.sum(sizes == size) for sizes in runs]) == pytest.approx(expected, rel=0.08)


def test_the_dirichlet_process_grows_with_the_logarithm(rng):
    prior, atoms = PitmanYor(10, 0), [0.4]
    small, large = (cluster_sizes(prior, n, atoms, rng, 100) for n in (200, 5000))
    gained = np.mean([len(sizes) for sizes in large]) - np.mean([len(sizes) for sizes in small])
    expected = laws.asymptotic_clusters(prior, 5000, atoms) - laws.asymptotic_clusters(prior, 200, atoms)
    assert gained == pytest.approx(expected, rel=0.1)
    pairs = np.mean([np.sum(sizes == 2) for sizes in large])
    assert pairs == pytest.approx(laws.asymptotic_clusters_of_size(prior, 5000, 2, atoms), rel=0.15)


def test_a_purely_atomic_base_measure_limits_the_growth(rng):
    prior, n = PitmanYor(8, 0.7), 10_000
    assert len(cluster_sizes(prior, n, [0.1] * 10, rng, 1)[0]) == laws.asymptotic_clusters(prior, n, [0.1] * 10) == 10
    zipf = np.arange(1.0, 20_000) ** -2 / special.zeta(2)
    expected = laws.asymptotic_atoms_seen(prior, n, lambda x: np.sqrt(x / special.zeta(2)), index=0.5)
    assert np.mean([len(sizes) for sizes in cluster_sizes(prior, n, zipf, rng, 40)]) == pytest.approx(
        expected, rel=0.05
    )


def test_the_diversitys_moments_are_the_limits_of_the_exact_ones():
    prior, n = PitmanYor(0.5, 0.6), 10**6
    mean, variance = laws.cluster_count_moments(prior, n)
    scale = laws.growth_scale(prior, n)
    assert mean / scale == pytest.approx(laws.diversity_moment(prior), rel=1e-3)
    assert (variance + mean**2) / scale**2 == pytest.approx(laws.diversity_moment(prior, 2), rel=1e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda rng: laws.draw_crp(PitmanYor(), 10**9, rng), "10,000,000"),
        (lambda rng: laws.draw_gamma_process(0, rng), "above 0"),
        (lambda rng: laws.asymptotic_clusters(PitmanYor(3, -1), 100), "do not grow past 3"),
        (lambda rng: laws.asymptotic_atoms_seen(PitmanYor(), 100, abs, 1), "below 1"),
    ],
)
def test_bad_input_is_refused(call, cause, rng):
    with pytest.raises(GlitchclustError, match=cause):
        call(rng)
