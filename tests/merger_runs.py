"""Strain with mergers among its glitches, and its run."""

from functools import cache

import lal
import lalsimulation
import numpy as np
from exported_runs import two_family_run
from gwpy.timeseries import TimeSeries
from injected_strain import RATE
from strain_files import T0

SECONDS = 96
FREQUENCY = np.maximum(np.fft.rfftfreq(SECONDS * RATE, 1 / RATE), 1e-3)
GAIN = 1 / np.hypot(1 + FREQUENCY / 800, (40 / np.maximum(FREQUENCY, 9)) ** 4)
LONE = {10.0: (60, 20), 20.0: (150, 18), 30.0: (16, 18), 40.0: (70, 20)}  # by time: mass and SNR
UNDER = {60.03: (50, 18), 69.94: (120, 18)}  # these have no trigger
GLITCHES = {40.6: (200, 150), 50.0: (30, 40), 60.0: (25, 60), 70.0: (200, 50), 80.0: (120, 12)}  # centre in Hz, and SNR


def _shape(spectrum, time):
    """Whitened, of unit norm, and peaking at a time."""
    whitened = spectrum * GAIN * (FREQUENCY > 12)
    peak = np.abs(np.fft.ifft(whitened, SECONDS * RATE)).argmax() / RATE
    samples = np.fft.irfft(whitened * np.exp(2j * np.pi * FREQUENCY * (peak - time)))
    return samples / np.linalg.norm(samples)


@cache
def merger(time):
    """Precessing, and of another model than the product's."""
    mass = (LONE | UNDER)[time][0] * lal.MSUN_SI
    source = (0.62 * mass, 0.38 * mass, 0.3, 0, 0.2, 0, 0.2, -0.1, 1e9 * lal.PC_SI, 0.6, *[0] * 4)
    grid = (1 / SECONDS, 18, RATE / 2, 20)
    plus, _ = lalsimulation.SimInspiralChooseFDWaveform(*source, *grid, None, lalsimulation.IMRPhenomXP)
    return _shape(1e22 * plus.data.data[: len(FREQUENCY)] * np.clip((FREQUENCY - 18) / 4, 0, 1), time)


@cache
def glitch(time):
    return _shape(np.exp(-(np.log(FREQUENCY / GLITCHES[time][0]) ** 2) + 1j), time)


def coloured(whitened, name="L1:STRAIN"):
    return TimeSeries(1e-22 * np.fft.irfft(np.fft.rfft(whitened) / GAIN), t0=T0, sample_rate=RATE, name=name)


def whitened(samples):
    return np.fft.irfft(np.fft.rfft(1e22 * samples) * GAIN)


@cache
def merger_strain():
    mergers = sum(snr * merger(time) for time, (_, snr) in (LONE | UNDER).items())
    glitches = sum(snr * glitch(time) for time, (_, snr) in GLITCHES.items())
    return coloured(mergers + glitches + np.random.default_rng(0).standard_normal(SECONDS * RATE))


@cache
def merger_run():
    return two_family_run(strain=merger_strain(), triggers=T0 + np.array(sorted(LONE | GLITCHES)))
