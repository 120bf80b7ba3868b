"""Run several chains until they agree."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from glitchclust.config.sections import ModelConfig, SamplerConfig
from glitchclust.mixture.diagnostics import effective_size, rhat
from glitchclust.mixture.estimate import adjusted_rand_index
from glitchclust.mixture.finite import select_by_bic
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.points import Points
from glitchclust.mixture.posterior import Convergence, Posterior
from glitchclust.mixture.state import State, start, sweep
from glitchclust.mixture.tables import SLAB, encode
from glitchclust.partitions import PitmanYor

AGREEMENT = 0.97  # adjusted Rand index at which two chains tell the same story


@dataclass(frozen=True)
class _Chain:
    """A chain after some sweeps."""

    state: State
    trace: list[dict[str, float]] = field(default_factory=list)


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
    """Sample the posterior, doubling the sweeps within `max_sweeps` while the chains disagree. Each gives one draw.

    `summarise` turns a draw's labels (n,) into the clusters that the user sees, on which agreement is judged.
    `progress` is called with 1 after each sweep of each chain. Both are called from the worker threads.
    """
    summary = summarise or np.asarray
    if model.prior == "bic":
        return select_by_bic(data, likelihood, seed, summary)
    encoded = encode(data, likelihood)

    def extend(chain: _Chain, sweeps: int) -> _Chain:
        state, trace = chain.state, list(chain.trace)
        for _ in range(len(trace), sweeps):
            state = sweep(state, encoded, model)
            trace.append(_observe(state))
            if progress:
                progress(1)
        return _Chain(state, trace)

    with ThreadPoolExecutor(workers) as pool:
        generators = np.random.default_rng(seed).spawn(config.chains)
        chains = list(pool.map(lambda rng: _Chain(start(encoded, model, rng)), generators))
        sweeps = config.sweeps
        while True:
            chains = list(pool.map(extend, chains, [sweeps] * len(chains)))
            summaries = np.array(list(pool.map(lambda chain: summary(chain.state.labels), chains)))
            agreement = min(adjusted_rand_index(*pair) for pair in combinations(summaries, 2))
            if agreement >= AGREEMENT or 2 * sweeps > config.max_sweeps:
                return _gather(chains, summaries, agreement)
            sweeps *= 2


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


def _gather(chains: list[_Chain], summaries: np.ndarray, agreement: float) -> Posterior:
    sweeps, converged = len(chains[0].trace), agreement >= AGREEMENT
    traces = {name: np.array([[row[name] for row in c.trace] for c in chains], float) for name in chains[0].trace[0]}
    verdict = "agree" if converged else "still disagree"
    outcome = f"The {len(chains)} chains {verdict} after {sweeps} sweeps (adjusted Rand index {agreement:.3f})."
    convergence = Convergence(
        traces=traces,
        burn_in=sweeps // 2,
        rhat={name: rhat(trace[:, sweeps // 2 :]) for name, trace in traces.items()},
        ess={name: effective_size(trace[:, sweeps // 2 :]) for name, trace in traces.items()},
        agreement=agreement,
        converged=converged,
        outcome=outcome if converged else f"{outcome} Some clusters are uncertain; sampler.max_sweeps allows more.",
    )
    return Posterior(np.array([[chain.state.labels] for chain in chains]), summaries[:, None], convergence)
