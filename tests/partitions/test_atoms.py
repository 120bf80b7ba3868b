import math
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from partition_enumeration import PRIORS, canonical, dish_law, menu_law, sizes_of, table_law, tie_law

from glitchclust import partitions as laws
from glitchclust.base.errors import GlitchclustError
from glitchclust.partitions import PitmanYor

ATOMS = [(), (0.3,), (1.0,), (0.25, 0.0, 0.4), (0.5, 0.3, 0.2)]


class Blend:
    """An even mixture of two laws with different discounts, which is not of Gibbs type."""

    def log_eppf(self, sizes):
        return np.logaddexp(PRIORS[0].log_eppf(sizes), PRIORS[2].log_eppf(sizes)) - math.log(2)


def assert_is_the_law(log_eppf, law):
    chance = cache(lambda sizes: math.exp(log_eppf(sizes)))
    computed = {labels: chance(tuple(sizes_of(labels))) for labels in law}
    assert computed == pytest.approx(law, rel=1e-9, abs=1e-15)
    assert sum(computed.values()) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("atoms", ATOMS)
@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_the_merged_eppf_matches_enumeration(prior, atoms):
    for n in range(1, 8):
        assert_is_the_law(lambda sizes: laws.merged_log_eppf(prior, sizes, atoms), dish_law(table_law(prior, n), atoms))


@pytest.mark.parametrize("atoms", ATOMS)
def test_ties_and_a_law_that_is_not_gibbs_match_enumeration(atoms):
    for n in range(1, 8):
        first, second = table_law(PRIORS[0], n), table_law(PRIORS[2], n)
        tables = {labels: (first[labels] + second[labels]) / 2 for labels in first}
        assert_is_the_law(lambda sizes: laws.merged_log_eppf(Blend(), sizes, atoms), dish_law(tables, atoms))
        ties = {labels: tie_law(n, atoms).get(labels, 0) for labels in tables}
        assert_is_the_law(lambda sizes: laws.log_tie_probability(sizes, atoms), ties)


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_the_spike_and_slab_predictive_matches_enumeration(prior):
    for n in range(1, 8):
        futures = defaultdict(lambda: defaultdict(float))  # n - 1 dishes, the spike as 0 -> the next -> chance
        for labels, chance in table_law(prior, n).items():
            for menu, served in menu_law(max(labels) + 1, (0.3,)).items():
                *past, last = canonical([0, *(menu[table] for table in labels)])[1:]
                futures[tuple(past)][last] += chance * served
        for past, following in futures.items():
            if total := sum(following.values()):
                spike, *sizes = np.bincount(past, minlength=1) if past else [0]
                expected = [following[dish] / total for dish in [*range(1, len(sizes) + 2), 0]]
                predictive = laws.spike_and_slab_predictive(prior, sizes, spike, 0.3)
                assert predictive == pytest.approx(expected, rel=1e-9, abs=1e-15)


def test_proposition_5_needs_the_spikes_items_to_keep_to_new_tables():
    prior, mass = PitmanYor(1, 0), 0.5

    def equation_8(pair_opens, single_opens):
        """For sizes (2, 1), given q(r | the other cluster) for r = 1, 2, ..."""
        spike_pair = sum(mass**r * chance for r, chance in enumerate(pair_opens, 1))
        return (1 - mass) ** 2 / 6 + (1 - mass) * (spike_pair + mass * single_opens / 2)

    exact = dish_law(table_law(prior, 3), (mass,))[0, 0, 1]
    assert math.exp(laws.spike_and_slab_log_eppf(prior, [2, 1], mass)) == pytest.approx(exact)
    assert exact == pytest.approx(equation_8([1 / 6, 1 / 6], 1 / 3)) == pytest.approx(7 / 48)
    assert equation_8([1 / 2, 1 / 6], 1 / 3) == pytest.approx(11 / 48)  # as worded: any way to k - 1 + r tables


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_joint_probabilities_match_enumeration(prior):
    masses, rng = (0.5, 0.3, 0.2), np.random.default_rng(0)
    for n in range(1, 8):
        events = rng.random((n, 3)) < 0.7
        expected = sum(
            chance * math.prod(events[np.equal(labels, table)].all(axis=0) @ masses for table in set(labels))
            for labels, chance in table_law(prior, n).items()
        )
        assert math.exp(laws.log_joint_probability(prior, events, masses)) == pytest.approx(expected, rel=1e-9)
    assert laws.log_joint_probability(prior, np.ones((7, 3)), masses) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("prior", "sizes", "atoms"),
    [
        (PitmanYor(3, 0), [70_000, 29_000, 990, 9, 1], [0.1] * 6),
        (PitmanYor(3, 0.4), [2000, 500, 30, 1], [0.2]),
        (PitmanYor(3, 0.4), [200, 50, 3], [0.3, 0.1, 0.1, 0.05]),
    ],
)
def test_large_merged_partitions_obey_the_addition_rule(prior, sizes, atoms):
    base = laws.merged_log_eppf(prior, sizes, atoms)
    grown = [*(sizes + np.eye(len(sizes), dtype=int)), [*sizes, 1]]
    assert sum(math.exp(laws.merged_log_eppf(prior, more, atoms) - base) for more in grown) == pytest.approx(1, 1e-8)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: laws.merged_log_eppf(PitmanYor(), [2], [0.6, 0.6]), "at most 1"),
        (lambda: laws.merged_log_eppf(PitmanYor(), [2], [-0.1]), "not negative"),
        (lambda: laws.merged_log_eppf(PitmanYor(), [2], [math.nan]), "not negative"),
        (lambda: laws.merged_log_eppf(PitmanYor(), [2] * 2000, [1e-4] * 2000), "limit"),
        (lambda: laws.merged_log_eppf(PitmanYor(1, 0.5), [40_000] * 3, [0.1, 0.1]), "limit"),
        (lambda: laws.merged_log_eppf(Blend(), [21], [0.1]), "from 0 to 20"),
        (lambda: laws.spike_and_slab_predictive(PitmanYor(), [2], 1, 0.0), "cannot give"),
        (lambda: laws.log_joint_probability(PitmanYor(), np.ones((13, 1)), [1]), "from 1 to 12"),
        (lambda: laws.log_joint_probability(PitmanYor(), np.ones((3, 2)), [1]), "a column for each mass"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(GlitchclustError, match=cause):
        call()
