"""Priors on partitions and their exact laws, as set out in docs/partitions.md."""

from glitchclust.partitions.growth import (
    asymptotic_atoms_seen,
    asymptotic_clusters,
    asymptotic_clusters_of_size,
    diversity_moment,
    growth_scale,
)
from glitchclust.partitions.laws.atoms import (
    log_joint_probability,
    log_tie_probability,
    merged_log_eppf,
    spike_and_slab_log_eppf,
    spike_and_slab_predictive,
)
from glitchclust.partitions.laws.counts import cluster_count_moments, log_cluster_count_pmf, log_stirling
from glitchclust.partitions.laws.draws import draw_crp, draw_dishes, draw_gamma_process, draw_labels, draw_sticks
from glitchclust.partitions.priors import GibbsPrior, MixtureOfFiniteMixtures, PitmanYor

__all__ = [
    "GibbsPrior",
    "MixtureOfFiniteMixtures",
    "PitmanYor",
    "asymptotic_atoms_seen",
    "asymptotic_clusters",
    "asymptotic_clusters_of_size",
    "cluster_count_moments",
    "diversity_moment",
    "draw_crp",
    "draw_dishes",
    "draw_gamma_process",
    "draw_labels",
    "draw_sticks",
    "growth_scale",
    "log_cluster_count_pmf",
    "log_joint_probability",
    "log_stirling",
    "log_tie_probability",
    "merged_log_eppf",
    "spike_and_slab_log_eppf",
    "spike_and_slab_predictive",
]
