"""The points to be clustered."""

from dataclasses import dataclass, field

import numpy as np

from glitchclust.base.errors import GlitchclustError

_MISFIT = 0.01  # added to each chance, since the classes are only rough models
_CLASS_POWER = 2.0  # their chances are tempered for naming, and would hardly count against so many features


@dataclass(frozen=True)
class Points:
    """Point i of component k is drawn from N(mu_k, Sigma_k / weights[i]), as in (M1)."""

    coordinates: np.ndarray  # (n, d)
    weights: np.ndarray  # (n,) known precisions
    atom_log_density: np.ndarray  # (n, atoms) log density under each atom: noise first, then the catalogue
    # (n, any) the features along which no family bends, in their units; by default the coordinates
    plain: np.ndarray = field(default_factory=lambda: np.zeros(0))
    # (n, any) the few features by which people draw classes; by default none
    seen: np.ndarray = field(default_factory=lambda: np.zeros(0))
    # (n, classes + 1) the probabilities of the standard classes and, last, of none; by default there is no class
    chances: np.ndarray = field(default_factory=lambda: np.zeros(0))
    # (n,) the variance that measuring adds, against that of a usual point; by default 1
    noise: np.ndarray = field(default_factory=lambda: np.zeros(0))
    # (n, any) the features that stay as they are when those that are seen change; by default none
    shape: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        if not len(self.coordinates) == len(self.weights) == len(self.atom_log_density):
            raise GlitchclustError("points, weights and atom densities must have one row for each point")
        if not np.isfinite(self.coordinates).all():
            raise GlitchclustError("the points to be clustered must be finite")
        if not (np.isfinite(self.weights) & (self.weights > 0)).all():
            raise GlitchclustError("the weights of the points must be positive and finite")
        if not (self.atom_log_density < np.inf).all():
            raise GlitchclustError("log densities under the atoms must be finite or -inf")
        if self.plain.ndim == 1:
            object.__setattr__(self, "plain", self.coordinates)
        if self.seen.ndim == 1:
            object.__setattr__(self, "seen", self.coordinates[:, :0])
        if self.shape.ndim == 1:
            object.__setattr__(self, "shape", self.coordinates[:, :0])
        if self.chances.ndim == 1:
            object.__setattr__(self, "chances", np.ones((len(self), 1)))
        if not len(self.noise):
            object.__setattr__(self, "noise", np.ones(len(self)))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def suits(self) -> np.ndarray:
        """(M13): how well each class suits each point (n, classes + 1), against the one that suits it best."""
        return ((self.chances + _MISFIT) / (self.chances.max(axis=1, keepdims=True) + _MISFIT)) ** _CLASS_POWER

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(*(array[rows] for array in vars(self).values()))


def concatenate_points(*parts: Points) -> Points:
    return Points(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
