"""What sampling returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Seating:
    """Log probabilities, before its point is seen, of where a further item goes. They sum to 1."""

    components: np.ndarray  # (K,)
    atoms: np.ndarray  # (atoms,)
    new: float


@dataclass(frozen=True)
class Posterior:
    """Thinned draws from after the burn-in. Components are labelled from 0, and atom j is -1 - j."""

    labels: np.ndarray  # (chains, draws, n)
    summaries: np.ndarray  # (chains, draws, n) what `summarise` made of them
    seatings: list[list[Seating]]  # [chain][draw]
    draw_sweeps: np.ndarray  # (draws,) the column of the traces that each draw belongs to
    traces: dict[str, np.ndarray]  # name -> (chains, sweeps), burn-in included
    burn_in: int
    rhat: dict[str, float]
    ess: dict[str, float]
    agreement: float  # lowest adjusted Rand index between two chains' point estimates of the summaries
    converged: bool
    outcome: str  # the above, in plain words
