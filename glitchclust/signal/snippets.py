"""Whitened windows from cut-outs around glitches."""

import numpy as np

from glitchclust.base.records import WINDOW_SECONDS, Windows
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.damage import snippet_faults
from glitchclust.signal.noise import SEGMENT_SECONDS, noise_spectrum
from glitchclust.signal.periodogram import flat_top, spectrogram, standardised
from glitchclust.signal.reference import SHORTEST, Reference, reference_spectrum
from glitchclust.signal.whitening import (
    WINDOW_REACH,
    design,
    fft_lengths,
    response,
    segment_length,
    whiten_middle,
)

__all__ = ["Reference", "reference_spectrum", "whiten_snippets"]

_LONG_SECONDS = 8  # from here on, a snippet holds enough noise to whiten itself
_LONGEST_SECONDS = 80  # data further out says little about the noise at the glitch
_LEVEL_SECONDS = 1 / 8
_LEVEL_CLIP = 5.0


def whiten_snippets(
    samples: np.ndarray, native_rate: float, times: np.ndarray, config: SignalConfig, reference: Reference
) -> Windows:
    """Whiten snippets (n, length) whose samples `length // 2` lie at `times` (n,)."""
    samples = _middle(samples, round(_LONGEST_SECONDS * native_rate))
    length = samples.shape[1]
    skipped = snippet_faults(samples, native_rate)
    if length < SHORTEST:
        skipped = dict.fromkeys(range(len(samples)), "too short to whiten")
    index = np.delete(np.arange(len(samples)), list(skipped))
    white = np.empty((len(index), WINDOW_SECONDS * config.sample_rate), np.float32)
    for first in range(0, len(index), 16):  # a few rows at a time stay in the processor's cache
        rows = standardised(samples[index[first : first + 16]])[0]
        if length >= _LONG_SECONDS * native_rate:
            white[first : first + 16] = _by_own_noise(rows, native_rate, config)
        else:
            white[first : first + 16] = _by_reference(rows, native_rate, config, reference)
    return Windows(index, np.asarray(times, float)[index], white, reference.whitener.band, skipped)


def _by_own_noise(rows: np.ndarray, native_rate: float, config: SignalConfig) -> np.ndarray:
    segment = segment_length(native_rate)
    side = (rows.shape[1] - round(WINDOW_SECONDS * native_rate)) // 2
    off_source = np.stack([rows[:, :side], rows[:, -side:]], axis=1)
    power = spectrogram(off_source, segment, segment // 2).astype(np.float32, copy=False)
    lengths = fft_lengths(2 * WINDOW_REACH, native_rate, config.sample_rate)
    spectra = (noise_spectrum(np.concatenate(sides), 1 / SEGMENT_SECONDS) for sides in power)
    gains = np.array([response(design(noise, native_rate, rows.dtype, config), lengths[0]) for noise in spectra])
    return whiten_middle(_middle(rows, lengths[0]), gains, lengths, config.sample_rate)


def _by_reference(rows: np.ndarray, native_rate: float, config: SignalConfig, reference: Reference) -> np.ndarray:
    length, rate, whitener = rows.shape[1], config.sample_rate, reference.whitener
    lengths = fft_lengths(length / native_rate, native_rate, rate)
    frequency = np.arange(lengths[0] // 2 + 1) * native_rate / lengths[0]
    grid = np.linspace(0, native_rate / 2, len(whitener.gain))
    passed = whitener.gain > 0
    gain = np.interp(frequency, grid[passed], whitener.gain[passed]) * (frequency >= config.low_frequency)
    ramp = length // 4 if reference.raw else 0
    white = whiten_middle(rows * flat_top(length, ramp) if ramp else rows, gain, lengths, rate)
    untapered = _middle(white, int((length - 2 * ramp) * rate / native_rate))
    return white / np.sqrt(_noise_level(untapered, rate, whitener.band))[:, None]


def _noise_level(white: np.ndarray, rate: int, band: tuple[float, float]) -> np.ndarray:
    """(S9): the noise power (n,) of rows (n, length), from the time-frequency cells that the glitch leaves alone."""
    length = min(int(_LEVEL_SECONDS * rate), white.shape[1])
    low, high = (int(edge * length / rate) for edge in band)
    power = spectrogram(white, length, length)[..., low : high + 1].reshape(len(white), -1)
    level = np.sort(power, axis=1)[:, power.shape[1] // 2] / np.float32(np.log(2))
    clipped_mean = np.float32(1 - _LEVEL_CLIP / np.expm1(_LEVEL_CLIP))
    for _ in range(2):
        quiet = power < _LEVEL_CLIP * level[:, None]
        level = (power * quiet).sum(axis=1) / quiet.sum(axis=1, dtype=np.float32) / clipped_mean
    return level


def _middle(rows: np.ndarray, length: int) -> np.ndarray:
    """At most `length` samples of each row, with the same middle sample."""
    first = max(0, rows.shape[1] // 2 - length // 2)
    return rows[:, first : first + length]
