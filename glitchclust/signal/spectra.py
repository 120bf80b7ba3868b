"""The noise spectra that a run whitened with, kept coarsely so that later commands need no strain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glitchclust.signal.blocks import Block

FREQUENCIES = np.geomspace(2, 8192, 289)  # Hz; 24 to an octave


@dataclass(frozen=True)
class NoiseSpectra:
    """One spectrum for each stretch of a few minutes. Snippets, and runs of formats 1 and 2, have none."""

    spans: np.ndarray  # (stretches, 2) GPS times, in order
    asd: np.ndarray  # (stretches, len(FREQUENCIES)) strain / sqrt(Hz), without the lines; infinite outside the band

    def __len__(self) -> int:
        return len(self.spans)

    def nearest(self, times: np.ndarray) -> np.ndarray:
        """The stretch (n,) that holds each GPS time, or else the nearest."""
        return np.searchsorted((self.spans[:-1, 1] + self.spans[1:, 0]) / 2, times)


def kept_spectrum(blocks: Sequence[Block]) -> NoiseSpectra:
    """The median spectrum of the blocks of one stretch."""
    if not blocks:
        return concatenate_spectra([])
    asd = np.median([_asd(block) for block in blocks], axis=0)
    return NoiseSpectra(np.array([[blocks[0].start, blocks[-1].end]]), asd[None].astype(np.float32))


def concatenate_spectra(parts: Sequence[NoiseSpectra]) -> NoiseSpectra:
    return NoiseSpectra(
        np.concatenate([np.zeros((0, 2)), *(part.spans for part in parts)]),
        np.concatenate([np.zeros((0, len(FREQUENCIES)), np.float32), *(part.asd for part in parts)]),
    )


def _asd(block: Block) -> np.ndarray:
    """The mean of the squared gain, and not of the noise: it gives a signal's SNR, and lines hardly move it."""
    survey = block.survey
    gain = block.whitener.gain
    frequency = np.linspace(0, block.whitener.native_rate / 2, len(gain))
    half_step = np.sqrt(FREQUENCIES[1] / FREQUENCIES[0])
    low = np.maximum(FREQUENCIES / half_step, block.whitener.band[0] + frequency[1])
    high = np.minimum(FREQUENCIES * half_step, block.whitener.band[1])
    integral = np.cumsum(gain**2) * frequency[1]
    within = np.interp(high, frequency + frequency[1] / 2, integral) - np.interp(
        low, frequency + frequency[1] / 2, integral
    )
    level = survey.scale * float(survey.level((block.start + block.end) / 2))
    asd = np.full(len(FREQUENCIES), np.inf)
    filled = (high > low) & (within > 0)
    asd[filled] = level * np.sqrt(2 / survey.strain.sample_rate * (high - low)[filled] / within[filled])
    return asd
