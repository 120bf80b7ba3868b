"""Updates (M10) of the partition prior and of the dishes' masses, given the tables."""

import math
from dataclasses import replace

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.config.sections import ModelConfig
from glitchclust.partitions import GibbsPrior, MixtureOfFiniteMixtures, PitmanYor

MEAN_CONCENTRATION = 10.0  # of its exponential prior; the discount's prior is uniform


def first_prior(model: ModelConfig) -> GibbsPrior:
    if model.prior == "mfm":
        return MixtureOfFiniteMixtures()
    return PitmanYor(
        concentration=1.0 if model.concentration is None else model.concentration,
        discount=0.1 if model.discount is None else model.discount,
    )


def update_prior(prior: GibbsPrior, sizes: np.ndarray, model: ModelConfig, rng: np.random.Generator) -> GibbsPrior:
    """One Metropolis step for each Pitman-Yor parameter that is not fixed, given the tables' sizes."""
    if not isinstance(prior, PitmanYor):
        return prior
    proposals = []
    if model.concentration is None:
        step = rng.normal()
        value = prior.concentration * math.exp(step)
        proposals.append(({"concentration": value}, step - (value - prior.concentration) / MEAN_CONCENTRATION))
    if model.discount is None:
        # Reflection at 0 and 1 keeps the step symmetric.
        proposals.append(({"discount": abs((prior.discount + 0.15 * rng.normal() + 1) % 2 - 1)}, 0.0))
    log_eppf = prior.log_eppf(sizes)
    for change, log_ratio in proposals:
        candidate = replace(prior, **change)
        candidate_eppf = candidate.log_eppf(sizes)
        if -rng.exponential() < candidate_eppf - log_eppf + log_ratio:
            prior, log_eppf = candidate, candidate_eppf
    return prior


def draw_masses(tables: np.ndarray, model: ModelConfig, rng: np.random.Generator) -> np.ndarray:
    """Masses (1 + atoms,) of slab, noise and catalogue atoms, given the number of tables that serve each.

    The catalogue is one group beside the slab and the noise, so that its length does not crowd them out.
    """
    groups = np.add.reduceat(tables, np.arange(min(len(tables), 3)))
    masses = np.array([None, model.noise_mass, model.catalog_mass][: len(groups)], dtype=float)
    free, left = np.isnan(masses), 1 - np.nansum(masses)
    if left <= 0:
        raise GlitchclustError("model.noise_mass and model.catalog_mass must add up to less than 1")
    masses[free] = left * rng.dirichlet(1 + groups[free])
    return np.concatenate([masses[:2], masses[2:] * rng.dirichlet(1 + tables[2:])])
