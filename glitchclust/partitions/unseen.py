"""What the small clusters say about those not yet seen. Equation numbers are those of docs/partitions.md.

Only small clusters are held to the Pitman-Yor law. Large ones are atoms with masses of their own: they say little
about the unseen, and would mislead the fit wherever the law is not quite true.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import exprel, log_expit, log_softmax, softmax

from glitchclust.partitions.growth import log_size_weight

SMALL = 10  # members

_BOUNDS = np.array([[-12.0, 12.0], [-20.0, 20.0]])  # of log(1 - discount) and of the logit of the depth
_CELLS = 40  # along each coordinate
_ZOOMS = 8
_NEGLIGIBLE = 10  # log density below the peak


@dataclass(frozen=True)
class Unseen:
    """Posterior draws (draws,) of the parameters of (P22). `ahead` is in units of the sample so far."""

    singletons: np.ndarray  # expected clusters of one member
    discount: np.ndarray
    depth: np.ndarray  # n / (n + concentration)

    def new_clusters(self, ahead: float | np.ndarray) -> np.ndarray:
        """Expected number of clusters that first appear in the further sample (P23)."""
        log_growth = np.log1p(self.depth * ahead)
        return self.singletons / self.depth * log_growth * exprel(self.discount * log_growth)

    def new_clusters_of_size(self, size: int, ahead: float) -> np.ndarray:
        """Expected number of those that gain exactly this many members (P24)."""
        log_growth = np.log1p(self.depth * ahead)
        log_factor = log_size_weight(self.discount, size) + (self.discount - size) * log_growth
        return self.singletons * ahead * (self.depth * ahead) ** (size - 1) * np.exp(log_factor)


def draw_unseen(sizes: np.ndarray, draws: int, rng: Generator) -> Unseen:
    """Sample the posterior given the sizes of the clusters seen, by quadrature."""
    counts = np.bincount(sizes[sizes <= SMALL], minlength=SMALL + 1)[1:]
    x, y, log_density = _grid(counts)
    rows, columns = np.divmod(rng.choice(log_density.size, draws, p=softmax(log_density).ravel()), len(y))
    small_clusters = rng.gamma(counts.sum() + 0.5, size=draws)
    singleton_share = np.exp(_log_size_shares(x[rows], y[columns])[:, 0])
    return Unseen(small_clusters * singleton_share, -np.expm1(x[rows]), np.exp(log_expit(y[columns])))


def _log_size_shares(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Log chance (..., SMALL) that a small cluster has each size."""
    size = np.arange(1, SMALL + 1)
    return log_softmax(log_size_weight(-np.expm1(x)[..., None], size) + size * log_expit(y)[..., None], axis=-1)


def _grid(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both coordinates (cells,) and the log posterior (cells, cells), on a grid that has closed in on the peak."""
    box = _BOUNDS
    for _ in range(_ZOOMS):
        x, y = np.linspace(box[:, 0], box[:, 1], _CELLS, axis=1)
        log_prior = (log_expit(x) + log_expit(-x))[:, None] + (log_expit(y) + log_expit(-y)) / 2
        log_density = log_prior + _log_size_shares(x[:, None], y) @ counts
        rows, columns = np.nonzero(log_density > log_density.max() - _NEGLIGIBLE)
        extent = np.array([x[[rows.min(), rows.max()]], y[[columns.min(), columns.max()]]])
        # The margin lets the box follow a ridge that is narrower than its cells.
        box = np.clip(extent + 0.15 * np.diff(box) * [-1, 1], _BOUNDS[:, :1], _BOUNDS[:, 1:])
    return x, y, log_density
