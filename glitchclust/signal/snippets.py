"""Whitened windows from cut-outs around glitches."""

import numpy as np

from glitchclust.base import fft
from glitchclust.base.records import WINDOW_SECONDS, Windows
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.damage import snippet_faults
from glitchclust.signal.noise import SEGMENT_SECONDS, TINY, noise_spectrum
from glitchclust.signal.periodogram import hann, periodogram, spectrogram, standardised
from glitchclust.signal.prediction import continued
from glitchclust.signal.reference import SHORTEST, Reference, reference_spectrum, slow_bins
from glitchclust.signal.whitening import (
    WINDOW_REACH,
    design,
    fft_lengths,
    response,
    segment_length,
    whiten_middle,
)

__all__ = ["Reference", "reference_spectrum", "whiten_snippets"]

_SHORTEST_RAW = 0.5  # seconds; less holds too few seismic swings to continue them
_LONG_SECONDS = 8  # from here on, a snippet holds enough noise to whiten itself
_LONGEST_SECONDS = 80  # data further out says little about the noise at the glitch
_LEVEL_SECONDS = 1 / 8
_LEVEL_CLIP = 5.0
_LINE = 4.0  # power, in units of the noise, that a line has at both ends of a snippet
_STEADY = 10.0  # a tone that is this much louder in the middle is a glitch
_NOTCH = 4.0  # a line is sharper than a third of a snippet resolves, so its notch is made deeper


def whiten_snippets(
    samples: np.ndarray,
    native_rate: float,
    times: np.ndarray,
    config: SignalConfig,
    reference: Reference,
    shift: int = 0,
) -> Windows:
    """Whiten snippets (n, length), and centre the windows on their samples `length // 2 + shift`, at `times` (n,)."""
    samples = _middle(samples, round(_LONGEST_SECONDS * native_rate))
    length = samples.shape[1]
    skipped = snippet_faults(samples, native_rate)
    if length < SHORTEST:
        skipped = dict.fromkeys(range(len(samples)), "too short to whiten")
    elif reference.raw and length + 1 < _SHORTEST_RAW * native_rate:
        reason = f"raw data under {_SHORTEST_RAW:g} s cannot be whitened: cut longer snippets, or whiten before cutting"
        skipped = dict.fromkeys(range(len(samples)), reason)
    index = np.delete(np.arange(len(samples)), list(skipped))
    white = np.empty((len(index), WINDOW_SECONDS * config.sample_rate), np.float32)
    for first in range(0, len(index), 16):  # a few rows at a time stay in the processor's cache
        rows = standardised(samples[index[first : first + 16]])[0]
        if length >= _LONG_SECONDS * native_rate:
            white[first : first + 16] = _by_own_noise(rows, native_rate, config, shift)
        else:
            white[first : first + 16] = _by_reference(rows, native_rate, config, reference, shift)
    return Windows(index, np.asarray(times, float)[index], white, reference.whitener.band, skipped)


def _by_own_noise(rows: np.ndarray, native_rate: float, config: SignalConfig, shift: int) -> np.ndarray:
    segment = segment_length(native_rate)
    side = (rows.shape[1] - round(WINDOW_SECONDS * native_rate)) // 2
    off_source = np.stack([rows[:, :side], rows[:, -side:]], axis=1)
    power = spectrogram(off_source, segment, segment // 2).astype(np.float32, copy=False)
    lengths = fft_lengths(2 * WINDOW_REACH, native_rate, config.sample_rate)
    spectra = (noise_spectrum(np.concatenate(sides), 1 / SEGMENT_SECONDS)[0] for sides in power)
    gains = np.array([response(design(noise, native_rate, rows.dtype, config), lengths[0]) for noise in spectra])
    return whiten_middle(_middle(rows, lengths[0], shift), gains, lengths, config.sample_rate)


def _by_reference(
    rows: np.ndarray, native_rate: float, config: SignalConfig, reference: Reference, shift: int
) -> np.ndarray:
    length, rate, whitener = rows.shape[1], config.sample_rate, reference.whitener
    if reference.raw:
        rows = continued(rows, native_rate)
    lengths = fft_lengths(rows.shape[1] / native_rate, native_rate, rate)
    frequency = np.arange(lengths[0] // 2 + 1) * native_rate / lengths[0]
    grid = np.linspace(0, native_rate / 2, len(whitener.gain))
    if reference.raw:
        gain = np.interp(frequency, grid, whitener.gain)
        spectra, first = fft.rfft(rows, lengths[0]), (rows.shape[1] - length) // 2
        for _ in range(2):  # a loud line hides its faint neighbours at first
            flat = fft.irfft(spectra * gain, lengths[0])[:, first : first + length]
            gain = gain / np.sqrt(_steady_excess(flat, native_rate, frequency, whitener.band[1]))
    else:  # white data stays as it is, right up to the edges of the band
        passed = whitener.gain > 0
        gain = np.interp(frequency, grid[passed], whitener.gain[passed]) * (frequency >= config.low_frequency)
    white = whiten_middle(rows, gain, lengths, rate, shift)
    ends = np.array([0, length]) - length // 2 - shift
    first, stop = np.clip(white.shape[1] // 2 + np.round(ends * rate / native_rate).astype(int), 0, white.shape[1])
    white[:, :first] = white[:, stop:] = 0
    return white / np.sqrt(_noise_level(white[:, first:stop], rate, whitener.band))[:, None]


def _steady_excess(flat: np.ndarray, native_rate: float, frequency: np.ndarray, top: float) -> np.ndarray:
    """(S16): the power (n, frequencies) of the lines that are left in whitened rows (n, length); 1 elsewhere."""
    third = flat.shape[1] // 6 * 2
    start, middle, end = periodogram(np.stack([flat[:, :third], _middle(flat, third), flat[:, -third:]]), hann(third))
    quieter, louder = np.minimum(start, end) + TINY, np.maximum(start, end)
    grid = fft.rfftfreq(third, 1 / native_rate)
    fast = ~slow_bins(grid, native_rate) & (grid <= top)
    if not fast.any():
        return np.ones(len(frequency))
    excess = np.empty((len(flat), len(frequency)))
    for row in range(len(flat)):
        floor = np.median(quieter[row, fast]) * 2 / np.log(2)
        line = fast & (quieter[row] > _LINE * floor) & (middle[row] < _STEADY * louder[row])
        excess[row] = np.exp(np.interp(frequency, grid, np.log(np.where(line, _NOTCH * louder[row] / floor, 1))))
    return excess


def _noise_level(white: np.ndarray, rate: int, band: tuple[float, float]) -> np.ndarray:
    """(S9): the noise power (n,) of rows (n, length), from the time-frequency cells that the glitch leaves alone."""
    length = min(int(_LEVEL_SECONDS * rate), white.shape[1])
    low, high = (int(edge * length / rate) for edge in band)
    power = spectrogram(white, length, length)[..., low : high + 1].reshape(len(white), -1)
    middle = power.shape[1] // 2
    level = np.partition(power, middle, axis=1)[:, middle] / np.float32(np.log(2))
    clipped_mean = np.float32(1 - _LEVEL_CLIP / np.expm1(_LEVEL_CLIP))
    for _ in range(2):
        quiet = (power < _LEVEL_CLIP * level[:, None]).astype(power.dtype)
        level = np.vecdot(power, quiet) / quiet.sum(axis=1) / clipped_mean
    return level


def _middle(rows: np.ndarray, length: int, shift: int = 0) -> np.ndarray:
    """At most `length` samples of each row, around the sample that lies `shift` after the middle one."""
    first = max(0, rows.shape[1] // 2 + shift - length // 2)
    return rows[:, first : first + length]
