"""From a whitened window to a denoised waveform, its descriptors and its fit to a prototype."""
