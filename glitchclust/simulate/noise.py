"""Detector noise."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base import fft

SAMPLE_RATE = 4096
LINES = {17.1: 4e-22, 60.0: 2e-23, 180.0: 5e-24, 410.3: 3e-23, 1083.7: 6e-23}  # Hz: strain amplitude


@dataclass(frozen=True)
class NoiseCurve:
    """An analytic spectrum like Advanced LIGO's. Scale its three parts to mimic a detector that has drifted."""

    seismic: float = 1.0  # dominates below 30 Hz
    thermal: float = 1.0
    shot: float = 1.0  # dominates above 80 Hz

    def asd(self, frequency: np.ndarray) -> np.ndarray:
        """Amplitude spectral density in strain / sqrt(Hz), without the lines."""
        squared = np.square(frequency, dtype=float) + 5.0**2  # levels off below 5 Hz
        seismic = (self.seismic * 1e-22) ** 2 * (20.0**2 / squared) ** 6
        thermal = (self.thermal * 7e-24) ** 2 * (45.0**2 / squared)
        shot = (self.shot * 3.5e-24) ** 2 * (1 + squared / 550.0**2)
        return np.sqrt(seismic + thermal + shot)

    def colour(self, white: np.ndarray) -> np.ndarray:
        """The strain, lines included, that whitens to these samples."""
        seconds = len(white) / SAMPLE_RATE
        spectrum = fft.rfft(white)
        spectrum *= self.asd(np.arange(len(spectrum)) / seconds) * np.sqrt(SAMPLE_RATE / 2)
        for frequency, amplitude in LINES.items():
            spectrum[round(frequency * seconds)] += amplitude * len(white) / 2
        return fft.irfft(spectrum, len(white))


USUAL_NOISE = NoiseCurve()
