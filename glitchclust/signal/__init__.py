"""From raw samples to white noise of unit variance, and the transients in it."""
