"""Whitened data as wavelets and chirps. Each must pay for itself: explain more energy than noise would give it."""

from typing import NamedTuple

import numpy as np

from glitchclust.subtraction.fitting import chirps, wavelets
from glitchclust.subtraction.fitting.chirps import Chirp
from glitchclust.subtraction.fitting.templates import MASSES, TOP

_WIDTHS = 2.0 ** np.arange(-11, -1)  # seconds
_CANDIDATE = 10.0  # energy with which a wavelet may still pay, once a neighbour is out
_LEVELS = (60.0, 15.0)  # SNRs of the chirps that are sought
_WORTH_TRYING = 0.43  # share of the level
_OWN_END = 0.1  # seconds from a glitch within which a chirp is the glitch itself
_HEAVIEST = 200  # solar masses; what fits a heavier template best is a low pulse, with no chirp to tell it by
# A chirp can be carved out of any loud glitch. So it needs this much energy that the wavelets cannot mimic,
_CLEAR = 81.0
_ON_TOP, _PIXEL = 1 / 3, 1 / 64  # and must outshine them with this share of it, in a spectrogram of so many seconds


class Decomposition(NamedTuple):
    wavelets: np.ndarray
    chirps: list[Chirp]
    left: np.ndarray  # the samples without both


def decompose(samples: np.ndarray, rate: int) -> Decomposition:
    """Into wavelets alone."""
    widths = [int(width) for width in 2 ** np.rint(np.log2(_WIDTHS * rate)) if width >= 2]
    candidates = wavelets.loud_wavelets(samples, widths, _CANDIDATE)
    found = wavelets.pursue(candidates, wavelets.prices(candidates, rate))
    return Decomposition(found, [], samples - wavelets.waveform(found, len(samples)))


def with_chirps(parts: Decomposition, rate: int, glitches: np.ndarray) -> Decomposition:
    """With a chirp in place of wavelets wherever that is cheaper, but for the samples `glitches` (n,)."""
    ends = np.arange(len(parts.left) * TOP // rate) * rate // TOP
    for level in _LEVELS:
        taken = np.append(glitches, [chirp.end for chirp in parts.chirps])
        untried = (np.abs(ends - taken[:, None]) > _OWN_END * rate).all(axis=0)
        beside = (np.abs(parts.wavelets["time"] - taken[:, None]) > _OWN_END * rate).all(axis=0)
        # Noise hides no loud chirp, so one is only sought where there are wavelets enough.
        if level > min(_LEVELS) and wavelets.energy(parts.wavelets[beside]).sum() < (_WORTH_TRYING * level) ** 2:
            continue
        snr = chirps.scan(_hushed(parts, level), rate)
        for _ in range(len(parts.left) // rate):  # a try for each second
            best = (snr.max(axis=0) * untried).argmax()
            row = int(snr[:, best].argmax())
            if snr[row, best] * untried[best] < _WORTH_TRYING * level:
                break
            untried &= np.abs(ends - ends[best]) > chirps.SHIFT * rate
            rough = chirps.scanned(int(ends[best]), row, float(snr[row, best]))
            if better := _try_chirp(parts, rate, rough):
                parts = better
                snr = chirps.scan(_hushed(parts, level), rate)
    return parts


def _hushed(parts: Decomposition, level: float) -> np.ndarray:
    """The samples, with whatever is louder than this SNR the fainter for it, so that it outshines no chirp."""
    quiet = parts.wavelets.copy()
    around = np.exp(-wavelets.distance(quiet, quiet) / 4) @ wavelets.energy(quiet)  # by their overlaps
    quiet["amplitude"] *= np.minimum(level**2 / around, 1)
    return parts.left + wavelets.waveform(quiet, len(parts.left))


def _try_chirp(parts: Decomposition, rate: int, chirp: Chirp) -> Decomposition | None:
    """The decomposition with a chirp like this one, if that pays."""
    samples, gain = chirps.fit(parts.left, parts.wavelets, rate, chirp)
    if gain < wavelets.PRICE:
        return None
    whole = parts.left + wavelets.waveform(parts.wavelets, len(parts.left))
    # Wavelets that were fitted to both hold some of the chirp, so each is fitted again without the other.
    for least in 2 / 3 * _CLEAR, _CLEAR:
        rest = decompose(whole - samples, rate)
        chirp = chirps.match(rest.left + samples, rest.wavelets, rate, chirp)
        samples, gain = chirps.fit(rest.left + samples, rest.wavelets, rate, chirp)
        if gain < least or MASSES[chirp.row] > _HEAVIEST:
            return None
    rest = decompose(whole - samples, rate)
    width = 2 ** round(np.log2(_PIXEL * rate))
    own, theirs = (np.abs(wavelets.transform(one, width)) ** 2 for one in (samples, whole - samples - rest.left))
    if np.average(own > theirs, weights=own) < _ON_TOP:
        return None
    return rest._replace(chirps=[*parts.chirps, chirp._replace(snr=float(np.linalg.norm(samples)))])
