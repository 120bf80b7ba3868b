"""What the early stages hand to each other."""

from dataclasses import dataclass

import numpy as np

WINDOW_SECONDS = 2
CONVINCING = 5.0  # log evidence, about a tile SNR of 5.7; trigger generators report next to no real glitch below it
NOISE = "noise"  # the cluster of false triggers
UNKNOWN = "unknown"  # of glitches that `classify` finds in no family


@dataclass(frozen=True)
class Series:
    """Evenly spaced samples; NaN marks those that are missing."""

    start: float
    sample_rate: float
    samples: np.ndarray

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.sample_rate


@dataclass(frozen=True)
class Windows:
    """Whitened data around triggers: noise has unit variance per sample if it fills the band, and is zero outside."""

    index: np.ndarray  # (n,) which of the given triggers or snippets each row is
    centre: np.ndarray  # (n,) GPS time of the middle sample, samples[:, samples.shape[1] // 2]
    samples: np.ndarray  # (n, WINDOW_SECONDS * sample_rate) float32
    band: tuple[float, float]  # Hz, where the noise is white
    skipped: dict[int, str]  # the reason for each given trigger that has no row
