"""A glitch's waveform under a sparse prior on tiles, and its evidence against pure noise (W1 to W4)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from glitchclust.jit import kernel
from glitchclust.signal.tiles import PLANE_STEPS, Rows, Tiling

_PLANES = len(PLANE_STEPS)
_TRIGGER_SECONDS = 0.1  # how far a glitch is expected to lie from its trigger
_SEED_VARIANCE = 15.0  # signal power of a tile that stands alone, in units of the noise
_SEEDS = 0.05  # expected number of such tiles in a plane
_FRINGE_VARIANCE = 4.0  # signal power of a tile beside a louder one
_FRINGE_ODDS = 0.4
_FRINGE_ROUNDS = 2
_PLANE_TEMPERATURE = 3.0  # no plane is the true model, so their evidence is not taken at face value
_QUIET = 5.0  # tiles with less energy cannot stand alone
_NEGLIGIBLE = 0.01
_TRIALS = 10.0  # the log evidence that a typical tile loses to its prior
_TRACE = 1e-5


@dataclass(frozen=True)
class Denoised:
    spectra: np.ndarray  # (n, bins) orthonormal real FFT of each waveform
    log_evidence: np.ndarray  # (n,) log Bayes factor of a glitch against noise


def denoise(spectra: np.ndarray, tiling: Tiling) -> Denoised:
    """Denoise whitened windows, given as orthonormal real FFTs (n, bins) with the trigger in the middle."""
    tiles, rows, prior = tiling.analyse(spectra), tiling.rows, _tile_prior(tiling)
    used = np.zeros((len(spectra), len(rows.plane)), bool)
    log_evidence = np.array([_shrink(tiles[item], prior, rows, used[item]) for item in range(len(spectra))])
    # Pure noise may leave no tile at all; a trace of the data keeps every later step defined.
    return Denoised(tiling.synthesise(tiles, used) + spectra * np.float32(_TRACE), log_evidence)


def tile_snr(log_evidence: np.ndarray) -> np.ndarray:
    """Roughly the SNR of the loudest tile, from the evidence that it gives."""
    return np.sqrt(2 * (1 + 1 / _SEED_VARIANCE) * (np.maximum(log_evidence, 0) + _TRIALS))


@cache
def _tile_prior(tiling: Tiling) -> np.ndarray:
    """Where a glitch is expected (W1): evenly in log frequency, near the trigger in time. Sums to 1 in each plane."""
    rows, seconds = tiling.rows, tiling.samples / tiling.sample_rate
    share = rows.norm**2 / rows.frequency
    share /= np.bincount(rows.plane, share)[rows.plane]
    prior = np.empty(tiling.tiles, np.float32)
    for first, size, mass in zip(rows.first_tile, rows.tiles, share, strict=True):
        time = (np.arange(size) / size - 0.5) * seconds
        nearness = 1 / (1 + (time / max(_TRIGGER_SECONDS, seconds / size)) ** 2)
        prior[first : first + size] = mass * nearness / nearness.sum()
    return prior


@kernel
def _shrink(tiles: np.ndarray, prior: np.ndarray, rows: Rows, used: np.ndarray) -> float:
    """Scale one window's tiles in place by their share in the glitch, mark the rows used, return the log evidence."""
    energy = np.empty(len(tiles), np.float32)
    for tile in range(len(tiles)):
        energy[tile] = tiles[tile].real * tiles[tile].real + tiles[tile].imag * tiles[tile].imag
    log_evidence = _log_evidence(energy, prior)
    # The waveform is conditional on there being a glitch, so weak evidence lowers the bar until one appears.
    seeds = _SEEDS + 3 * math.exp(-max(log_evidence, -3.0))
    inclusion = np.zeros(len(tiles), np.float32)
    weights = _seed(energy, prior, seeds, rows, inclusion, used)
    for row in range(len(used)):
        used[row] &= weights[rows.plane[row]] > 0
    for _ in range(_FRINGE_ROUNDS):
        _grow(energy, rows, inclusion, used)
    for row in range(len(used)):
        if used[row]:
            for tile in range(rows.first_tile[row], rows.first_tile[row] + rows.tiles[row]):
                tiles[tile] *= inclusion[tile] * np.float32(weights[rows.plane[row]])
    return log_evidence


@kernel
def _log_bayes_factor(energy: float, variance: float) -> float:
    """Signal against noise in one tile (W2)."""
    return energy * variance / (1 + variance) - math.log(1 + variance)


@kernel
def _add_logs(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))


@kernel
def _log_evidence(energy: np.ndarray, prior: np.ndarray) -> float:
    """The Bayes factor of one tile, averaged over all of them (W3)."""
    total = -1.0  # what the quiet tiles add on average
    for tile in range(len(energy)):
        if energy[tile] > _QUIET:
            total = _add_logs(total, math.log(prior[tile] / _PLANES) + _log_bayes_factor(energy[tile], _SEED_VARIANCE))
    return total


@kernel
def _seed(
    energy: np.ndarray, prior: np.ndarray, seeds: float, rows: Rows, inclusion: np.ndarray, used: np.ndarray
) -> np.ndarray:
    """Fill in each tile's probability of holding signal by itself, and return the weight of each plane (W4)."""
    evidence = np.zeros(_PLANES)
    for row in range(len(used)):
        redundancy = rows.tiles[row] / rows.norm[row] ** 2
        first = rows.first_tile[row]
        row_energy = energy[first : first + rows.tiles[row]]
        for step in range(len(row_energy)):
            if row_energy[step] > _QUIET:
                log_odds = math.log(seeds * prior[first + step] * redundancy)
                log_odds += _log_bayes_factor(row_energy[step], _SEED_VARIANCE)
                log_total = _add_logs(0.0, log_odds)
                inclusion[first + step] = math.exp(log_odds - log_total)
                evidence[rows.plane[row]] += log_total / redundancy
                used[row] |= inclusion[first + step] > _NEGLIGIBLE
    best, total = evidence.max(), 0.0
    weights = np.zeros(_PLANES)
    for plane in range(_PLANES):
        weights[plane] = max(0.0, math.exp((evidence[plane] - best) / _PLANE_TEMPERATURE) - _NEGLIGIBLE)
        total += weights[plane]
    for plane in range(_PLANES):
        weights[plane] /= total
    return weights


@kernel
def _grow(energy: np.ndarray, rows: Rows, inclusion: np.ndarray, used: np.ndarray) -> None:
    """Glitches are connected: a tile beside a louder one that holds signal needs much less evidence of its own."""
    support = np.zeros(len(energy), np.float32)
    for row in np.nonzero(used)[0]:
        reach = rows.tiles[row] / rows.norm[row] ** 2
        for step in range(rows.tiles[row]):
            tile = rows.first_tile[row] + step
            if inclusion[tile] <= _NEGLIGIBLE:
                continue
            for beside in range(max(int(row) - 1, 0), min(int(row) + 2, len(used))):
                if rows.plane[beside] != rows.plane[row]:
                    continue
                used[beside] = True
                size, first = rows.tiles[beside], rows.first_tile[beside]
                ratio = size / rows.tiles[row]
                low, high = math.ceil((step - reach) * ratio), int((step + reach) * ratio) + 1
                for other in range(first + max(0, low), first + min(size, high)):
                    if energy[other] < energy[tile]:
                        support[other] = max(support[other], inclusion[tile])
    for row in np.nonzero(used)[0]:
        for tile in range(rows.first_tile[row], rows.first_tile[row] + rows.tiles[row]):
            if support[tile] > inclusion[tile]:
                against = math.exp(-_log_bayes_factor(energy[tile], _FRINGE_VARIANCE)) / _FRINGE_ODDS
                inclusion[tile] = max(inclusion[tile], support[tile] / (1 + against))
