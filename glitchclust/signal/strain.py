"""Whitened windows and triggers from a stretch of strain."""

from typing import NamedTuple

import numpy as np

from glitchclust.base import fft
from glitchclust.base.records import WINDOW_SECONDS, Series, Windows
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.blocks import BLOCK_SECONDS, CONTEXT, SHORTEST_SECONDS, Block, Noise, long_enough, measure_noise
from glitchclust.signal.damage import Damage, intact
from glitchclust.signal.peaks import BINS_PER_SECOND, REACH, loudest_tiles, transient_peaks
from glitchclust.signal.survey import nearest_sample
from glitchclust.signal.whitening import (
    FILTER_REACH,
    WINDOW_REACH,
    fft_lengths,
    filtered_spectrum,
    full_band,
    response,
    whiten_middle,
)

# Seconds to read on each side of a stretch for results that do not depend on where the strain was cut.
PADDING = REACH + WINDOW_SECONDS + BLOCK_SECONDS + CONTEXT + 1

_SEARCH_SECONDS = round(BLOCK_SECONDS + 2 * WINDOW_REACH)
_TOGETHER = 8  # windows whitened at a time; an FFT of several rows takes a third of the time for each


class _Excerpt(NamedTuple):
    row: int
    block: Block
    gain: np.ndarray


def usable(damage: list[Damage]) -> np.ndarray:
    """The GPS segments (n, 2) that are far enough from the damage."""
    return long_enough(intact(damage)) + [WINDOW_REACH, -WINDOW_REACH]


def windows_at(series: Series, times: np.ndarray, config: SignalConfig) -> Windows:
    """Whitened windows around the samples nearest to the GPS `times` (n,), in the order given."""
    times = np.asarray(times, float)
    return windows_in(measure_noise(series, times, config), times)


def windows_in(noise: Noise, times: np.ndarray) -> Windows:
    """`windows_at`, for times whose noise has been measured."""
    series, blocks, config = noise.series, noise.blocks, noise.config
    samples = np.empty((len(times), WINDOW_SECONDS * config.sample_rate), np.float32)
    centre, done = np.empty(len(times)), np.zeros(len(times), bool)
    excerpts: list[_Excerpt] = []
    for block in blocks:
        rows, strain = np.flatnonzero((times >= block.start) & (times <= block.end) & ~done), block.survey.strain
        if len(rows):
            lengths = fft_lengths(2 * WINDOW_REACH, strain.sample_rate, config.sample_rate)
            centre[rows], done[rows] = nearest_sample(strain, times[rows]), True
            gain = response(block.whitener, min(lengths), strain.samples.dtype)
            excerpts += [_Excerpt(row, block, gain) for row in rows.tolist()]
    for first in range(0, len(excerpts), _TOGETHER):  # all blocks of a series have the same lengths
        some = excerpts[first : first + _TOGETHER]
        raw = np.array([block.excerpt(centre[row], lengths[0] // 2, lengths[0]) for row, block, _ in some])
        white = whiten_middle(raw, np.array([one.gain for one in some]), lengths, config.sample_rate)
        for (row, block, _), window in zip(some, white, strict=True):
            samples[row] = window / block.survey.level(times[row])
    low, high = np.median([block.whitener.band for block in blocks] or [full_band(series.sample_rate, config)], 0)
    skipped = {int(row): _reason(times[row], noise.damage) for row in np.flatnonzero(~done)}
    return Windows(np.flatnonzero(done), centre[done], samples[done], (float(low), float(high)), skipped)


def _reason(time: float, damage: list[Damage]) -> str:
    """Why no window can be whitened at a GPS time."""
    if any(start <= time < end and end - start < SHORTEST_SECONDS for start, end in intact(damage)):
        return "too short to whiten"
    nearest = min(damage, key=lambda part: max(part.start - time, time - part.end, 0))
    return f"at or too near {nearest.cause}"


class Found(NamedTuple):
    times: np.ndarray  # (n,) GPS times of the transients
    searched: np.ndarray  # (m, 2) GPS segments
    noise: Noise
    snr: np.ndarray  # (n,) of the loudest tile of each


def search(series: Series, config: SignalConfig, span: tuple[float, float]) -> Found:
    """The transients in `span`, its end left out."""
    start, end = max(span[0] - REACH, series.start), min(span[1] + REACH, series.end)
    noise = measure_noise(series, np.append(np.arange(start, end), end), config)
    if not noise.blocks:
        return Found(np.empty(0), np.empty((0, 2)), noise, np.empty(0))
    energy, time = _timeline(noise.blocks, config)
    live = _joined(np.clip([(block.start, block.end) for block in noise.blocks], *span))
    peaks = transient_peaks(energy, config.search_snr)
    peaks = peaks[np.searchsorted(live.ravel(), time[peaks], "right") % 2 == 1]
    return Found(time[peaks], live, noise, np.sqrt(energy[peaks]))


def _timeline(blocks: list[Block], config: SignalConfig) -> np.ndarray:
    """Squared SNR and GPS time (2, bins) of the loudest tiles, over all the blocks."""
    origin = _search_start(blocks[0])
    timeline = np.zeros((2, round(_search_start(blocks[-1]) + _SEARCH_SECONDS - origin) * BINS_PER_SECOND))
    owned = np.zeros(timeline.shape[1], bool)
    for block in blocks:
        scan = _scan(block, config)
        bins = round(_search_start(block) - origin) * BINS_PER_SECOND + np.arange(scan.shape[1])
        times = origin + bins / BINS_PER_SECOND
        own = (times >= block.start) & (times < block.end)
        # Where no block follows, look past the edge: the flank of a transient that peaks there is no trigger.
        write = own | ~owned[bins]
        timeline[:, bins[write]] = scan[:, write]
        owned[bins[own]] = True
    return timeline


def _search_start(block: Block) -> float:
    return block.start // BLOCK_SECONDS * BLOCK_SECONDS - WINDOW_REACH


def _scan(block: Block, config: SignalConfig) -> np.ndarray:
    """Squared SNR and GPS time (2, bins) of the loudest tiles, from the block's `_search_start` on."""
    rate, series = config.sample_rate, block.survey.strain
    lengths = fft_lengths(_SEARCH_SECONDS, series.sample_rate, rate)
    start = float(nearest_sample(series, _search_start(block)))
    raw = block.excerpt(start, 0, lengths[0])
    gain = response(block.whitener, min(lengths), raw.dtype)
    white = fft.irfft(filtered_spectrum(raw, gain, lengths), lengths[1])
    white = white[: _SEARCH_SECONDS * rate].reshape(_SEARCH_SECONDS * BINS_PER_SECOND, -1)
    edges = start + np.arange(len(white) + 1) / BINS_PER_SECOND
    margin = WINDOW_REACH - FILTER_REACH  # further out, the filter saw the zeros beyond the excerpt
    valid = (edges[:-1] >= block.start - margin) & (edges[1:] <= block.end + margin)
    white *= (valid / block.survey.level(edges[:-1]))[:, None]
    energy, offset = loudest_tiles(white.ravel(), _SEARCH_SECONDS, block.whitener.band[1])
    return np.stack([energy * valid, start + offset])


def _joined(segments: np.ndarray) -> np.ndarray:
    """Ordered segments (n, 2) without the empty ones, and with those that touch made one."""
    edges, counts = np.unique(segments, return_counts=True)
    return edges[counts % 2 == 1].reshape(-1, 2)
