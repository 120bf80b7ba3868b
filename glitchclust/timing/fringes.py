"""Whether glitches peak at a multiple of the fringe frequency 2 |v| / wavelength of a moving optic.

The background is the same optic a few seconds earlier or later. It swings as widely then, so an optic that only shares
the weather with the guilty one gains nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, special

from glitchclust.base import fft
from glitchclust.base.records import Series
from glitchclust.timing.shifts import shifted_chance

RATE = 32  # Hz, of the speeds that are kept
SURROUNDINGS = 8.0  # seconds on each side of a glitch
OFFSETS = np.arange(-SURROUNDINGS * RATE, SURROUNDINGS * RATE + 1) / RATE
HARMONICS = np.arange(1, 9)

_FASTEST_MOTION = 12.0  # Hz
_SMOOTHING = 0.05  # Hz, of the motion's spectrum
_ABOVE_NOISE = 2.0
_TIMING = 0.25  # seconds by which a glitch's time may miss the top of its arch
_STRIDE = 4  # samples between shifts
_IS_NEAR = np.abs(OFFSETS[::_STRIDE]) <= 3  # the shifts within about one swing
_NEAR_LEVEL = 0.01
_NEAR_EXCESS = 1.5
_STRAGGLERS = 0.16  # in natural logs: how far from a first harmonic its own members may peak
_STEP = 0.02  # of the scales tried, in natural logs, as are the tolerances
_REACHES = np.array([2, 4, 8])  # the tolerances, in steps
_CELLS = 800  # on each side of a scale of 1: enough for metres taken as microns
_OPTIMISM = np.log(100)  # by how much the exact test may beat the quick score


def speed_of(motion: Series, is_velocity: bool) -> Series:
    """The speed of an unbroken series, without the frequencies at which the sensor shows only its own noise."""
    count = len(motion.samples)
    seconds = count / motion.sample_rate
    spectrum = fft.dct(motion.samples.astype(float), norm="forward")[: int(2 * seconds * _FASTEST_MOTION)]
    power = spectrum[1:] ** 2
    power = ndimage.uniform_filter1d(power, max(round(2 * seconds * _SMOOTHING), 1))
    floor = _ABOVE_NOISE * np.median(power[len(power) // 4 :])
    spectrum[1:] *= 1 - floor / np.maximum(power, floor + np.finfo(float).tiny)
    fine = round(4 * seconds * RATE)
    rate = fine / seconds
    smooth = fft.idct(spectrum, n=fine, norm="forward")
    velocity = smooth if is_velocity else np.gradient(smooth) * rate
    # The cosine transform takes each sample for the middle of its step.
    return Series(motion.start + (1 / rate - 1 / motion.sample_rate) / 2, rate, np.abs(velocity))


@dataclass(frozen=True)
class Match:
    scale: float  # of the peak frequencies to the fringe frequency
    tolerance: float  # in natural logs
    p_value: float  # corrected for all the scales and tolerances
    score: float  # the quick one, which still tells two matches apart where both p-values are too small to hold

    @property
    def rank(self) -> tuple[float, float]:
        return self.p_value, -self.score

    @property
    def reach(self) -> float:
        """The tolerance within which it accounts for a glitch. High harmonics lie closer together."""
        return max(self.tolerance, _STRAGGLERS / max(self.harmonic / 2, 1))

    @property
    def harmonic(self) -> int:
        """0 if the scale is none."""
        nearest = int(HARMONICS[np.argmin(np.abs(HARMONICS - self.scale))])
        return nearest if abs(self.scale - nearest) <= _leeway(nearest, self.tolerance) else 0


@dataclass(frozen=True)
class Ratios:
    """Of each glitch's peak frequency to one optic's fringe frequency."""

    logs: np.ndarray  # (glitches, shifts); the middle column is unshifted, and a row is NaN where data is missing
    bursts: np.ndarray  # (glitches,) in order

    @cached_property
    def covered(self) -> np.ndarray:
        return ~np.isnan(self.logs[:, 0])

    @property
    def unshifted(self) -> np.ndarray:
        return self.logs[:, self.logs.shape[1] // 2]

    def matches(self, scale: float, tolerance: float) -> np.ndarray:
        """(glitches,)"""
        return np.abs(self.unshifted - np.log(scale)) <= tolerance

    def chance_share(self, scale: float, tolerance: float) -> float:
        return float((np.abs(self.logs[self.covered] - np.log(scale)) <= tolerance).mean())


def ratios_of(peak_frequencies: np.ndarray, fringes: np.ndarray, bursts: np.ndarray) -> Ratios:
    """`fringes` (glitches, OFFSETS) are in Hz."""
    tops = ndimage.maximum_filter1d(fringes, 2 * round(_TIMING * RATE) + 1, axis=1)[:, ::_STRIDE]
    logs = np.log(peak_frequencies[:, None] / np.maximum(tops, 1e-30))
    logs[np.isnan(fringes).any(axis=1)] = np.nan
    return Ratios(logs.astype(np.float32), bursts)


def best_match(ratios: Ratios, among: np.ndarray, level: float, earlier: Sequence[Match] = ()) -> Match | None:
    """The most significant scale for the glitches in the mask `among`, if its corrected p-value is below `level`.

    Beside an optic's `earlier` matches only other harmonics are tried, as any other scale would find their stragglers.
    """
    rows = among & ratios.covered
    logs = ratios.logs[rows]
    if not len(logs):
        return None
    cells = np.clip(np.floor(logs / _STEP), -_CELLS - 1, _CELLS).astype(int) + _CELLS + 1
    middle = cells.shape[1] // 2
    scores = _quick_scores(cells[:, middle], cells)
    for match in earlier:
        is_taken = np.abs(np.log(_SCALES / match.scale)) <= match.reach
        scores[:, is_taken | ~_NEAR_HARMONIC.any(axis=0)] = -np.inf
    starts = np.flatnonzero(np.diff(ratios.bursts[rows], prepend=-1))
    best = None
    order = np.argsort(-scores.max(axis=1))
    for reach, row in zip(_REACHES[order], scores[order], strict=True):
        trial = int(np.argmax(row))
        if row[trial] + _OPTIMISM < -np.log(level):
            continue
        inside = (cells > trial - reach) & (cells <= trial + reach) & (cells > 0) & (cells <= 2 * _CELLS)
        counts = np.add.reduceat(inside.astype(int), starts)
        p_value = shifted_chance(counts, counts[:, middle].sum()) / _WEIGHTS[trial]
        scale = float(np.exp(np.median(logs[inside[:, middle], middle])))
        match = Match(scale, float(reach * _STEP), float(p_value), row[trial])
        is_new = not earlier or match.harmonic not in {0, *(one.harmonic for one in earlier)}
        if p_value < level and is_new and _holds_within_a_swing(counts[:, _IS_NEAR], _WEIGHTS[trial]):
            level = p_value
            best = match
    return best


def _holds_within_a_swing(counts: np.ndarray, weight: float) -> bool:
    """Optics can share even each group of waves. That gains little against the nearest shifts (bursts, shifts)."""
    totals = counts.sum(axis=0)
    seen = totals[len(totals) // 2]
    return seen >= _NEAR_EXCESS * totals.mean() and shifted_chance(counts, seen) / weight < _NEAR_LEVEL


def _quick_scores(unshifted: np.ndarray, shifted: np.ndarray) -> np.ndarray:
    """(tolerances, scales): the weighted Chernoff exponent of each trial, as if the glitches were independent."""
    share = _shares_within(unshifted)
    chance = _shares_within(shifted)
    exponent = len(unshifted) * (special.rel_entr(share, chance) + special.rel_entr(1 - share, 1 - chance))
    return np.where(share > chance, exponent + np.log(_WEIGHTS), -np.inf)


def _shares_within(cells: np.ndarray) -> np.ndarray:
    """(tolerances, scales). The first and the last cell hold what is out of range."""
    below = np.r_[0, np.cumsum(np.bincount(cells.ravel(), minlength=2 * _CELLS + 2)[1:-1])]
    edges = np.arange(2 * _CELLS + 1)
    reaches = _REACHES[:, None]
    return (below.take(edges + reaches, mode="clip") - below.take(edges - reaches, mode="clip")) / cells.size


def _leeway(harmonic: np.ndarray | int, tolerance: float = 0.0) -> np.ndarray:
    """How far a scale may lie from a harmonic, and still be taken for it. Quick arches peak well below their tops."""
    return np.minimum(max(0.1, tolerance) * harmonic, 0.3)


def _weights() -> np.ndarray:
    """(scales,): a trial's share of the false alarms. Half goes to the harmonics, and most of that to the low ones."""
    harmonic = (_NEAR_HARMONIC / _NEAR_HARMONIC.sum(axis=1, keepdims=True) / HARMONICS[:, None]).sum(axis=0)
    return (harmonic / harmonic.sum() + 1 / len(_SCALES)) / 2 / len(_REACHES)


_SCALES = np.exp(_STEP * np.arange(-_CELLS, _CELLS + 1))
_NEAR_HARMONIC = np.abs(_SCALES - HARMONICS[:, None]) <= _leeway(HARMONICS)[:, None]  # (harmonics, scales)
_WEIGHTS = _weights()
