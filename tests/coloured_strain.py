"""Detector-like noise with injections whose whitened shape is known, for the tests of glitchclust.signal."""

import numpy as np

from glitchclust.base.records import Series

GPS = 1_300_000_000
RATE = 4096


def asd(frequency):
    """A seismic wall over five decades, a bucket and shot noise."""
    f = np.maximum(frequency, 6.0)
    return 4e-24 * np.sqrt((28 / f) ** 16 + (50 / f) ** 4 + 1 + (f / 600) ** 2)


def sine_gaussian(snr, frequency, sigma):
    """The shape, as a function of seconds from its peak and of the sample rate."""

    def shape(t, rate):
        wave = np.exp(-0.5 * (t / sigma) ** 2) * np.cos(2 * np.pi * frequency * t)
        return (
            wave
            * snr
            / np.sqrt(rate * sigma * np.sqrt(np.pi) / 2 * (1 + np.exp(-((2 * np.pi * frequency * sigma) ** 2))))
        )

    return shape


def blip(snr):
    return sine_gaussian(snr, 120, 0.004)


def arch(snr, period=3.0, repeats=1):
    """Scattered light: the frequency rises from 16 to 40 Hz and falls again in each period."""

    def shape(t, rate):
        cycles = np.cumsum(16 + 24 * np.abs(np.cos(np.pi * t / period))) / rate
        phase = 2 * np.pi * (cycles - cycles[np.abs(t).argmin()])
        half = period * repeats / 2
        return np.cos(np.pi / 2 * np.clip(t / half, -1, 1)) ** 2 * np.cos(phase) * snr / np.sqrt(rate * half * 3 / 8)

    return shape


def white(seconds, glitches=(), rate=RATE, seed=0, noise=1.0):
    """White noise plus (seconds from the start, shape) pairs."""
    t = np.arange(round(seconds * rate)) / rate
    samples = noise * np.random.default_rng(seed).standard_normal(len(t))
    for time, shape in glitches:
        near = np.abs(t - time) < 8
        samples[near] += shape(t[near] - time, rate)
    return samples


def coloured(samples, rate=RATE, start=GPS, lines=(), dtype=np.float32):
    """The strain that whitens to `samples`, plus (frequency, amplitude) lines."""
    strain = np.fft.irfft(np.fft.rfft(samples) * asd(np.fft.rfftfreq(len(samples), 1 / rate)), len(samples))
    strain *= np.sqrt(rate / 2)
    for frequency, amplitude in lines:
        strain += amplitude * np.sin(2 * np.pi * frequency * np.arange(len(samples)) / rate)
    return Series(start, rate, strain.astype(dtype))


def strain(seconds, glitches=(), rate=RATE, seed=0, **options):
    return coloured(white(seconds, glitches, rate, seed), rate, **options)


def template(shape):
    """The shape as a noiseless window."""
    return shape(np.arange(-RATE, RATE) / RATE, RATE)


def overlap(a, b, low=10):
    """The normalised inner product of two windows above `low` Hz."""
    a, b = np.fft.rfft(a)[2 * low :], np.fft.rfft(b)[2 * low :]
    return np.vdot(a, b).real / np.linalg.norm(a) / np.linalg.norm(b)


def recovered(window, shape):
    """The amplitude of the shape in a window, as a share of what was injected."""
    wave = template(shape)
    return window @ wave / (wave @ wave)
