"""Alternating a sweep with fresh data must keep the joint law of parameters and data (Geweke 2004)."""

from functools import cache

import numpy as np
import pytest
from mixture_reference import ATOM_MEANS, LIKELIHOODS, WEIGHTS, encoded_with_neighbours, with_atoms

from glitchclust.config.sections import ModelConfig
from glitchclust.mixture.likelihoods import KnownVariance
from glitchclust.mixture.state import State, sweep
from glitchclust.partitions import PitmanYor

CHAINS, STEPS = 150, 8


def draw_state(atoms, rng):
    concentration, discount = rng.exponential(10), rng.uniform()
    seats = [0]
    for _ in WEIGHTS[1:]:
        weights = np.append(np.bincount(seats) - discount, concentration + discount * (max(seats) + 1))
        seats.append(rng.choice(len(weights), p=weights / weights.sum()))
    masses = np.ones(1)
    if atoms:
        slab, noise, catalog = rng.dirichlet(np.ones(3))
        masses = np.array([slab, noise, *catalog * rng.dirichlet(np.ones(atoms - 1))])
    dishes = rng.choice(1 + atoms, max(seats) + 1, p=masses)
    return State(np.array(seats), dishes, PitmanYor(concentration, discount), masses, rng.integers(2**63))


def draw_component(likelihood, rng):
    """A mean and a square root of the covariance."""
    if isinstance(likelihood, KnownVariance):
        return rng.normal(likelihood.mean, np.sqrt(likelihood.prior_variance)), np.eye(2)
    bartlett = np.diag(np.sqrt(rng.chisquare(likelihood.dof - np.arange(2)))) + np.tril(rng.normal(size=(2, 2)), -1)
    root = np.linalg.cholesky(likelihood.scale) @ np.linalg.inv(bartlett).T
    return likelihood.mean + root @ rng.normal(size=2) / np.sqrt(likelihood.mean_strength), root


def draw_points(state, likelihood, rng):
    laws = [(ATOM_MEANS[dish - 1], np.eye(2)) if dish else draw_component(likelihood, rng) for dish in state.dishes]
    noise = rng.normal(size=(len(WEIGHTS), 2)) / np.sqrt(WEIGHTS)[:, None]
    return np.array([laws[t][0] + laws[t][1] @ z for t, z in zip(state.seats, noise, strict=True)])


def statistics(state, points):
    together, gap = state.seats[2] == state.seats[3], np.log(np.linalg.norm(points[2] - points[3]))
    in_slab = state.labels[0] >= 0
    prior = [np.log(state.prior.concentration), state.prior.discount, state.masses[0], state.masses[-1]]
    return [*prior, len(state.dishes), together, gap, together * gap, in_slab, in_slab * state.masses[0]]


@cache
def joint_draws(name, atoms):
    rng = np.random.default_rng(0)
    states = [draw_state(atoms, rng) for _ in range(2000)]
    return np.array([statistics(state, draw_points(state, LIKELIHOODS[name], rng)) for state in states])


def largest_z_score(name, atoms, move):
    """Chains start from the joint law, so their means are independent and unbiased however slowly they mix."""
    rng, means = np.random.default_rng(1), []
    for _ in range(CHAINS):
        state, rows = draw_state(atoms, rng), []
        for _ in range(STEPS):
            points = draw_points(state, LIKELIHOODS[name], rng)
            state = move(state, encoded_with_neighbours(with_atoms(points, atoms), LIKELIHOODS[name]), ModelConfig())
            rows.append(statistics(state, points))
        means.append(np.mean(rows, axis=0))
    direct = joint_draws(name, atoms)
    error = np.sqrt(np.var(means, axis=0) / CHAINS + direct.var(axis=0) / len(direct) + 1e-20)
    return np.abs((np.mean(means, axis=0) - direct.mean(axis=0)) / error).max()


@pytest.mark.parametrize("name", LIKELIHOODS)
@pytest.mark.parametrize("atoms", [0, 3])
def test_sweeps_keep_the_joint_law(name, atoms):
    assert largest_z_score(name, atoms, sweep) < 3.5


def test_a_sweep_with_a_wrong_normalising_constant_is_caught():
    def wrong(state, encoded, model):
        return sweep(state, encoded._replace(constants=encoded.constants + np.log(2)), model)

    assert largest_z_score("families", 3, wrong) > 5
