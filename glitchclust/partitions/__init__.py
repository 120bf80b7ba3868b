"""Priors on partitions and their exact laws, as set out in docs/partitions.md."""

from glitchclust.partitions.priors import GibbsPrior, MixtureOfFiniteMixtures, PitmanYor

__all__ = ["GibbsPrior", "MixtureOfFiniteMixtures", "PitmanYor"]
