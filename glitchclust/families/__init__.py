"""From the sampler's components to named families."""
