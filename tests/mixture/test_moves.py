"""Each move leaves the enumerated posterior as it is, and the whole chain reaches it."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
from mixture_reference import (
    CHANCES,
    LIKELIHOODS,
    RAISED,
    canonical,
    encoded_with_neighbours,
    exact_posterior,
    goodness_of_fit,
    log_marginal,
    log_slab,
    restaurant_probability,
    tiny_data,
)
from scipy.special import factorial

from glitchclust.config.sections import ModelConfig
from glitchclust.mixture.gibbs import reseat, serve
from glitchclust.mixture.likelihoods import KnownVariance
from glitchclust.mixture.points import Points
from glitchclust.mixture.split_merge import split_merge
from glitchclust.mixture.state import State, start, sweeps
from glitchclust.mixture.tables import lay_tables
from glitchclust.partitions import MixtureOfFiniteMixtures, PitmanYor

MOVES = {
    "reseat": reseat,
    "serve": serve,
    # An effort of 2.5 skips some proposals of 3 and 4 points.
    "split_merge": lambda *arguments: split_merge(*arguments, 20, 2.5),
}
CASES = [(move, atoms) for move in MOVES for atoms in (0, 2) if atoms or move != "serve"]
MASSES = {0: np.ones(1), 2: np.array([0.5, 0.15, 0.35])}
PRIOR = PitmanYor(concentration=0.7, discount=0.4)


def after_move(move, name, atoms, prior=PRIOR, spoil=lambda encoded, rules: (encoded, rules), neighbours=3, **given):
    """Move exact posterior draws. Returns the p-value of the results, and the share that changed."""
    data = replace(tiny_data(atoms), **given)
    likelihood, masses = (LIKELIHOODS | {"raised": RAISED})[name], MASSES[atoms]
    law = exact_posterior(
        data, likelihood, lambda seats: np.exp(prior.log_eppf(np.bincount(seats))), lambda d: masses[list(d)].prod()
    )
    states, rng = list(law), np.random.default_rng(1)
    rules = State(np.zeros(4, int), np.zeros(1, int), prior, masses, 0).rules(4)
    encoded, rules = spoil(encoded_with_neighbours(data, likelihood, neighbours), rules)
    counts, changed = Counter(), 0
    for index in rng.choice(len(states), 12_000, p=list(law.values())):
        tables = lay_tables(encoded, *map(np.array, states[index]))
        MOVES[move](encoded, tables, rules, rng)
        result = canonical(tables.seats, tables.heads["dish"])
        counts[result] += 1
        changed += result != states[index]
    return goodness_of_fit(counts, law), changed / counts.total()


@pytest.mark.parametrize("name", LIKELIHOODS)
@pytest.mark.parametrize(("move", "atoms"), CASES)
def test_each_move_keeps_the_posterior(move, atoms, name):
    p_value, changed = after_move(move, name, atoms)
    assert p_value > 1e-3
    assert changed > 0.4


@pytest.mark.parametrize("move", ["reseat", "split_merge"])
def test_moves_keep_the_posterior_when_the_prior_on_the_mean_is_raised(move):
    assert after_move(move, "raised", 2)[0] > 1e-3


@pytest.mark.parametrize("move", MOVES)
def test_moves_keep_the_posterior_when_a_table_is_of_one_class(move):
    def without_classes(_, rules):
        return encoded_with_neighbours(tiny_data(2), LIKELIHOODS["families"], 3), rules

    assert after_move(move, "families", 2, chances=CHANCES)[0] > 1e-3
    assert after_move(move, "families", 2, spoil=without_classes, chances=CHANCES)[0] < 1e-5


@pytest.mark.parametrize(("neighbours", "atoms"), [(0, 2), (1, 0), (1, 2)])
def test_choosing_among_the_tables_of_a_few_neighbours_keeps_the_posterior(neighbours, atoms):
    p_value, changed = after_move("reseat", "families", atoms, neighbours=neighbours)
    assert p_value > 1e-3
    assert changed > (0.2 if neighbours else 0.05)


@pytest.mark.parametrize("move", ["reseat", "split_merge"])
def test_moves_keep_the_posterior_of_a_mixture_of_finite_mixtures(move):
    assert after_move(move, "families", 2, MixtureOfFiniteMixtures())[0] > 1e-3


@pytest.mark.parametrize(
    ("move", "spoil"),
    [
        ("reseat", lambda encoded, rules: (encoded, rules._replace(discount=0.2))),
        ("split_merge", lambda encoded, rules: (encoded, rules._replace(log_opening=np.roll(rules.log_opening, 1)))),
        ("serve", lambda encoded, rules: (encoded, rules._replace(log_masses=0.7 * rules.log_masses))),
        (
            "reseat",
            lambda encoded, rules: (
                encoded_with_neighbours(replace(tiny_data(2), weights=np.ones(4)), LIKELIHOODS["families"]),
                rules,
            ),
        ),
        ("reseat", lambda encoded, rules: (encoded._replace(neighbours=np.arange(4)[:, None]), rules)),
    ],
    ids=["wrong discount", "tables miscounted", "tempered masses", "weights ignored", "its own neighbour"],
)
def test_a_wrong_move_is_caught(move, spoil):
    assert after_move(move, "families", 2, spoil=spoil)[0] < 1e-5


@cache
def seat_probability(seats):
    """Averaged over the exponential concentration and the uniform discount."""
    concentration, across = np.polynomial.laguerre.laggauss(100)
    discount, down = np.polynomial.legendre.leggauss(8)
    return across @ restaurant_probability(seats, 10 * concentration[:, None], (discount + 1) / 2) @ down / 2


def dish_probability(dishes):
    """Averaged over uniform masses of three dishes, or of one, up to a constant."""
    return factorial(np.bincount(dishes)).prod() / factorial(len(dishes) + 2)


@pytest.mark.parametrize(("name", "atoms"), [("families", 2), ("templates", 0)])
def test_a_chain_reaches_the_posterior_with_inferred_hyperparameters(name, atoms):
    data, model, rng = tiny_data(atoms), ModelConfig(), np.random.default_rng(0)
    law = exact_posterior(data, LIKELIHOODS[name], seat_probability, dish_probability if atoms else lambda _: 1)
    encoded, counts = encoded_with_neighbours(data, LIKELIHOODS[name]), Counter()
    for state in islice(sweeps(start(encoded, model, rng), encoded, model), 100, 7100, 7):
        counts[canonical(state.seats, state.dishes)] += 1
    assert goodness_of_fit(counts, law) > 1e-3


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_running_evidence_equals_the_marginal_likelihood_after_many_moves(name):
    rng = np.random.default_rng(2)
    data = Points(rng.normal(size=(60, 2)) * 2, np.exp(rng.normal(0, 2, 60)), rng.normal(-5, 1, (60, 2)))
    data = replace(data, chances=rng.dirichlet(np.ones(3), 60))
    encoded = encoded_with_neighbours(data, LIKELIHOODS[name])
    state = start(encoded, ModelConfig(), rng)
    tables = lay_tables(encoded, state.seats, state.dishes)
    for move in list(MOVES.values()) * 30:
        move(encoded, tables, state.rules(60), rng)
    for t in np.unique(tables.seats):
        members, head = tables.seats == t, tables.heads[t]
        slab = log_slab(LIKELIHOODS[name], data, members)
        assert head["members"] == members.sum()
        assert head["slab_evidence"] == pytest.approx(slab)
        assert head["evidence"] == pytest.approx([slab, *data.atom_log_density[members].sum(axis=0)][head["dish"]])


def test_evidence_survives_a_volume_that_overflows():
    likelihood = KnownVariance(np.zeros(64), np.full(64, 1e4))
    data = Points(np.random.default_rng(0).normal(size=(2, 64)), np.array([1e3, 2.0]), np.empty((2, 0)))
    tables = lay_tables(encoded_with_neighbours(data, likelihood), np.zeros(2, int), np.zeros(1, int))
    assert tables.heads["evidence"][0] == pytest.approx(log_marginal(likelihood, data.coordinates, data.weights))
