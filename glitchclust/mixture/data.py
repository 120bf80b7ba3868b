"""The items to be clustered."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.errors import GlitchclustError


@dataclass(frozen=True)
class Data:
    """Item i of component k is drawn from N(mu_k, Sigma_k / weights[i]), as in (M1)."""

    points: np.ndarray  # (n, d)
    weights: np.ndarray  # (n,) known precisions
    atom_log_density: np.ndarray  # (n, atoms) log density under each atom: noise first, then the catalogue

    def __post_init__(self) -> None:
        if not len(self.points) == len(self.weights) == len(self.atom_log_density):
            raise GlitchclustError("points, weights and atom densities must have one row for each item")
        if not np.isfinite(self.points).all():
            raise GlitchclustError("the points to be clustered must be finite")
        if not (np.isfinite(self.weights) & (self.weights > 0)).all():
            raise GlitchclustError("the weights of the points must be positive and finite")
        if not (self.atom_log_density < np.inf).all():
            raise GlitchclustError("log densities under the atoms must be finite or -inf")

    @property
    def atoms(self) -> int:
        return self.atom_log_density.shape[1]
