"""The papers' exact laws and draws, which the sampler does not need."""
