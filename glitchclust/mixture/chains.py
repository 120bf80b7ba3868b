"""Run several chains until they agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from glitchclust.base.neighbours import nearest_others
from glitchclust.base.parallel import parallel_map
from glitchclust.base.rows import thin
from glitchclust.config.sections import ModelConfig, SamplerConfig
from glitchclust.mixture.diagnostics import effective_size, rhat
from glitchclust.mixture.estimate import adjusted_rand_index
from glitchclust.mixture.finite import select_by_bic
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.points import Points
from glitchclust.mixture.posterior import Convergence, Posterior
from glitchclust.mixture.state import State, start, sweeps
from glitchclust.mixture.tables import SLAB, encode
from glitchclust.partitions import PitmanYor

AGREEMENT = 0.97  # adjusted Rand index at which two chains tell the same story
_DRAWS = 11  # of each chain
_NEIGHBOURS = 10


@dataclass(frozen=True)
class _Chain:
    """A chain after some sweeps."""

    rng: np.random.Generator  # for its start
    state: State | None = None
    trace: Sequence[dict[str, float]] = ()


def sample(
    data: Points,
    likelihood: Likelihood,
    model: ModelConfig,
    config: SamplerConfig,
    seed: int,
    workers: int | None,
    summarise: Callable[[np.ndarray], np.ndarray] | None = None,
    progress: Callable[[int], object] | None = None,
) -> Posterior:
    """Sample the posterior, doubling the sweeps within `max_sweeps` while the chains disagree.

    `summarise` turns a chain's draws of labels (draws, n) into the clusters that the user sees, on whose last
    agreement is judged.
    `progress` is called with the sweeps that a chain has just made.
    """
    summary = summarise or np.asarray
    if model.prior == "bic":
        return select_by_bic(data, likelihood, seed, summary)
    encoded = encode(data, likelihood, nearest_others(data.coordinates, _NEIGHBOURS)[0])

    def extended(length: int, chain: _Chain) -> tuple[_Chain, np.ndarray]:
        first, trace = chain.state or start(encoded, model, chain.rng), list(chain.trace)
        drawn = thin(np.arange(length - 1, length // 2 - 1, -1), _DRAWS)
        draws = []
        for number, state in zip(range(len(trace), length), sweeps(first, encoded, model), strict=False):
            trace.append(_observe(state))
            if number in drawn:
                draws.append(state.labels)
        return _Chain(chain.rng, state, trace), np.array([draws, summary(np.array(draws))])

    def report(chain: _Chain) -> None:
        if progress:
            progress(length - len(chain.trace))

    chains, length = [_Chain(rng) for rng in np.random.default_rng(seed).spawn(config.chains)], config.sweeps
    while True:
        found = parallel_map(partial(extended, length), chains, workers, report)
        chains, (labels, summaries) = [chain for chain, _ in found], np.stack([draw for _, draw in found], axis=1)
        agreement = min(adjusted_rand_index(*pair) for pair in combinations(summaries[:, -1], 2))
        if agreement >= AGREEMENT or 2 * length > config.max_sweeps:
            return Posterior(labels, summaries, _convergence(chains, agreement))
        length *= 2


def _observe(state: State) -> dict[str, float]:
    log_prior = state.prior.log_eppf(state.sizes) + np.log(state.masses[state.dishes]).sum()
    values = {"log_posterior": state.log_likelihood + log_prior, "components": (state.dishes == SLAB).sum()}
    if isinstance(state.prior, PitmanYor):
        values |= {"concentration": state.prior.concentration, "discount": state.prior.discount}
    if len(state.masses) > 1:
        values["noise_mass"] = state.masses[1]
    if len(state.masses) > 2:
        values["catalog_mass"] = state.masses[2:].sum()
    return values


def _convergence(chains: list[_Chain], agreement: float) -> Convergence:
    length, converged = len(chains[0].trace), agreement >= AGREEMENT
    traces = {name: np.array([[row[name] for row in c.trace] for c in chains], float) for name in chains[0].trace[0]}
    verdict = "agree" if converged else "differ"
    outcome = f"The {len(chains)} chains {verdict} after {length} sweeps (adjusted Rand index {agreement:.3f})."
    return Convergence(
        traces=traces,
        burn_in=length // 2,
        rhat={name: rhat(trace[:, length // 2 :]) for name, trace in traces.items()},
        ess={name: effective_size(trace[:, length // 2 :]) for name, trace in traces.items()},
        agreement=agreement,
        converged=converged,
        outcome=outcome if converged else f"{outcome} Each family's standing says whether it is in doubt.",
    )
