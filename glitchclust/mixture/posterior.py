"""What sampling returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Convergence:
    """What the chains did."""

    traces: dict[str, np.ndarray]  # name -> (chains, sweeps), burn-in included
    burn_in: int
    rhat: dict[str, float]
    ess: dict[str, float]
    agreement: float  # lowest adjusted Rand index between two chains' summaries
    converged: bool
    outcome: str  # the above, in plain words


@dataclass(frozen=True)
class Posterior:
    """Draws from after the burn-in. Components are labelled from 0, and atom j is -1 - j."""

    labels: np.ndarray  # (chains, draws, n)
    summaries: np.ndarray  # (chains, draws, n) what `summarise` made of them
    convergence: Convergence
