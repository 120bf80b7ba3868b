"""Valleys within one group (G4).

A component pays for a whole covariance matrix, so the sampler lets one span like families that differ in one feature.
"""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.neighbours import nearest_others
from glitchclust.grouping.graph import graph_of
from glitchclust.mixture.points import Points

FEWEST = 20  # members of a group that can show a valley

_BINS = 96
_WIDTHS = np.array([3, 6, 12, 24])  # bins of a valley and its rims
_PRINCIPAL_AXES = 2
_REFINED_AXES = 3
_REFINEMENTS = 2
_RIDGE = 20.0  # imagined members with unit variance, which keep a small group's axis from fitting its own noise
_CHOICE = 0.5  # by which an axis that was fitted overstates its z
_Z = 4.0  # at a depth of 1
_FLATTERY = 1.3  # by which a metric that was fitted to the two sides thins the links between them
_FLATTERED = 150  # members, at which it does so twice as much
_PLUMP = 0.4  # the spacing of a cloud's points against its extent; in a thin ridge it is less
_THINNEST = 1.5  # by this factor, beyond which a ridge is flattered no more
_ROUNDNESS = 0.3  # of the mean variance, added to that metric
_SMALL = 50  # members; a larger family shows even a slight dip clearly, so the depth that it needs grows
_GROWTH = 0.15  # as this power of its size
_HINT = 0.7  # the depth below which it is not worth measuring exactly


@dataclass(frozen=True)
class Valley:
    axis: np.ndarray  # (features,)
    border: float
    depth: float

    def beyond(self, features: np.ndarray) -> np.ndarray:
        return features @ self.axis > self.border


def valley_within(features: np.ndarray, coordinates: np.ndarray) -> Valley:
    """The clearest dip along a straight axis of the `features` (n, any), as deep as the graph of `coordinates` agrees.

    A bent or ring-shaped family has dips along straight axes too, but its links cross them.
    """
    axis, border, z = _clearest_dip(features)
    valley = Valley(axis, border, z / _Z)
    beyond = valley.beyond(features)
    if beyond.all() or not beyond.any():
        return Valley(axis, border, 0.0)
    if valley.depth < _HINT:
        return Valley(axis, border, valley.depth / 2)
    means = np.array([coordinates[~beyond].mean(axis=0), coordinates[beyond].mean(axis=0)])
    residuals = coordinates - means[beyond.astype(int)]
    scatter = residuals.T @ residuals
    scatter += (_ROUNDNESS * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
    rounded = coordinates @ np.linalg.inv(np.linalg.cholesky(scatter)).T
    graph = graph_of(Points(rounded, np.ones(len(beyond)), np.zeros((len(beyond), 0))))
    # The dip has been weighed against chance already.
    far, near = (graph.group(np.flatnonzero(side)) for side in (beyond, ~beyond))
    depth = graph.sparseness(far, near, chance=0) / _flattery(coordinates)
    return Valley(axis, border, min(valley.depth, depth) / max(len(beyond) / _SMALL, 1) ** _GROWTH)


def _flattery(coordinates: np.ndarray) -> float:
    """The fitted metric most overstates a valley where few links hold a group together: if it is small, or thin."""
    spacing = nearest_others(coordinates, 3)[1].mean() + 1e-9
    thinness = np.clip(_PLUMP * np.sqrt(2 * coordinates.var(axis=0).sum()) / spacing, 1, _THINNEST)
    return float(_FLATTERY * (1 + _FLATTERED / len(coordinates)) * thinness**3)


def _clearest_dip(features: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Its axis, place and z: along a feature, a principal axis, or Fisher's axis between the sides of one of those."""
    centre = features.mean(axis=0)
    centred = features - centre
    scatter = centred.T @ centred
    axes = np.column_stack([np.eye(len(centre)), np.linalg.eigh(scatter)[1][:, -_PRINCIPAL_AXES:]])
    z, places = dips(centred @ axes)
    best = z.max(), axes[:, z.argmax()], places[z.argmax()]
    leading = np.argsort(-z)[:_REFINED_AXES]
    axes, places = axes[:, leading], places[leading]
    for _ in range(_REFINEMENTS):
        axes = np.linalg.solve(scatter + _RIDGE * np.eye(len(centre)), centred.T @ (centred @ axes > places))
        z, places = dips(centred @ axes)
        if z.max() - _CHOICE > best[0]:
            best = z.max() - _CHOICE, axes[:, z.argmax()], places[z.argmax()]
    return best[1], float(best[2] + centre @ best[1]), float(best[0])


def dips(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For values (n, lines), the z (lines,) of the deepest dip in the counts below both its rims, and its place."""
    count, number = lines.shape
    ordered = np.sort(lines, axis=0)
    low = ordered[count // 100]
    step = (ordered[-1 - count // 100] - low) / (_BINS - 1e-6) + 1e-12
    margin = _WIDTHS.max()
    size = _BINS + 2 * margin
    bins = np.floor((lines - low) / step).astype(int)
    inside = (bins >= 0) & (bins < _BINS)
    counts = np.bincount((bins + margin + size * np.arange(number))[inside], minlength=size * number)
    below = counts.reshape(number, size).cumsum(axis=1)
    middles = np.arange(_BINS) + margin - 1
    # The root of a Poisson count has a standard deviation of a half.
    roots = np.sqrt(below[:, middles + (_WIDTHS[:, None] + 1) // 2] - below[:, middles - _WIDTHS[:, None] // 2] + 3 / 8)
    rims = np.minimum(np.maximum.accumulate(roots, axis=2), np.maximum.accumulate(roots[..., ::-1], axis=2)[..., ::-1])
    z = np.sqrt(2) * (rims - roots).reshape(number, -1)
    return z.max(axis=1), low + step * (z.argmax(axis=1) % _BINS + 0.5)
