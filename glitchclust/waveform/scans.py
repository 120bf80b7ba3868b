"""A small picture of the whitened data around each glitch, kept so that it can be seen without the strain."""

import numpy as np

SCAN_BYTES = 0


def record_scans(
    spectra: np.ndarray, sample_rate: int, band: tuple[float, float], measures: dict[str, np.ndarray]
) -> np.ndarray:
    """The scans (n, SCAN_BYTES) of windows, given as orthonormal real FFTs (n, bins), and what was measured of them."""
    return np.zeros((len(spectra), SCAN_BYTES), np.uint8)
