"""A glitch's waveform under a sparse prior on tiles, and its evidence against pure noise (W1 to W4)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from glitchclust.base.jit import kernel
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
_TRACE = 1e-5
_LOST = 30.0  # a term this far below another, in log, is lost in their sum


@dataclass(frozen=True)
class Denoised:
    spectra: np.ndarray  # (n, bins) orthonormal real FFT of each waveform
    log_evidence: np.ndarray  # (n,) log Bayes factor of a glitch against noise


def denoise(spectra: np.ndarray, tiling: Tiling) -> Denoised:
    """Denoise whitened windows, given as orthonormal real FFTs (n, bins) with the trigger in the middle."""
    tiles, rows, prior = tiling.analyse(spectra), tiling.rows, _tile_prior(tiling)
    used = np.zeros((len(spectra), len(rows.plane)), bool)
    log_evidence = _shrink_each(tiles, prior, rows, used)
    # Pure noise may leave no tile at all; a trace of the data keeps every later step defined.
    return Denoised(tiling.synthesise(tiles, used) + spectra * np.float32(_TRACE), log_evidence)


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


# The kernels loop over slices from 0, or with unsigned indices, which spares numba the check for negative ones.


@kernel
def _shrink_each(tiles: np.ndarray, prior: np.ndarray, rows: Rows, used: np.ndarray) -> np.ndarray:
    log_evidence = np.empty(len(tiles))
    for item in range(len(tiles)):
        log_evidence[item] = _shrink(tiles[item], prior, rows, used[item])
    return log_evidence


@kernel
def _shrink(tiles: np.ndarray, prior: np.ndarray, rows: Rows, used: np.ndarray) -> float:
    """Scale one window's tiles in place by their share in the glitch, mark the rows used, return the log evidence."""
    energy = np.empty(len(tiles), np.float32)
    for tile in range(len(tiles)):
        energy[tile] = tiles[tile].real * tiles[tile].real + tiles[tile].imag * tiles[tile].imag
    loud = _loud_tiles(energy)
    log_odds = np.empty(len(loud))
    for place, tile in enumerate(loud):
        log_odds[place] = math.log(prior[tile]) + _log_bayes_factor(energy[tile], _SEED_VARIANCE)
    log_evidence = _log_evidence(log_odds)
    # The waveform is conditional on there being a glitch, so weak evidence lowers the bar until one appears.
    seeds = _SEEDS + 3 * math.exp(-max(log_evidence, -3.0))
    inclusion, support = np.zeros(len(tiles), np.float32), np.empty(len(tiles), np.float32)
    weights = _seed(loud, log_odds, seeds, rows, inclusion, used)
    for row in range(len(used)):
        used[row] &= weights[rows.plane[row]] > 0
    for _ in range(_FRINGE_ROUNDS):
        _grow(energy, rows, inclusion, used, support)
    for kept in np.nonzero(used)[0]:
        first, weight = rows.first_tile[kept], np.float32(weights[rows.plane[kept]])
        values, shares = tiles[first:], inclusion[first:]
        for step in range(rows.tiles[kept]):
            share = shares[step] * weight
            values[step] = complex(values[step].real * share, values[step].imag * share)
    return log_evidence


@kernel
def _loud_tiles(energy: np.ndarray) -> np.ndarray:
    eights, loud, count = np.zeros(len(energy) // 8 + 1, np.uint64), np.empty(len(energy) + 8, np.uint32), 0
    is_loud = eights.view(np.bool_)
    for tile in range(len(energy)):
        is_loud[tile] = energy[tile] > np.float32(_QUIET)
    for eight in range(len(eights)):  # loud tiles are rare, so eight are passed over at a time
        if eights[eight]:
            for tile in range(8 * eight, 8 * eight + 8):
                loud[count] = tile
                count += is_loud[tile]
    return loud[:count]


@kernel
def _log_bayes_factor(energy: float, variance: float) -> float:
    """Signal against noise in one tile (W2)."""
    return energy * variance / (1 + variance) - math.log(1 + variance)


@kernel
def _log_evidence(log_odds: np.ndarray) -> float:
    """The Bayes factor of one tile, averaged over all of them (W3), from each loud tile's term."""
    quiet = -1.0 + math.log(_PLANES)  # what the other tiles add on average
    top = quiet
    for value in log_odds:
        top = max(top, value)
    total = math.exp(quiet - top)
    for value in log_odds:
        if value > top - _LOST:
            total += math.exp(value - top)
    return top + math.log(total / _PLANES)


@kernel
def _seed(
    loud: np.ndarray, log_odds: np.ndarray, seeds: float, rows: Rows, inclusion: np.ndarray, used: np.ndarray
) -> np.ndarray:
    """Fill in each loud tile's probability of holding signal by itself, and return the weight of each plane (W4)."""
    evidence = np.zeros(_PLANES)
    for place, tile in enumerate(loud):
        row = rows.of_tile[tile]
        redundancy = rows.tiles[row] / rows.norm[row] ** 2
        lift = max(log_odds[place] - _LOST, 0.0)  # keeps the odds of a very loud tile finite
        odds = seeds * redundancy * math.exp(log_odds[place] - lift)
        inclusion[tile] = odds / (1 + odds)
        evidence[rows.plane[row]] += (math.log(1 + odds) + lift) / redundancy
        used[row] |= inclusion[tile] > _NEGLIGIBLE
    best, total = evidence.max(), 0.0
    weights = np.zeros(_PLANES)
    for plane in range(_PLANES):
        weights[plane] = max(0.0, math.exp((evidence[plane] - best) / _PLANE_TEMPERATURE) - _NEGLIGIBLE)
        total += weights[plane]
    for plane in range(_PLANES):
        weights[plane] /= total
    return weights


@kernel
def _grow(energy: np.ndarray, rows: Rows, inclusion: np.ndarray, used: np.ndarray, support: np.ndarray) -> None:
    """Glitches are connected: a tile beside a louder one that holds signal needs much less evidence of its own."""
    cleared = -1
    for row in np.nonzero(used)[0]:
        reach = rows.tiles[row] / rows.norm[row] ** 2
        own_inclusion, own_energy = inclusion[rows.first_tile[row] :], energy[rows.first_tile[row] :]
        for step in range(rows.tiles[row]):
            held, level = own_inclusion[step], own_energy[step]
            if held <= _NEGLIGIBLE:
                continue
            for beside in range(max(int(row) - 1, 0), min(int(row) + 2, len(used))):
                if rows.plane[beside] != rows.plane[row]:
                    continue
                size, first = rows.tiles[beside], rows.first_tile[beside]
                if beside > cleared:
                    support[first : first + size], used[beside], cleared = 0, True, beside
                ratio = size / rows.tiles[row]
                low, high = max(0, math.ceil((step - reach) * ratio)), min(size, int((step + reach) * ratio) + 1)
                for other in range(np.uint64(first + low), np.uint64(first + high)):
                    support[other] = max(support[other], held * np.float32(energy[other] < level))
    for row in np.nonzero(used)[0]:
        for tile in range(np.uint64(rows.first_tile[row]), np.uint64(rows.first_tile[row] + rows.tiles[row])):
            if support[tile] > inclusion[tile]:
                against = math.exp(-_log_bayes_factor(energy[tile], _FRINGE_VARIANCE)) / _FRINGE_ODDS
                inclusion[tile] = max(inclusion[tile], support[tile] / (1 + against))
