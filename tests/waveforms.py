"""Known waveforms in white noise, measured as the pipeline would."""

import numpy as np

from glitchclust.base.records import Windows
from glitchclust.waveform.measure import measure

RATE = 4096
TIME = np.arange(-RATE, RATE) / RATE
BAND = (10.0, 2048.0)


def unit(waveform):
    return waveform / np.linalg.norm(waveform)


def wavelet(frequency, q, at=0.0, phase=0.0):
    time = TIME - at
    return unit(np.exp(-0.5 * (2 * np.pi * frequency * time / q) ** 2) * np.cos(2 * np.pi * frequency * time + phase))


def ringdown(frequency, q):
    age = np.maximum(TIME, 0)
    return unit(np.exp(-np.pi * frequency * age / q) * np.sin(2 * np.pi * frequency * age))


def noisy(waveforms, seed=0):
    waveforms = np.atleast_2d(waveforms)
    return (waveforms + np.random.default_rng(seed).standard_normal(waveforms.shape)).astype(np.float32)


def measured(samples, neighbours=np.inf):
    """Each window is centred at 100 s times its row."""
    rows = np.arange(len(samples))
    return measure(Windows(rows, 100.0 * rows, samples, BAND, {}), np.full((len(rows), 2), neighbours))
