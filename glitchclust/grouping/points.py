"""What the model sees of each glitch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Points:
    points: np.ndarray  # (n, d)
    weights: np.ndarray  # (n,) precision
    log_noise: np.ndarray  # (n,) log density under the noise atom

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.points[rows], self.weights[rows], self.log_noise[rows])


@dataclass(frozen=True)
class Dimmed:
    """Fainter copies of some of the loud points."""

    loud: np.ndarray  # (n,) whether each point is loud
    sources: np.ndarray  # (copies,) the point that each is a copy of
    copies: Points


def concatenate_points(first: Points, second: Points) -> Points:
    return Points(*(np.concatenate([getattr(first, name), getattr(second, name)]) for name in vars(first)))


def thin(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
