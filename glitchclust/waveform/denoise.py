"""A glitch's waveform under a sparse prior on tiles, and its evidence against pure noise (W1 to W4)."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from glitchclust.base.jit import inner, kernel
from glitchclust.base.memory import workspace
from glitchclust.signal.lanes import LANES
from glitchclust.signal.tiles import PLANE_STEPS, Some, Tiling, energy_of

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
# Of a tile: its chance to hold signal, the most that a louder neighbour has lent it, and what it has lent so far.
_GROWING = np.dtype([("inclusion", np.float32), ("support", np.float32), ("lent", np.float32)], align=True)


@dataclass(frozen=True)
class Denoised:
    spectra: np.ndarray  # (n, bins) orthonormal real FFT of each waveform
    log_evidence: np.ndarray  # (n,) log Bayes factor of a glitch against noise


def denoise(spectra: np.ndarray, tiling: Tiling) -> Denoised:
    """Denoise whitened windows, given as orthonormal real FFTs (n, bins) with the trigger in the middle."""
    denoised = Denoised(np.empty(spectra.shape, np.complex64), np.empty(len(spectra)))
    for first in range(0, len(spectra), LANES):
        some = slice(first, first + LANES)
        denoised.spectra[some], denoised.log_evidence[some] = _denoise(spectra[some], tiling)
    return denoised


def _denoise(spectra: np.ndarray, tiling: Tiling) -> tuple[np.ndarray, np.ndarray]:
    tiles, loud = tiling.analyse(spectra, _QUIET)
    log_odds = _log_tile_prior(tiling)[loud.tile] + _log_bayes_factor(loud.value, _SEED_VARIANCE)
    log_evidence = _log_evidence(loud.window, log_odds, len(spectra))
    seeds, weights = _seeds(loud, log_odds, log_evidence, tiling)
    shares = _with_fringes(tiles, seeds, weights, tiling)
    # Pure noise may leave no tile at all; a trace of the data keeps every later step defined.
    return tiling.synthesise(tiles, shares, len(spectra)) + spectra * np.float32(_TRACE), log_evidence


@cache
def _log_tile_prior(tiling: Tiling) -> np.ndarray:
    """Where a glitch is expected (W1): evenly in log frequency, near the trigger in time. A plane sums to 1."""
    rows, row, seconds = tiling.rows, tiling.row_of_tile, tiling.samples / tiling.sample_rate
    share = rows["norm"] ** 2 / rows["frequency"]
    share /= np.bincount(rows["plane"], share)[rows["plane"]]
    size = rows["tiles"][row]
    time = ((np.arange(tiling.tiles) - rows["first_tile"][row]) / size - 0.5) * seconds
    nearness = 1 / (1 + (time / np.maximum(_TRIGGER_SECONDS, seconds / size)) ** 2)
    return np.log(nearness * (share / np.bincount(row, nearness))[row])


@inner
def _log_bayes_factor(energy: Any, variance: float) -> Any:
    """Signal against noise in a tile (W2)."""
    return energy * (variance / (1 + variance)) - math.log(1 + variance)


def _log_evidence(window: np.ndarray, log_odds: np.ndarray, count: int) -> np.ndarray:
    """Each window's Bayes factor of one tile, averaged over all of them (W3), from each loud tile's term."""
    quiet = -1.0 + math.log(_PLANES)  # what the other tiles add on average
    top = np.full(count, quiet)
    np.maximum.at(top, window, log_odds)
    terms = np.exp(np.maximum(log_odds - top[window], -_LOST))
    return top + np.log((np.exp(quiet - top) + np.bincount(window, terms, count)) / _PLANES)


def _seeds(loud: Some, log_odds: np.ndarray, log_evidence: np.ndarray, tiling: Tiling) -> tuple[Some, np.ndarray]:
    """(W4): each loud tile's chance to hold signal by itself, and the weights (n, planes) of the planes."""
    rows, row, count = tiling.rows, tiling.row_of_tile[loud.tile].astype(np.intp), len(log_evidence)
    redundancy = (rows["tiles"] / rows["norm"] ** 2)[row]
    # The waveform is conditional on there being a glitch, so weak evidence lowers the bar until one appears.
    seeds = _SEEDS + 3 * np.exp(-np.maximum(log_evidence, -3.0))
    lift = np.maximum(log_odds - _LOST, 0)  # keeps the odds of a very loud tile finite
    odds = seeds[loud.window] * redundancy * np.exp(log_odds - lift)
    cell = loud.window * _PLANES + rows["plane"][row]
    evidence = np.bincount(cell, (np.log(1 + odds) + lift) / redundancy, count * _PLANES).reshape(count, _PLANES)
    weights = np.maximum(np.exp((evidence - evidence.max(axis=1, keepdims=True)) / _PLANE_TEMPERATURE) - _NEGLIGIBLE, 0)
    kept = np.flatnonzero(weights.ravel()[cell] > 0)
    kept = kept[np.argsort(loud.window[kept].astype(np.uint8), kind="stable")]
    inclusion = (odds / (1 + odds)).astype(np.float32)
    return Some(loud.window[kept], loud.tile[kept], inclusion[kept]), weights / weights.sum(axis=1, keepdims=True)


def _with_fringes(tiles: np.ndarray, seeds: Some, weights: np.ndarray, tiling: Tiling) -> Some:
    """The share in the glitch of the seeds, which are in order of window, and of the tiles around them."""
    count, rows, room = len(weights), tiling.rows, len(weights) * tiling.tiles + 1
    members, chances = workspace("places", room, np.int32), workspace("values", room, np.float32)
    used, sizes = np.zeros((count, len(rows)), bool), np.bincount(seeds.window, minlength=count)
    scratch = np.zeros(tiling.tiles, _GROWING)
    _grow_each(tiles, rows, tiling.row_of_tile, seeds.tile, seeds.value, sizes, used, members, chances, scratch)
    window, tile = np.repeat(np.arange(count), sizes), members[: sizes.sum()].astype(np.intp)
    row = tiling.row_of_tile[tile].astype(np.intp)
    kept = np.flatnonzero(used.ravel()[window * len(rows) + row])
    window, plane = window[kept], rows["plane"][row[kept]]
    return Some(window, tile[kept], chances[kept] * weights.ravel()[window * _PLANES + plane])


@kernel
def _grow_each(
    tiles: np.ndarray,
    rows: np.ndarray,
    row_of_tile: np.ndarray,
    seeds: np.ndarray,
    seed_chances: np.ndarray,
    sizes: np.ndarray,
    used: np.ndarray,
    members: np.ndarray,
    chances: np.ndarray,
    state: np.ndarray,
) -> None:
    """Glitches are connected: a tile beside a louder one that holds signal needs much less evidence of its own.

    Lists each window's tiles in `members` and `chances`. `sizes` counts its seeds at first, and its members at last.
    """
    seed = first = 0
    for window in range(len(sizes)):
        stop = first + sizes[window]
        for place in range(first, stop):
            members[place], state[seeds[seed]].inclusion = seeds[seed], seed_chances[seed]
            seed += 1
        for _ in range(_FRINGE_ROUNDS):
            for place in range(first, stop):
                own = state[members[place]]
                if own.inclusion > _NEGLIGIBLE and own.inclusion > own.lent:
                    own.lent = own.inclusion
                    stop = _lend(tiles, window, members[place], rows, row_of_tile, used, state, members, stop)
            for place in range(first, stop):
                own = state[members[place]]
                if own.support > own.inclusion:
                    log_factor = _log_bayes_factor(
                        energy_of(tiles, np.uint64(members[place]), window), _FRINGE_VARIANCE
                    )
                    supported = own.support / (1 + math.exp(-log_factor) / _FRINGE_ODDS)
                    own.inclusion = supported if supported > own.inclusion else own.inclusion
        for place in range(first, stop):
            own = state[members[place]]
            chances[place], own.inclusion, own.support, own.lent = own.inclusion, 0, 0, 0
        sizes[window], first = stop - first, stop


@inner
def _lend(
    tiles: np.ndarray,
    window: int,
    tile: int,
    rows: np.ndarray,
    row_of_tile: np.ndarray,
    used: np.ndarray,
    state: np.ndarray,
    members: np.ndarray,
    stop: int,
) -> int:
    """Support the quieter tiles around one. Those that are new are listed from `stop` on; returns the list's end."""
    number, held, level = np.int64(row_of_tile[tile]), state[tile].inclusion, energy_of(tiles, np.uint64(tile), window)
    row = rows[number]
    step, reach = tile - row.first_tile, row.tiles / row.norm**2
    for beside in range(number - (number > 0), number + 1 + (number + 1 < len(rows))):
        other = rows[beside]
        if other.plane != row.plane:
            continue
        used[window, beside], ratio = True, other.tiles / row.tiles
        low, high = math.ceil((step - reach) * ratio), int((step + reach) * ratio) + 1
        low, high = low if low > 0 else 0, high if high < other.tiles else other.tiles
        # Without branches, which noise would make unpredictable, and with indices that cannot be negative.
        for near in range(np.uint64(other.first_tile + low), np.uint64(other.first_tile + high)):
            own, given = state[near], held * np.float32(energy_of(tiles, near, window) < level)
            members[np.uint64(stop)] = near
            stop += (given > 0) & (own.support + own.inclusion == 0)
            own.support = given if given > own.support else own.support
    return stop
