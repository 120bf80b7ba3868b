"""Gravitational waves among the glitches: templates that tell them apart, and waveforms that the user knows."""
