"""Whitened data as wavelets and chirps. Each must pay for itself: explain more energy than noise would give it."""

from typing import NamedTuple

import numpy as np

from glitchclust.uses.fitting import chirps, wavelets

_WIDTHS = 2.0 ** np.arange(-11, -1)  # seconds
_WAVELET_PRICE = 14.0  # at 30 Hz and below; higher up there are more wavelets, so noise reaches further
_CANDIDATE = 10.0  # energy with which a wavelet may still pay, once a neighbour is out
_CHIRP_PRICE = 35.0
_CLIP = 7.0  # SNR of a wavelet while chirps are sought: a chirp adds many wavelets up, and a glitch's do not add up
_WORTH_TRYING = 6.5  # SNR of a chirp in the clipped data
_TRIES_PER_SECOND = 0.75
_SAME_END = 0.06  # seconds
_OWN_END = 0.1  # seconds from a glitch within which a chirp is the glitch itself
_OFF_TRACK = 6.0  # a wavelet this much louder than a chirp's part in it is not the chirp's
# A chirp can be carved out of any loud glitch. So this SNR, and this share of it, must be clear of the rest.
_CLEAR_SNR, _CLEAR_SHARE = 9.0, 0.6
_CLEAR_WIDTHS = np.array([1 / 128, 1 / 32])  # seconds: to see between pulses, and between tones


class Chirp(NamedTuple):
    end: int  # sample
    snr: float


class Decomposition(NamedTuple):
    wavelets: np.ndarray
    chirps: list[Chirp]
    left: np.ndarray  # the samples without both


def decompose(samples: np.ndarray, rate: int) -> Decomposition:
    """Into wavelets alone."""
    widths = _in_samples(_WIDTHS, rate)
    candidates = wavelets.loud_wavelets(samples, widths, _CANDIDATE)
    found = wavelets.pursue(candidates, _prices(candidates, rate))
    return Decomposition(found, [], samples - wavelets.waveform(found, len(samples)))


def with_chirps(parts: Decomposition, rate: int, glitches: np.ndarray) -> Decomposition:
    """With a chirp in place of wavelets wherever that is cheaper, but for the samples `glitches` (n,)."""
    clipped = _clipped(parts)
    ends, snr = chirps.scan(clipped, rate)
    for sample in glitches:
        snr[np.abs(ends - sample) < _OWN_END * rate] = 0
    for _ in range(round(_TRIES_PER_SECOND * len(clipped) / rate)):
        if snr.max() < _WORTH_TRYING:
            break
        end = int(ends[snr.argmax()])
        snr[np.abs(ends - end) < _SAME_END * rate] = 0
        if better := _try_chirp(parts, clipped, rate, end):
            parts, clipped = better, _clipped(better)
            near = slice(*np.searchsorted(ends, end + chirps.LONGEST * rate * np.array([-1, 1])))
            first = max(ends[near][0] - round(chirps.LONGEST * rate), 0)
            local_ends, local_snr = chirps.scan(clipped[first : ends[near][-1] + rate // 2], rate)
            snr[near] = np.minimum(snr[near], np.interp(ends[near], first + local_ends, local_snr))
    return parts


def _in_samples(widths: np.ndarray, rate: int) -> list[int]:
    return [int(width) for width in 2 ** np.rint(np.log2(widths * rate)) if width >= 2]


def _stands_clear(chirp: np.ndarray, rest: np.ndarray, rate: int) -> bool:
    """Whether it would be seen if the rest were noise, as loud as it is at each time and frequency."""
    for width in _in_samples(_CLEAR_WIDTHS, rate):
        own, theirs = (np.abs(wavelets.transform(samples, width)) ** 2 for samples in (chirp, rest))
        share = np.average(1 / (1 + theirs / 2), weights=own)
        if share > _CLEAR_SHARE**2 and share * (chirp @ chirp) > _CLEAR_SNR**2:
            return True
    return False


def _prices(found: np.ndarray, rate: int) -> np.ndarray:
    return _WAVELET_PRICE + 2 * np.log(np.maximum(found["frequency"] * rate / 30, 1))


def _clipped(parts: Decomposition) -> np.ndarray:
    quiet = parts.wavelets.copy()
    quiet["amplitude"] *= np.minimum(_CLIP / np.abs(quiet["amplitude"]), 1)
    return parts.left + wavelets.waveform(quiet, len(parts.left))


def _try_chirp(parts: Decomposition, clipped: np.ndarray, rate: int, end: int) -> Decomposition | None:
    """The decomposition with a chirp that ends near this sample, if that is the cheaper."""
    first, stop = max(end - round((chirps.LONGEST + 1.5) * rate), 0), min(end + round(1.5 * rate), len(clipped))
    is_near = (parts.wavelets["time"] > end - (chirps.LONGEST + 0.5) * rate) & (parts.wavelets["time"] < end + rate / 2)
    near, left = wavelets.later(parts.wavelets[is_near], -first), parts.left[first:stop]
    rough = chirps.fit(clipped[first:stop], rate, end - first)
    on_track = np.abs(near["amplitude"]) < _OFF_TRACK * np.abs(wavelets.project(near, rough))
    chirp = chirps.fit(left + wavelets.waveform(near[on_track], len(left)), rate, end - first)
    whole = left + wavelets.waveform(near, len(left))
    if not _stands_clear(chirp, wavelets.waveform(near[~on_track], len(left)), rate):  # spares most of the work
        return None
    rest = decompose(whole - chirp, rate)
    cost = rest.left @ rest.left + _prices(rest.wavelets, rate).sum() + _CHIRP_PRICE
    if cost >= left @ left + _prices(near, rate).sum() or not _stands_clear(chirp, whole - chirp - rest.left, rate):
        return None
    return Decomposition(
        wavelets.together([parts.wavelets[~is_near], wavelets.later(rest.wavelets, first)]),
        [*parts.chirps, Chirp(end, float(np.linalg.norm(chirp)))],
        np.concatenate([parts.left[:first], rest.left, parts.left[stop:]]),
    )
