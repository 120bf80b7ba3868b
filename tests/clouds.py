"""Gaussian clouds of points, for the tests of generic clustering."""

import numpy as np

from glitchclust.config.parsing import make_config
from glitchclust.grouping.discover import discover, no_references
from glitchclust.grouping.graph import graph_of
from glitchclust.mixture.points import Points
from glitchclust.mixture.scales import Scales


def cloud(centres, seed=0):
    """Unit noise around each of the centres (n, d)."""
    coordinates = centres + np.random.default_rng(seed).standard_normal(np.shape(centres))
    return Points(coordinates, np.ones(len(coordinates)), np.full((len(coordinates), 1), -np.inf))


def in_a_row(places, d=6, seed=0):
    return cloud(np.outer(places, np.eye(d)[0]), seed)


def pair(count, distance, seed=0):
    """The points, and the rows of each of two equal groups."""
    return in_a_row(np.arange(count) % 2 * distance, seed=seed), np.arange(0, count, 2), np.arange(1, count, 2)


def depth_of(points, first, second):
    graph = graph_of(points)
    return graph.depth(graph.group(first), graph.group(second))


def likelihood_of(points):
    """For components of about unit variance, anywhere among the points."""
    d = points.coordinates.shape[1]
    log_volume = np.log(4 * points.coordinates.std(axis=0) + 4).sum()
    return Scales(np.zeros(d), np.eye(d), np.zeros((0, d)), np.zeros(0), log_volume).likelihood


def discovered(points, references=None, **settings):
    config = make_config(**{"workers": 1, "sampler": {"chains": 2}} | settings)
    return discover(points, likelihood_of(points), references or no_references(points), config)
