"""Tiny mixtures worked out from the definitions, for the sampler's tests."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import special, stats

from glitchclust.base.neighbours import nearest_others
from glitchclust.mixture.likelihoods import KnownVariance, NormalInverseWishart
from glitchclust.mixture.points import Points
from glitchclust.mixture.tables import encode

LIKELIHOODS = {
    "families": NormalInverseWishart(np.array([0.3, -0.2]), 0.4, 4.5, np.array([[2.0, 0.6], [0.6, 1.4]])),
    "templates": KnownVariance(np.array([0.3, -0.2]), np.array([3.0, 0.7])),
}
RAISED = replace(LIKELIHOODS["families"], log_gain=0.8)
ATOM_MEANS = np.array([[0.0, 0.0], [1.5, 0.5], [-1.0, 1.0]])
CHANCES = np.array([[0.9, 0.1, 0.0], [0.5, 0.3, 0.2], [0.2, 0.6, 0.2], [0.3, 0.3, 0.4]])
WEIGHTS = np.array([0.4, 1.0, 3.0, 1.7])


def with_atoms(points, atoms):
    """Data whose atoms are unit Gaussians at ATOM_MEANS."""
    distances = np.square(points[:, None] - ATOM_MEANS[:atoms]).sum(axis=2)
    return Points(points, WEIGHTS, np.log(WEIGHTS / (2 * np.pi))[:, None] - WEIGHTS[:, None] * distances / 2)


def tiny_data(atoms):
    data = with_atoms(np.array([[-1.2, 0.9], [0.1, 0.4], [1.0, 0.2], [1.6, -0.5]]), atoms)
    data.atom_log_density[0, 1:2] = -np.inf
    return data


def encoded_with_neighbours(data, likelihood, count=1):
    return encode(data, likelihood, nearest_others(data.coordinates, count)[0])


def log_marginal(likelihood, points, weights):
    """Log density of points that share one component: a matrix t, or a Gaussian along each axis."""
    centred, (n, d) = points - likelihood.mean, points.shape
    if isinstance(likelihood, KnownVariance):
        return likelihood.log_gain + sum(
            stats.multivariate_normal(cov=np.diag(1 / weights) + variance).logpdf(axis)
            for axis, variance in zip(centred.T, likelihood.prior_variance, strict=True)
        )
    between, dof = np.diag(1 / weights) + 1 / likelihood.mean_strength, likelihood.dof
    scatter = likelihood.scale + centred.T @ np.linalg.solve(between, centred)
    gammas = special.multigammaln((dof + n) / 2, d) - special.multigammaln(dof / 2, d)
    log_dets = [np.linalg.slogdet(matrix)[1] for matrix in (likelihood.scale, scatter, between)]
    return likelihood.log_gain + gammas - n * d / 2 * np.log(np.pi) + np.dot([dof, -dof - n, -d], log_dets) / 2


def log_slab(likelihood, data, rows):
    """The same, times the sum over the classes of how well each suits all these rows."""
    of_classes = special.logsumexp(np.log(data.suits[rows]).sum(axis=0))
    return log_marginal(likelihood, data.coordinates[rows], data.weights[rows]) + of_classes


def partitions(n):
    """Every partition of n points, with clusters numbered by first appearance."""
    if n == 0:
        return [()]
    return [(*head, k) for head in partitions(n - 1) for k in range(max(head, default=-1) + 2)]


def canonical(seats, dishes):
    order = list(dict.fromkeys(seats.tolist()))
    return tuple(order.index(seat) for seat in seats), tuple(dishes[order].tolist())


def restaurant_probability(seats, concentration, discount):
    """The chance that the Chinese restaurant process gives these seats."""
    chance = 1.0
    for i, seat in enumerate(seats[1:], 1):
        others = seats[:i].count(seat)
        chance *= (others - discount if others else concentration + discount * seat) / (concentration + i)
    return chance


def exact_posterior(data, likelihood, seat_probability, dish_probability):
    """The probability of every (seats, dishes), given the prior probability of each of the two."""
    posterior = {}
    for seats in partitions(len(data.coordinates)):
        tables = [np.equal(seats, t) for t in range(max(seats) + 1)]
        evidence = [[log_slab(likelihood, data, t), *data.atom_log_density[t].sum(axis=0)] for t in tables]
        for dishes in product(range(1 + data.atom_log_density.shape[1]), repeat=len(tables)):
            density = math.exp(sum(row[dish] for row, dish in zip(evidence, dishes, strict=True)))
            if density:
                posterior[seats, dishes] = density * seat_probability(seats) * dish_probability(dishes)
    total = sum(posterior.values())
    return {state: weight / total for state, weight in posterior.items()}


def goodness_of_fit(counts, law):
    """The chi-squared p-value of a Counter of independent draws, with rare outcomes pooled."""
    assert set(counts) <= set(law)
    states = sorted(law, key=law.get)
    expected = counts.total() * np.array([law[state] for state in states])
    bins = np.unique(np.maximum(np.cumsum(expected) // 20, 1), return_inverse=True)[1]
    return stats.chisquare(np.bincount(bins, [counts[state] for state in states]), np.bincount(bins, expected)).pvalue


def blobs(sizes, d, seed, separation=4.0):
    """Gaussian groups of these sizes, as points, weights and labels."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    weights = rng.uniform(0.5, 2, len(labels))
    noise = rng.normal(size=(len(labels), d)) / np.sqrt(weights)[:, None]
    return separation * rng.normal(size=(len(sizes), d))[labels] + noise, weights, labels
