"""A glitch's waveform under a sparse prior on tiles, and its evidence against pure noise (W1 to W4)."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from glitchclust.base.jit import inner, kernel
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.signal.periodogram import power_of
from glitchclust.signal.qtransform import SomeTiles, TileBank, tight_frame

PLANE_STEPS = np.geomspace(1.3, 0.008, 8)  # in log frequency between the rows of each plane, from pulses to lines

_PLANES = len(PLANE_STEPS)
_BATCH = 8  # windows at a time; the tiles of more outgrow the processor's cache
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


def bins_within(band: tuple[float, float], bins: int) -> slice:
    """Those of a window's spectrum that lie in a band in Hz, but for the first and the last."""
    return slice(max(1, math.ceil(band[0] * WINDOW_SECONDS)), min(bins - 1, int(band[1] * WINDOW_SECONDS) + 1))


@cache
def planes_for(bins: int, band: tuple[float, float]) -> TileBank:
    return tight_frame(bins, bins_within(band, bins), PLANE_STEPS)


def denoise(spectra: np.ndarray, band: tuple[float, float]) -> Denoised:
    """Denoise whitened windows, given as orthonormal real FFTs (n, bins) with the trigger in the middle."""
    bank = planes_for(spectra.shape[1], band)
    log_evidence = np.empty(len(spectra))
    state = np.zeros(bank.tiles, _GROWING)  # each window leaves it blank again
    parts = []
    for first in range(0, len(spectra), _BATCH):
        some = slice(first, first + _BATCH)
        signal, log_evidence[some] = _signal_tiles(spectra[some], bank, state)
        parts.append(signal._replace(spectrum=signal.spectrum + first))
    signal = SomeTiles(*map(np.concatenate, zip(*parts, strict=True)))
    # Pure noise may leave no tile at all; a trace of the data keeps every later step defined.
    return Denoised(bank.synthesise(signal, len(spectra)) + spectra * np.float32(_TRACE), log_evidence)


def _signal_tiles(spectra: np.ndarray, bank: TileBank, state: np.ndarray) -> tuple[SomeTiles, np.ndarray]:
    """The glitch's part of each tile that has any, and the log evidence (n,)."""
    tiles = bank.analyse(spectra)
    energy = power_of(tiles)
    places = np.flatnonzero(energy > _QUIET)
    window, tile = np.divmod(places, bank.tiles)
    log_factor = _log_bayes_factor(energy.ravel()[places].astype(float), _SEED_VARIANCE)
    log_odds = SomeTiles(window, tile, _log_tile_prior(bank)[tile] + log_factor)
    log_evidence = _log_evidence(log_odds, len(spectra))
    seeds, weights = _seeds(log_odds, log_evidence, bank)
    window, tile, chance = _with_fringes(energy, seeds, bank, state)
    share = chance * weights[window, bank.rows["plane"][bank.row_of_tile[tile]]]
    return SomeTiles(window, tile, tiles[window, tile] * share), log_evidence


@cache
def _log_tile_prior(bank: TileBank) -> np.ndarray:
    """Where a glitch is expected (W1): evenly in log frequency, near the trigger in time. A plane sums to 1."""
    rows = bank.rows
    row = bank.row_of_tile
    share = rows["norm"] ** 2 / rows["centre"]
    share /= np.bincount(rows["plane"], share)[rows["plane"]]
    size = rows["tiles"][row]
    time = ((np.arange(bank.tiles) - rows["first_tile"][row]) / size - 0.5) * WINDOW_SECONDS
    nearness = 1 / (1 + (time / np.maximum(_TRIGGER_SECONDS, WINDOW_SECONDS / size)) ** 2)
    return np.log(nearness * (share / np.bincount(row, nearness))[row])


@inner
def _log_bayes_factor(energy: Any, variance: float) -> Any:
    """Signal against noise in a tile (W2)."""
    return energy * (variance / (1 + variance)) - math.log(1 + variance)


def _log_evidence(log_odds: SomeTiles, count: int) -> np.ndarray:
    """Each window's Bayes factor of one tile, averaged over all of them (W3), from each loud tile's term."""
    quiet = -1.0 + math.log(_PLANES)  # what the other tiles add on average
    top = np.full(count, quiet)
    np.maximum.at(top, log_odds.spectrum, log_odds.value)
    terms = np.exp(np.maximum(log_odds.value - top[log_odds.spectrum], -_LOST))
    return top + np.log((np.exp(quiet - top) + np.bincount(log_odds.spectrum, terms, count)) / _PLANES)


def _seeds(log_odds: SomeTiles, log_evidence: np.ndarray, bank: TileBank) -> tuple[SomeTiles, np.ndarray]:
    """(W4): each loud tile's chance to hold signal by itself, and the weights (n, planes) of the planes."""
    window = log_odds.spectrum
    row = bank.row_of_tile[log_odds.tile]
    redundancy = (bank.rows["tiles"] / bank.rows["norm"] ** 2)[row]
    # The waveform is conditional on there being a glitch, so weak evidence lowers the bar until one appears.
    seeds = _SEEDS + 3 * np.exp(-np.maximum(log_evidence, -3.0))
    lift = np.maximum(log_odds.value - _LOST, 0)  # keeps the odds of a very loud tile finite
    odds = seeds[window] * redundancy * np.exp(log_odds.value - lift)
    cell = window * _PLANES + bank.rows["plane"][row]
    evidence = np.bincount(cell, (np.log(1 + odds) + lift) / redundancy, len(seeds) * _PLANES).reshape(-1, _PLANES)
    weights = np.maximum(np.exp((evidence - evidence.max(axis=1, keepdims=True)) / _PLANE_TEMPERATURE) - _NEGLIGIBLE, 0)
    kept = np.flatnonzero(weights.ravel()[cell] > 0)
    inclusion = (odds / (1 + odds)).astype(np.float32)
    return SomeTiles(window[kept], log_odds.tile[kept], inclusion[kept]), weights / weights.sum(axis=1, keepdims=True)


def _with_fringes(energy: np.ndarray, seeds: SomeTiles, bank: TileBank, state: np.ndarray) -> SomeTiles:
    """The chance to hold signal of the seeds, which are in order of window, and of the tiles around them."""
    members = np.empty(energy.size + 1, np.int64)
    chances = np.empty(energy.size + 1, np.float32)
    used = np.zeros((len(energy), len(bank.rows)), bool)
    sizes = np.bincount(seeds.spectrum, minlength=len(energy))
    _grow_each(energy, bank.rows, bank.row_of_tile, seeds.tile, seeds.value, sizes, used, members, chances, state)
    window = np.repeat(np.arange(len(energy)), sizes)
    kept = np.flatnonzero(used[window, bank.row_of_tile[members[: len(window)]]])
    return SomeTiles(window[kept], members[kept], chances[kept])


@kernel
def _grow_each(
    energies: np.ndarray,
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
        energy = energies[window]
        own_rows = used[window]
        stop = first + sizes[window]
        for place in range(first, stop):
            members[place] = seeds[seed]
            state[seeds[seed]].inclusion = seed_chances[seed]
            seed += 1
        for _ in range(_FRINGE_ROUNDS):
            for place in range(first, stop):
                own = state[members[place]]
                if own.inclusion > _NEGLIGIBLE and own.inclusion > own.lent:
                    own.lent = own.inclusion
                    stop = _lend(energy, members[place], rows, row_of_tile, own_rows, state, members, stop)
            for place in range(first, stop):
                own = state[members[place]]
                if own.support > own.inclusion:
                    log_factor = _log_bayes_factor(energy[members[place]], _FRINGE_VARIANCE)
                    supported = own.support / (1 + math.exp(-log_factor) / _FRINGE_ODDS)
                    own.inclusion = supported if supported > own.inclusion else own.inclusion
        for place in range(first, stop):
            own = state[members[place]]
            chances[place] = own.inclusion
            own.inclusion = own.support = own.lent = 0
        sizes[window] = stop - first
        first = stop


@inner
def _lend(
    energy: np.ndarray,
    tile: int,
    rows: np.ndarray,
    row_of_tile: np.ndarray,
    used: np.ndarray,
    state: np.ndarray,
    members: np.ndarray,
    stop: int,
) -> int:
    """Support the quieter tiles around one. Those that are new are listed from `stop` on; returns the list's end."""
    number = np.int64(row_of_tile[tile])
    row = rows[number]
    held = state[tile].inclusion
    level = energy[tile]
    step = tile - row.first_tile
    reach = row.tiles / row.norm**2
    for beside in range(number - (number > 0), number + 1 + (number + 1 < len(rows))):
        other = rows[beside]
        if other.plane != row.plane:
            continue
        used[beside] = True
        ratio = other.tiles / row.tiles
        low = math.ceil((step - reach) * ratio)
        high = int((step + reach) * ratio) + 1
        low = low if low > 0 else 0
        high = high if high < other.tiles else other.tiles
        # Without branches, which noise would make unpredictable, and with indices that cannot be negative.
        for near in range(np.uint64(other.first_tile + low), np.uint64(other.first_tile + high)):
            own = state[near]
            given = held * np.float32(energy[near] < level)
            members[np.uint64(stop)] = near
            stop += (given > 0) & (own.support + own.inclusion == 0)
            own.support = given if given > own.support else own.support
    return stop
